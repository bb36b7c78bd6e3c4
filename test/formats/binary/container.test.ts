import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import avsc from 'avsc';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canonicalizeLines } from '../../../src/canonical/index.ts';
import {
  decodeAvroContainer,
  decodeBlocks,
  readContainerHeader,
} from '../../../src/formats/avro/container.ts';
import { claimsOf } from '../../support/claims.ts';
import { corpusPath, hasCorpus } from '../../support/corpus.ts';
import { avscType, seeded } from './arbitraries.ts';
import { blockOf, fileOf, headerOf, packers, pythonDeflate } from './containers.ts';
import { fromHex, record, refusal, textOf } from './support.ts';

const codecs = ['null', 'deflate', 'snappy'] as const;
const schema = record('Reading', { n: 'int', value: 'double' });
const type = avscType(schema);
const readings = (count: number) => Array.from({ length: count }, (_, n) => ({ n, value: n / 4 }));
const encoded = (values: unknown[]) => values.map((it) => type.toBuffer(it));
const ndjson = (values: unknown[]) => values.map((it) => `${JSON.stringify(it)}\n`).join('');
const read = (file: Uint8Array) => decodeAvroContainer(file, {});

test.skipIf(!hasCorpus).each(['', '-deflate', '-snappy', '-zstd'])(
  "Apache's weather%s.avro",
  async (suffix) => {
    const { records } = canonicalizeLines(readFileSync(corpusPath('avro/weather.json')));
    const decoded = await read(readFileSync(corpusPath(`avro/weather${suffix}.avro`)));
    expect(textOf(decoded.value)).toBe(textOf(records));
    expect([...decoded.lines]).toEqual([1, 2, 3, 4, 5]);
  }
);

test("a file from avsc's encoder, larger than the shared buffer", async () => {
  const encoder = new avsc.streams.BlockEncoder(schema as avsc.Schema, { codec: 'deflate' });
  for (const reading of readings(40_000)) encoder.write(reading);
  expect(textOf((await read(await buffer(encoder.end()))).value)).toBe(ndjson(readings(40_000)));
});

test("deflate as Python's writers leave it", async () => {
  const block = blockOf(3, pythonDeflate(Buffer.concat(encoded(readings(3)))));
  const decoded = await read(Buffer.concat([headerOf(schema, 'deflate'), block]));
  expect(textOf(decoded.value)).toBe(ndjson(readings(3)));
});

test.each(codecs)(
  '%s: bad records are rejected alone, and their excerpt is a file',
  async (codec) => {
    const values = readings(6).map((it) => (it.n === 3 ? { ...it, value: Number.NaN } : it));
    const decoded = await read(fileOf(schema, encoded(values), codec));
    expect(textOf(decoded.value)).toBe(ndjson(values.filter(({ n }) => n !== 3)));
    expect([...decoded.lines]).toEqual([1, 2, 3, 5, 6]);
    expect(decoded.rejected).toMatchObject([{ line: 4, code: 'non_finite_number' }]);

    const { body } = decoded.excerpt([5, 1, 4]);
    const kept = await new avsc.streams.BlockDecoder().end(Buffer.from(body)).toArray();
    expect(kept.map((it) => ({ ...it }))).toEqual([values[0], values[3], values[4]]);
    expect((await read(body)).rejected).toMatchObject([{ line: 2 }]);
  }
);

test('a repeated key rejects its record', async () => {
  const file = fileOf({ type: 'map', values: 'null' }, [fromHex('00'), fromHex('04 0261 0261 00')]);
  expect((await read(file)).rejected).toMatchObject([{ line: 2, code: 'duplicate_key' }]);
});

test('windows of any size give the records of the whole file', () =>
  fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...codecs),
      fc.integer({ min: 1, max: 400 }),
      fc.integer({ min: 1, max: 900 }),
      async (codec, size, enough) => {
        const file = fileOf(schema, encoded(readings(50)), codec, 7);
        const header = JSON.parse(JSON.stringify(readContainerHeader(file)));
        let [offset, recordsBefore, needed, text] = [header.length, 0, 0, ''];
        const lines: number[] = [];
        while (offset < file.length) {
          const end = offset + Math.max(size, needed);
          const window = {
            bytes: file.subarray(offset, end),
            offset,
            recordsBefore,
            isLast: end >= file.length,
          };
          const step = await decodeBlocks(header, window, {}, enough);
          expect(step.records.value.length).toBeLessThan(enough + 7 * 25);
          text += textOf(step.records.value);
          lines.push(...step.records.lines);
          const excerpt = step.records.excerpt([...step.records.lines]);
          expect(textOf((await read(excerpt.body)).value)).toBe(textOf(step.records.value));
          [offset, recordsBefore, needed] = [
            offset + step.consumed,
            recordsBefore + step.count,
            step.needed,
          ];
        }
        expect(text).toBe(ndjson(readings(50)));
        expect(lines).toEqual(readings(50).map(({ n }) => n + 1));
      }
    ),
    seeded(60)
  ));

