import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import avsc from 'avsc';
import { describe, expect, test } from 'vitest';
import { decodeCsv } from '../../src/formats/csv/index.ts';
import { hasProgram, zip } from '../formats/archives.ts';
import { fileOf } from '../formats/binary/containers.ts';
import { outputOf, rejectedOf, run, runtimeOn } from '../support/batches.ts';
import { freshLake, pathsIn } from '../support/lake.ts';

async function batchOf(name: string, content: Uint8Array | string, settings = {}, type?: string) {
  const { lake } = await freshLake();
  const batch = await run(runtimeOn(lake, settings), name, content, { contentType: type });
  const [output, rejected] = [await outputOf(lake, batch), await rejectedOf(lake, batch.id)];
  return { ...batch, output, rejected, raw: await pathsIn(lake, 'raw/') };
}

// Several chunks long, with characters of every length and line breaks inside cells.
const records = Array.from({ length: 9000 }, (_, n) => ({
  id: `${n * 7919}`,
  note: [`é€😀 "${n}"`, `a;b\r\n${n}`, `\ufeff],}{\\${n}`, 'x'.repeat(n % 90)][n % 4],
}));
const ndjson = records.map((record) => `${JSON.stringify(record)}\n`).join('');
const csv = `id;note\r\n${records.map(({ id, note }) => `${id};"${note.replaceAll('"', '""')}"\r\n`).join('')}`;
const schema = {
  type: 'record',
  name: 'Row',
  fields: ['note', 'id'].map((name) => ({ name, type: 'string' })),
};
const avroType = avsc.Type.forSchema(schema as never);
const avro = (perBlock: number) =>
  fileOf(
    schema,
    records.map((record) => avroType.toBuffer(record)),
    'deflate',
    perBlock
  );
const brotli = (content: Uint8Array | string) =>
  brotliCompressSync(content, { params: { [constants.BROTLI_PARAM_QUALITY]: 3 } });
const members = (bytes: Buffer) =>
  Buffer.concat(
    [0, 1, 2].map((n) => gzipSync(bytes.subarray(n * 99_999, n < 2 ? (n + 1) * 99_999 : undefined)))
  );

describe('the same records give the same output', () => {
  test.each<[string, () => Uint8Array | string]>([
    ['a.csv', () => csv],
    ['with a mark.csv', () => `\ufeff${csv}`],
    ['no extension', () => gzipSync(csv)],
    ['members.csv.gz', () => Buffer.concat([members(Buffer.from(csv)), Buffer.alloc(300)])],
    ['a.zip', () => zip({ '__MACOSX/._a.csv': 'x', 'a.csv': csv })],
    ['stored.zip', () => zip({ 'a.jsonl': ndjson }, { method: 0 })],
    ['utf-16.csv', () => Buffer.from(`\ufeff${csv}`, 'utf16le')],
    ['utf-16be.csv.gz', () => gzipSync(Buffer.from(`\ufeff${csv}`, 'utf16le').swap16())],
    ['a.ndjson', () => ndjson.replaceAll('\n', '\r\n').trimEnd()],
    ['spark.json', () => ndjson],
    ['one line.json', () => JSON.stringify(records)],
    ['indented.json.gz', () => gzipSync(`\ufeff${JSON.stringify(records, null, 2)}\n`)],
    ['an array.ndjson', () => JSON.stringify(records, null, 1)],
    ['jq.json', () => records.map((record) => JSON.stringify(record, null, 2)).join('\n')],
    ['twice.gz', () => gzipSync(gzipSync(csv))],
    ['padded.csv.br', () => Buffer.concat([brotli(csv), Buffer.alloc(9)])],
    ['inflated on its way.csv.br', () => csv],
    ['three layers.br', () => brotli(zip({ 'a.csv.gz': gzipSync(csv) }))],
    ['a.json5', () => `// rows\n${JSON.stringify(records)}`],
    ['a.avro', () => avro(100)],
    ['one block.avro.gz', () => gzipSync(avro(9000))],
  ])('%s', async (name, content) => {
    const batch = await batchOf(name, content());
    expect(batch.error).toBeUndefined();
    expect(batch.rows).toEqual({ read: 9000, accepted: 9000, rejected: 0 });
    expect(batch.output === ndjson).toBe(true);
  });

  test.skipIf(!hasProgram('zip'))('a zip64 archive, as Info-ZIP writes it', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'lakegate-zip-'));
    execFileSync('zip', ['-q', '-fz', 'a.zip', '-'], { input: csv, cwd: folder });
    const archive = readFileSync(join(folder, 'a.zip'));
    rmSync(folder, { recursive: true });
    expect(archive.includes('PK\x06\x06')).toBe(true);
    expect((await batchOf('a.zip', archive)).output === ndjson).toBe(true);
  });
});

test.each([
  ['windows-1252', [0x80, 0xe9], '€é'],
  ['shift_jis', [0x95, 0x5c, 0x83, 0x5c], '表ソ'],
  ['gb18030', [0x90, 0x30, 0x81, 0x30], '\u{10000}'],
])('%s is converted across chunks', async (charset, bytes, text) => {
  const row = Buffer.concat([
    Buffer.from('7,'),
    ...Array(9).fill(Buffer.from(bytes)),
    Buffer.from('\n'),
  ]);
  const file = Buffer.concat([Buffer.from('id,name\n'), ...Array(20_000).fill(row)]);
  const batch = await batchOf('a', file, {}, `text/csv; charset=${charset}`);
  expect(batch.output === `{"id":"7","name":"${text.repeat(9)}"}\n`.repeat(20_000)).toBe(true);
});

