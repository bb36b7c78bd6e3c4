import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { inflate } from '../../src/formats/compression/index.ts';
import { listEntries } from '../../src/formats/compression/zip.ts';
import { claimsOf } from '../support/claims.ts';
import { hasProgram, zip, zstd } from './archives.ts';
import { landed, read, refusal, textOf } from './harness.ts';

const records = (count: number) =>
  Array.from({ length: count }, (_, n) => `{"n":${n},"s":"${(n * 7919).toString(36)}é"}\n`).join(
    ''
  );
const lines = records(40);
const ndjson = { contentType: 'application/x-ndjson' };
const join = (...parts: (Uint8Array | string)[]) =>
  Buffer.concat(parts.map((part) => Buffer.from(part)));
const hasZstd = hasProgram('zstd');

const codecs = [
  { name: 'gzip', pack: gzipSync, checked: true },
  { name: 'zip', pack: (text: string) => zip({ data: text }), checked: true },
  { name: 'zip', pack: (text: string) => zip({ data: text }, { method: 0 }), checked: true },
  { name: 'deflate', pack: deflateSync, checked: true },
  { name: 'deflate', pack: deflateRawSync, contentEncoding: 'deflate' },
  { name: 'br', pack: brotliCompressSync, contentEncoding: 'BR' },
  ...(hasZstd ? [{ name: 'zstd', pack: zstd, checked: true }] : []),
];

describe.each(codecs)('$name', ({ name, pack, contentEncoding, checked }) => {
  const context = { ...ndjson, contentEncoding };
  const packed = pack(lines);

  test('lands as the plain text does', async () => {
    const decoding = await read(packed, context);
    expect([textOf(decoding.stored), decoding.compression]).toEqual([lines, [name]]);
  });

  test('never lands a record when it is cut short', async () => {
    for (let length = 1; length < packed.length; length++) {
      const cut = packed.subarray(0, length);
      // Less than a signature is just a bad line.
      if (length < 4) expect(await landed(cut, context).catch(() => '')).toBe('');
      else expect((await refusal(cut, context)).code, `${length}`).toBe('invalid_compression');
    }
  });

  test('refuses bytes after its end', async () => {
    for (const tail of ['{"n":0}\n', '\0\0{"n":0}\n']) {
      expect((await refusal(join(packed, tail), context)).code).toBe('invalid_compression');
    }
  });

  if (checked)
    test('lands nothing altered when a bit flips', async () => {
      for (let at = 4; at < packed.length; at++) {
        const flipped = Buffer.from(packed);
        flipped[at] ^= 1 << (at % 8);
        const outcome = await landed(flipped, context).catch((error) => error);
        if (outcome !== lines) expect(outcome.code, `${at}`).toMatch(/_compression|too_large/);
      }
    });

  if (packed.length < lines.length)
    test('inflates to the limit and no further', async () => {
      const size = Buffer.byteLength(lines.repeat(200));
      const large = pack(lines.repeat(200));
      expect(await landed(large, { ...context, limits: { maxBytes: size } })).toBe(
        lines.repeat(200)
      );
      const error = await refusal(large, { ...context, limits: { maxBytes: size - 1 } });
      expect(error).toMatchObject({ code: 'payload_too_large', details: { limit: size - 1 } });
    });
});

test('every member of a gzip file is read, and zero padding is allowed', async () => {
  const body = join(gzipSync('{"n":1}\n{"n"'), gzipSync(''), gzipSync(':2}\n'), '\0\0\0\0');
  expect(await landed(body, ndjson)).toBe('{"n":1}\n{"n":2}\n');
});

test("a block may end in part of a checksum, as Python's Avro writers leave it", () => {
  expect(textOf(inflate('deflate-raw', deflateSync(lines).subarray(2, -1), 10_000))).toBe(lines);
});

test('the first bytes outrank Content-Encoding', async () => {
  for (const contentEncoding of [
    'gzip',
    'zstd',
    'br',
    'deflate',
    'identity',
    'UTF-8',
    'gzip, gzip',
  ]) {
    expect(await landed(gzipSync(lines), { ...ndjson, contentEncoding })).toBe(lines);
  }
  expect((await read(lines, { ...ndjson, contentEncoding: 'gzip' })).compression).toEqual([]);
  expect((await refusal(lines, { contentEncoding: 'compress' })).code).toBe(
    'unsupported_compression'
  );
});

test('Brotli that starts as gzip does is still Brotli', async () => {
  const text = `"${'a'.repeat(2186)}"`;
  const body = brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_LGWIN]: 24 } });
  expect([...body.subarray(0, 2)]).toEqual([0x1f, 0x8b]);
  expect(await landed(body, { contentEncoding: 'br' })).toBe(`${text}\n`);
});

test('layers come off in order, up to three', async () => {
  const body = brotliCompressSync(gzipSync(zip({ 'a.jsonl': lines })));
  const decoding = await read(body, { contentEncoding: 'gzip, br' });
  expect(decoding).toMatchObject({ format: 'ndjson', compression: ['br', 'gzip', 'zip'] });
  const error = await refusal(gzipSync(gzipSync(gzipSync(gzipSync(lines)))));
  expect(error.code).toBe('unsupported_compression');
});