test('a block that packs far better than usual is claimed at its inflated size', async () => {
  const notes = Array(50_000).fill(avscType('string').toBuffer('n'.repeat(60)));
  const claimed = async (codec: 'null' | 'deflate') => {
    const file = fileOf('string', notes, codec, Infinity);
    const limits = { maxBytes: 4 * 2 ** 20, maxExpansion: 2 };
    const claims = await claimsOf(() => decodeAvroContainer(file, { limits }));
    return Math.max(...claims);
  };
  expect(await claimed('deflate')).toBeGreaterThanOrEqual(await claimed('null'));
});

test('a block with no room beside its file is refused by name, and smaller ones land', async () => {
  const lines = Array.from({ length: 15_000 }, () => randomBytes(45).toString('base64'));
  const records = lines.map((line) => avscType('string').toBuffer(line));
  const context = { limits: { maxBytes: 2 ** 20 } };
  const inBlocksOf = (count: number) =>
    decodeAvroContainer(fileOf('string', records, 'deflate', count), context);
  expect((await refusal(inBlocksOf(Infinity))).message).toMatch(/bytes in the block at byte \d+/);
  expect(textOf((await inBlocksOf(1000)).value)).toBe(ndjson(lines));
});

describe('what leaves no JSON behind counts against the limit too', () => {
  const context = { limits: { maxBytes: 2 ** 20 } };
  const padded = { type: 'bytes', logicalType: 'decimal', precision: 1 };
  const nulls = record('Nulls', { all: { type: 'array', items: 'null' }, value: 'float' });
  const sized = (size: number, byte: number) =>
    avscType('bytes').toBuffer(Buffer.alloc(size, byte));
  const manyNulls = Buffer.concat([avscType('int').toBuffer(50_000), fromHex('00 0000c07f')]);

  describe.each([
    ['padding', 5000, fileOf(padded, Array(5000).fill(sized(1000, 0)), 'deflate', 250)],
    ['bad text', 20, fileOf('string', Array(20).fill(sized(250_000, 0xff)), 'deflate', 1)],
    ['rejected JSON', 20, fileOf(nulls, Array(20).fill(manyNulls), 'null', 1)],
  ])('%s', (_, count, file) => {
    test('is refused in one call', async () => {
      expect((await refusal(decodeAvroContainer(file, context))).code).toBe('payload_too_large');
    });

    test('ends a step', async () => {
      const header = readContainerHeader(file);
      const offset = header.length;
      const window = { bytes: file.subarray(offset), offset, recordsBefore: 0, isLast: true };
      expect((await decodeBlocks(header, window, context, 300_000)).count).toBe(count / 10);
    });
  });
});

describe('refusals', () => {
  const header = headerOf('int', 'null');
  const start = header.length;
  const withBlock = (codec: string, count: number, data: Buffer, type: unknown = 'int') =>
    Buffer.concat([headerOf(type, codec), blockOf(count, data)]);
  const flipped = (bytes: Buffer, at: number) =>
    Buffer.from(bytes.map((it, index) => (index === bytes.length + at ? ~it : it)));

  test.each([
    ['no mark', fromHex('0000000001'), 'invalid_avro', 0],
    [
      'a wrong sync marker',
      flipped(withBlock('null', 1, fromHex('02')), -1),
      'invalid_avro',
      start + 3,
    ],
    ['too few records', withBlock('null', 2, fromHex('02')), 'invalid_avro', start + 3],
    ['too many records', withBlock('null', 1, fromHex('0202')), 'invalid_avro', start + 3],
    ['a negative count', withBlock('null', -1, fromHex('02')), 'invalid_avro', start],
    [
      'a wrong checksum',
      withBlock('snappy', 1, flipped(packers.snappy(fromHex('02')), -1)),
      'invalid_compression',
      start + 2,
    ],
    [
      'a snappy literal of 4 GiB',
      withBlock('snappy', 1, fromHex('09 fcfaffffff 0000 00000000')),
      'invalid_compression',
      start + 2,
    ],
    ['another codec', headerOf('int', 'xz'), 'unsupported_codec', undefined],
    ['a bad schema', headerOf('integer', 'null'), 'invalid_avro', undefined],
    [
      'endless empty records',
      withBlock('null', 2 ** 50, fromHex(''), 'null'),
      'payload_too_large',
      undefined,
    ],
    [
      'a deflate bomb',
      withBlock('deflate', 1, packers.deflate(Buffer.alloc(30 * 2 ** 20))),
      'payload_too_large',
      undefined,
    ],
    [
      'too many bad records',
      withBlock('null', 10_001, fromHex('0000c07f'.repeat(10_001)), 'float'),
      'too_many_rejected',
      undefined,
    ],
  ])('%s', async (_, file, code, offset) => {
    const error = await refusal(read(file));
    expect([error.code, error.details?.offset]).toEqual([code, offset]);
  });

  test.each(codecs)('%s: a file cut anywhere but between blocks', async (codec) => {
    const file = fileOf(schema, encoded(readings(2)), codec);
    for (let length = 0; length < file.length; length++) {
      if (length === headerOf(schema, codec).length) continue;
      expect((await refusal(read(file.subarray(0, length)))).code).toBe('invalid_avro');
    }
  });
});