test('text in another character set is not taken for Brotli by its name', async () => {
  const file = Buffer.from(`id,nome\n${'7,João\n'.repeat(99)}`, 'latin1');
  const batch = await batchOf('loja.com.br', file, { charset: 'windows-1252' });
  expect(batch.output).toBe('{"id":"7","nome":"João"}\n'.repeat(99));
});

test('rejected rows have the lines and reasons that /ingest gives', async () => {
  const file = `Report\n\n${csv.replace(/^(\d+000);/gm, '$1;extra;')}`;
  const whole = decodeCsv(Buffer.from(file), { format: 'csv' });
  const batch = await batchOf('a.csv', file);
  expect(whole.rejected).toHaveLength(8);
  expect(batch.rejected).toMatchObject(whole.rejected);
  expect(batch.rejected[0].text).toBe('7919000;extra;"é€😀 ""1000"""');
  expect(batch.output === Buffer.from(whole.value).toString()).toBe(true);
});

test('a bad line of NDJSON is rejected at its line in the file', async () => {
  const batch = await batchOf('a.ndjson', `${ndjson}\r\n\n{"a":NaN}\r{"n":9007199254740993}`);
  expect(batch.rejected).toMatchObject([{ line: 9003, code: 'invalid_json', text: '{"a":NaN}' }]);
  expect(batch.rejected[0].message).toContain('line 9003, column 6');
  expect(batch.output.endsWith('{"n":9007199254740993}\n')).toBe(true);
});

test('an item of an array is known by its ordinal', async () => {
  const batch = await batchOf('a.json', '[1.50,\n"x",\n\n{"a":1,\n"a":2}, [], null]');
  expect(batch.output).toBe('1.5\n"x"\n[]\nnull\n');
  expect(batch.rejected).toMatchObject([{ line: 3, code: 'duplicate_key' }]);
  expect(batch.rejected[0].message).toContain('item 3, which starts on line 4');
});

test.each(['id,name\n', '[ ]'])('%j is a batch of no rows', async (file) => {
  const batch = await batchOf('a', file, file === '[ ]' ? {} : { format: 'csv' });
  expect(batch).toMatchObject({ state: 'done', outputs: [], raw: [batch.manifest] });
});

const flipped = (bytes: Buffer, at: number) => {
  const copy = Buffer.from(bytes);
  copy[at < 0 ? copy.length + at : at] ^= 1;
  return copy;
};
const long = ndjson.repeat(5);

test.each<[string, () => Uint8Array | string, string, RegExp?]>([
  ['cut.ndjson.gz', () => gzipSync(long).subarray(0, -500), 'invalid_compression'],
  ['no trailer.csv.gz', () => gzipSync(csv).subarray(0, -3), 'invalid_compression'],
  ['checksum.ndjson.gz', () => flipped(gzipSync(long), -6), 'invalid_compression'],
  [
    'more.csv.gz',
    () => Buffer.concat([gzipSync(csv), Buffer.from('1;x\n')]),
    'invalid_compression',
  ],
  ['cut.zip', () => zip({ 'a.csv': csv }).subarray(0, -30), 'invalid_compression'],
  ['bit.zip', () => flipped(zip({ 'a.csv': csv }, { method: 0 }), 44), 'invalid_compression'],
  [
    'four times.gz',
    () => gzipSync(gzipSync(gzipSync(gzipSync(csv)))),
    'unsupported_compression',
    /3 times/,
  ],
  ['cut.csv.br', () => brotli(csv).subarray(0, -1), 'invalid_compression'],
  ['more.csv.br', () => Buffer.concat([brotli(csv), Buffer.from('\0x')]), 'invalid_compression'],
  ['cut outside.gz', () => gzipSync(gzipSync(csv)).subarray(0, -3), 'invalid_compression'],
  ['cut.json', () => JSON.stringify(records).slice(0, -1), 'invalid_json', /cut short/],
  ['cut in a string.json', () => '[{"a":"x\\', 'invalid_json', /cut short/],
  ['comma.json', () => '[{"a":1}\n{"a":2}]', 'invalid_json', /comma.*line 2/],
  ['last comma.json', () => '[1,]', 'invalid_json', /trailing comma at line 1/],
  ['syntax.json', () => '[1,\n{"a":}]', 'invalid_json', /item 2/],
  ['cut.avro', () => avro(100).subarray(0, -5), 'invalid_avro'],
  [
    'late.csv',
    () => Buffer.concat([Buffer.from(`a,b\n${'1,2\n'.repeat(5e5)}`), Buffer.of(0xe9, 10)]),
    'invalid_text',
    /line 500002/,
  ],
  ['line.ndjson', () => `{}\n"${'x'.repeat(5e6)}"\n`, 'record_too_large', /line 2/],
  ['wrapped.json', () => `{"items":[${'1,'.repeat(3e6)}1]}`, 'record_too_large', /one array/],
  ['empty.csv', () => '', 'empty_body'],
  ['large.yaml', () => '- a\n'.repeat(1.1e6), 'record_too_large', /read whole/],
])('%s fails and publishes nothing', async (name, content, code, message = /./) => {
  const batch = await batchOf(name, content());
  expect(batch).toMatchObject({ state: 'failed', outputs: [], raw: [], error: { code } });
  expect(batch.error?.message).toMatch(message);
});

test('content past maxContentBytes fails', async () => {
  const batch = await batchOf('a.csv.gz', gzipSync(csv), { maxContentBytes: 200_000 });
  expect(batch).toMatchObject({ raw: [], error: { code: 'payload_too_large' } });
});