test('a bomb is refused at 25 MiB, with its memory claimed in steps', async () => {
  const bomb = gzipSync(join(...Array(2000).fill(gzipSync(Buffer.alloc(2 ** 20, ' ')))));
  const claims = await claimsOf(async () => {
    expect((await refusal(bomb)).code).toBe('payload_too_large');
  });
  expect(claims[0]).toBeLessThan(2 ** 20);
  expect(claims.at(-1)).toBeGreaterThan(50 * 2 ** 20);
});

test('a large inflated payload is whole', async () => {
  const text = records(60_000);
  expect(await landed(gzipSync(text), ndjson)).toBe(text);
});

test.each([
  ['bzip2', 'BZh91AY&SY....'],
  ['xz', Buffer.from('fd377a585a000004', 'hex')],
  ['tar', gzipSync(join(Buffer.alloc(257, 'a'), 'ustar\x0000', `\n${lines}`))],
])('%s is refused by name', async (name, body) => {
  const error = await refusal(body, ndjson);
  expect([error.code, error.message]).toEqual([
    'unsupported_compression',
    expect.stringContaining(name),
  ]);
});

describe('zip', () => {
  test("skips folders and a Mac's extras, and takes a hint from the name", async () => {
    const body = zip({
      'd/': '',
      'd/.DS_Store': 'x',
      'd/A.JSON5': '{a:1}',
      '__MACOSX/d/._A.JSON5': 'x',
    });
    expect(await read(body, { contentType: 'application/zip' })).toMatchObject({
      format: 'json5',
      detected: true,
    });
    expect((await read(zip({ 'part-0.json': lines }))).format).toBe('ndjson');
    expect((await read(zip({ 'a.yaml': '{}' }), ndjson)).format).toBe('ndjson');
  });

  test.each([
    ['several files', zip({ a: '1', b: '2' })],
    ['no file', zip({})],
    ['encrypted', zip({ a: '1' }, { flags: 1 })],
    ['method 14', zip({ a: '1' }, { method: 14 })],
    ['Save it as CSV', zip({ '[Content_Types].xml': '<a/>', 'word/document.xml': '<a/>' })],
    ['before or after', join(zip({ a: '1' }), zip({ a: '2' }))],
    ['checksum', zip({ a: '12' }, { size: 1 })],
  ])('says "%s"', async (words, body) => {
    expect((await refusal(body)).message).toContain(words);
  });

  test('refuses a directory in which one entry reaches over the next', async () => {
    const body = zip({ a: '1', b: '2' });
    body[body.indexOf('PK\x01\x02') + 32] = 47;
    expect((await refusal(body)).message).toContain('its directory is broken');
  });

  test('refuses a directory that counts too few entries', async () => {
    const body = zip({ a: '1', b: '2' });
    body.writeUInt16LE(1, body.length - 12);
    expect((await refusal(body)).message).toContain('its directory is broken');
  });

  test('takes any name, and zeros after the archive', async () => {
    const body = join(zip({ '../a.ndjson': lines }), Buffer.alloc(200_000));
    expect(await landed(body)).toBe(lines);
  });

  test('finds the entry from the end of a large archive alone', async () => {
    const body = join(zip({ 'a.csv': randomBytes(300_000) }), Buffer.alloc(1000));
    const base = body.length - 100_000;
    const [entry] = await listEntries(body.subarray(base), base);
    expect(entry).toMatchObject({ name: 'a.csv', size: 300_000, offset: 0 });
    const twice = join(body.subarray(0, -1000), zip({ 'b.csv': '1' }));
    await expect(listEntries(twice.subarray(base), base)).rejects.toMatchObject({
      code: 'invalid_compression',
    });
  });

  test.skipIf(!hasProgram('zip'))("reads Info-ZIP's streamed and Zip64 archives", async () => {
    expect(await landed(execFileSync('zip', ['-q', '-', '-'], { input: lines }))).toBe(lines);
    const folder = mkdtempSync(`${tmpdir()}/lakegate-zip-`);
    onTestFinished(() => rmSync(folder, { recursive: true }));
    // Without -fz, the archive has Zip64 records that no other field points to.
    for (const flags of ['-q', '-qfz']) {
      const file = `${folder}/${flags}.zip`;
      execFileSync('zip', [flags, file, '-'], { input: lines });
      expect(await landed(readFileSync(file))).toBe(lines);
    }
  });
});

describe.skipIf(!hasZstd)('zstd', () => {
  const skippable = Buffer.from('502a4d1803000000010203', 'hex');

  test('reads several frames and passes over skippable ones', async () => {
    const body = join(
      skippable,
      zstd('{"n":1}\n'),
      zstd(''),
      skippable,
      zstd('{"n":2}', '--no-check')
    );
    expect(await landed(body, ndjson)).toBe('{"n":1}\n{"n":2}\n');
  });

  test('reads every level and length, with and without a stated size', () => {
    const text = Buffer.from(records(20_000));
    const lengths = [0, 1, 3, 4, 7, 8, 31, 32, 33, 63, 64, 255, 256, 70_000, text.length];
    for (const [index, length] of lengths.entries()) {
      const part = text.subarray(0, length);
      for (const flags of [['--fast=3'], [`-${index + 1}`, `--stream-size=${length}`]]) {
        expect(part.equals(inflate('zstd', zstd(part, ...flags), length))).toBe(true);
      }
    }
  });

  test('refuses a window that would not fit in memory', async () => {
    expect((await refusal(zstd(lines, '--long=27'))).message).toContain('--long');
  });
});
