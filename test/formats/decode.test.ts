import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { formatSettings } from '../../src/formats/settings.ts';
import { withNoRoom } from '../support/claims.ts';
import { corpusPath, hasCorpus } from '../support/corpus.ts';
import { landed, read, refusal, textOf } from './harness.ts';

describe('a declared format', () => {
  test.each([
    ['Application/JSON;charset="UTF-8"', '{}', 'json'],
    ['application/cloudevents+json ; x=y', '{}', 'json'],
    ['application/jsonc', '{}', 'json5'],
    ['text/yaml', '{}', 'yaml'],
    ['application/openapi+yaml', '{}', 'yaml'],
    ['APPLICATION/JSONL', '{}', 'ndjson'],
    ['application/stream+json', '{}', 'ndjson'],
    ['text/csv; header=present', 'a\n1', 'csv'],
    ['text/tab-separated-values', 'a\tb\n1\t2', 'tsv'],
  ])('%s', async (contentType, body, format) => {
    expect(await read(body, { contentType })).toMatchObject({ format, detected: false });
  });

  test.each(['text/html', 'multipart/form-data; boundary=x', 'image/png', 'constructor'])(
    '%s is refused with the list',
    async (contentType) => {
      const error = await refusal('{}', { contentType });
      expect(error.code).toBe('unsupported_media_type');
      expect(error.details?.accepted).toContain('application/x-ndjson');
    }
  );

  test.each([
    [undefined, 'yaml', 'yaml'],
    ['text/plain', 'ndjson', 'ndjson'],
    ['application/x-vendor', 'json5', 'json5'],
    ['application/json', 'yaml', 'json'],
    ['application/json', 'ndjson', 'ndjson'],
    ['application/yaml', 'json', 'yaml'],
  ] as const)('type %s and setting %s give %s', async (contentType, setting, format) => {
    const decoding = await read('{}', {
      contentType,
      settings: { format: setting },
    });
    expect(decoding).toMatchObject({ format, detected: false });
  });

  test.each([
    ['{"n":1}\n{"n":2}', 'application/x-ndjson'],
    ["{7:'x',/*c*/}", 'application/json5'],
    ['{"n":NaN}', 'NaN'],
    ['a: 1', 'line 1'],
  ])('%j is not JSON, and the message mentions %s', async (body, words) => {
    const error = await refusal(body, { contentType: 'application/json' });
    expect([error.code, error.message]).toEqual(['invalid_json', expect.stringContaining(words)]);
  });
});

describe('detection', () => {
  test.each([
    undefined,
    '',
    'text/plain; charset=utf-8',
    'application/x-www-form-urlencoded',
    'application/octet-stream',
    'application/gzip; charset=binary',
  ])('takes over from %j', async (contentType) => {
    expect(await read('{}', { contentType })).toMatchObject({ format: 'json', detected: true });
  });

  test.each([
    ['\ufeff\n [1,\n[2]\n]', 'json'],
    ['{"n":1}\n\n', 'json'],
    ['[\n{"n":1}\n]', 'json'],
    ['"a, b"\n', 'json'],
    ['-1.5\n', 'json'],
    ['null', 'json'],
    ['{"n":1}\r\n\r\n{"n":2}', 'ndjson'],
    ['[1]\r[2]', 'ndjson'],
    ['{"a":1,"a":2}\n{"a":3}', 'ndjson'],
    ['// note\n{a:1}', 'json5'],
    ['a: 1', 'yaml'],
    ['  a: 1\n  b: 2', 'yaml'],
    ['first name: Ada\nlast name: Byron', 'yaml'],
    ['# note\n---\nfirst name: x', 'yaml'],
    ['a: 1, 2\nb: 3, 4\n', 'yaml'],
    ['- a,b\n- c,d\n', 'yaml'],
    [`list:\n${'- x\n'.repeat(5000)}end: 1`, 'yaml'],
    ['sku,qty\n00420,3\n', 'csv'],
    ['\ufeff"sku";"qty"\r\n"a";3', 'csv'],
    ['id,doc\n1,"{""a"":1}"\n', 'csv'],
    ['id\tdoc\n1\t{"a":1}\n', 'csv'],
    ['sku\tqty\na\t3\n', 'csv'],
    ['Report: March\n\nsku,qty\na,3\nb,4\n', 'csv'],
  ])('case %# has its format', async (body, format) => {
    expect(await read(body)).toMatchObject({ format, detected: true });
  });

  test.each([
    '{a: 1}',
    '{"a":1,\n"b":2,\n"c"',
    '[a,b\n1,2\n',
    '[{"a":1}\n{"a":2}\n{"a":3}]',
    '"a":1,"b":2,\n"c":3,"d":4}',
    '"open',
    'a":1,"b":2}\n{"a":1,"b":2}\n{"a":3,"b":4}\n',
    'INFO {"a":1,"b":2}\nINFO {"a":3,"b":4}\n',
  ])('broken JSON %j stays broken', async (body) => {
    expect((await refusal(body)).code).toBe('invalid_json');
  });

  test.each([
    'hello',
    'Hello, world',
    'Dear team,\nthe export failed.\nRegards',
    'Please note this: the export failed',
    'Error: it failed\nat main (a.js)',
    'one\ntwo\nthree\n',
    '--- \njust text',
    '# only a comment',
    '<!DOCTYPE html>\n<a b="1,2"/>',
    'a=1&b=2',
    '```csv\na,b\n1,2\n```',
    'PARE\x15\x04\0',
    Buffer.from('89504e470d0a1a0a0000000d2c0a2c0a', 'hex'),
  ])('%j has no format', async (body) => {
    expect((await refusal(body)).code).toBe('unknown_format');
  });
});

describe('text', () => {
  const utf16 = (text: string) => Buffer.from(text, 'utf16le');
  const windows1252 = Buffer.from('{"a":"\x80 \x93caf\xe9\x94"}', 'latin1');
  const text = '{"a":"€ “café”"}';

  test.each([
    [utf16(`\ufeff${text}`), {}],
    [utf16(`\ufeff${text}`).swap16(), { contentType: 'application/json; charset=utf-8' }],
    [gzipSync(utf16(`\ufeff${text}`)), { contentType: 'application/json5' }],
    [utf16(text).swap16(), { contentType: 'text/plain; charset=UTF-16BE' }],
    [`\ufeff${text}`, { settings: { charset: 'windows-1252' } }],
    [text, { contentType: 'application/json; charset=us-ascii' }],
    [text, { contentType: 'application/json; charset=utf8', settings: { charset: 'latin1' } }],
    [windows1252, { contentType: 'application/json; charset=ISO-8859-1' }],
    [windows1252, { settings: { charset: 'cp1252' } }],
  ])('encoding %# gives the same bytes', async (body, context) => {
    expect(await landed(body, context)).toBe(await landed(text));
  });

  test.each([
    [windows1252, 'application/json'],
    [windows1252, 'application/json5'],
    [windows1252, 'application/yaml'],
    [Buffer.from('a,b\n1,caf\xe9\n', 'latin1'), undefined],
    [utf16('a,b\n1,2\n'), 'text/csv'],
    [utf16(text), 'application/json'],
    [utf16(text), undefined],
    [utf16(text).swap16(), undefined],
    [utf16('\ufeff"\ud83d"'), undefined],
    [Buffer.from([0x22, 0x81, 0x22]), 'application/json; charset=shift_jis'],
  ])('misfit %# names the setting', async (body, contentType) => {
    expect((await refusal(body, { contentType })).message).toContain('`charset` setting');
  });

  test('a misfit far down has its line', async () => {
    const body = Buffer.from(`${'- a\n'.repeat(3000)}- \xe9\n- b\n`, 'latin1');
    expect(await refusal(body)).toMatchObject({ code: 'invalid_text', line: 3001 });
  });

  test('an unknown charset is refused in a request and in the settings', async () => {
    const error = await refusal('{}', { contentType: 'application/json; charset=ebcdic' });
    expect(error.code).toBe('unsupported_charset');
    expect(formatSettings.safeParse({ charset: 'ebcdic' }).success).toBe(false);
    expect(formatSettings.safeParse({ charset: 'Shift_JIS', format: 'csv' }).success).toBe(true);
  });
});

test.skipIf(!hasCorpus)(
  'an Avro file is known by its first bytes, whatever the charset',
  async () => {
    const file = readFileSync(corpusPath('avro', 'weather.avro'));
    const decoding = await read(gzipSync(file), { settings: { charset: 'utf-16le' } });
    expect(decoding).toMatchObject({ format: 'avro', detected: true });
    expect(textOf(decoding.stored)).toBe(
      await landed(readFileSync(corpusPath('avro', 'weather.json')))
    );
  }
);

test('nothing but white space is an empty body in every format', async () => {
  const bodies = ['', ' \r\n\t', '\ufeff', Buffer.from('\ufeff\n', 'utf16le'), gzipSync('')];
  for (const contentType of [
    undefined,
    'application/json',
    'text/yaml',
    'text/csv',
    'application/jsonl',
  ]) {
    for (const body of bodies)
      expect((await refusal(body, { contentType })).code).toBe('empty_body');
  }
});

test('small plain JSON claims no memory, and a refused claim stops the rest', async () => {
  expect(await withNoRoom(() => landed('[1]'))).toBe('[1]\n');
  for (const body of [
    gzipSync('[1]'),
    'a: 1',
    'a,b\n1,2\n',
    '//\n1',
    Buffer.from('\ufeff1', 'utf16le'),
  ]) {
    await expect(withNoRoom(() => read(body))).rejects.toThrow('No room');
  }
});

test('CSV cannot grow past the memory that was claimed for it', async () => {
  const csv = `${'name'.repeat(200)}\n${'1\n'.repeat(20_000)}`;
  expect((await refusal(csv, { contentType: 'text/csv' })).code).toBe('csv_too_large');
});
