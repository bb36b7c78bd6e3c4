import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { valuesOf } from '../../src/formats/parquet/data-page.ts';
import { compressors } from '../../src/formats/parquet/pages.ts';
import { checkStruct } from '../../src/formats/parquet/thrift.ts';
import { refusal } from './harness.ts';

const hex = (text: string) => new Uint8Array(Buffer.from(text.replaceAll(' ', ''), 'hex'));
const pageOf = (bytes: Uint8Array, count: number) => ({
  bytes,
  count,
  repetitions: new Uint8Array(),
  definitions: new Uint8Array(),
});

test.each([
  ['lists of 30 million', `19 ${'f9 8087a70e'.repeat(50)}`, /passes the end/],
  ['a number without end', `16 ${'ff'.repeat(1_000_000)} 00 00`, /too long/],
  ['a million empty structs', `19 fc c0843d ${'00'.repeat(1_000_001)}`, /Too many/],
])('a footer with %s is refused before it is built', async (_, text, reason) => {
  const footer = hex(text);
  expect(() => checkStruct({ view: new DataView(footer.buffer), offset: 0 }, 1000)).toThrow(reason);
  const mark = Buffer.from('PAR1');
  const length = new Uint8Array(Uint32Array.of(footer.length).buffer);
  const file = Buffer.concat([mark, footer, length, mark]);
  const contentType = 'application/vnd.apache.parquet';
  expect((await refusal(file, { contentType })).code).toBe('invalid_parquet');
});

test('a long name over many columns is refused', async () => {
  const leaves = Array.from({ length: 200 }, (_, n) => ({ name: `${n}`, type: 'INT32' as const }));
  const name = 'x'.repeat(50_000);
  const schema = [{ name: 'root', num_children: 1 }, { name, num_children: 200 }, ...leaves];
  const file = parquetWriteBuffer({ columnData: [{ name, data: [] }], schema });
  expect((await refusal(new Uint8Array(file))).message).toMatch(/paths of its Parquet columns/);
});

test('LZ4 gives exactly the stated bytes, bare or in frames', () => {
  const block = '14 61 0100 10 62';
  const text = (bytes: Uint8Array) => Buffer.from(bytes).toString();
  expect(text(compressors.LZ4_RAW(hex(block), 10))).toBe('aaaaaaaaab');
  expect(text(compressors.LZ4(hex(block), 10))).toBe('aaaaaaaaab');
  const frames = hex(`0000000a 00000006 ${block}`.repeat(2));
  expect(text(compressors.LZ4(frames, 20))).toBe('aaaaaaaaab'.repeat(2));
  for (const size of [9, 11]) {
    expect(() => compressors.LZ4_RAW(hex(block), size)).toThrow(/another size/);
  }
  expect(() => compressors.LZ4(frames, 21)).toThrow(/another size/);
  expect(() => compressors.LZ4(hex('00000000 fffffff8 00'), 8)).toThrow(/another size/);
});

test('deltas in a negative number of parts are refused', () => {
  const [good, bad] = ['8001 04 02 00 00 00000000', '8001 ffffffff0f 02 00 00'];
  const read = (text: string, encoding: 'DELTA_BINARY_PACKED' | 'DELTA_BYTE_ARRAY') => () =>
    valuesOf(pageOf(hex(text), 2), encoding, {
      name: 'v',
      type: encoding === 'DELTA_BYTE_ARRAY' ? 'BYTE_ARRAY' : 'INT32',
    });
  expect([...read(good, 'DELTA_BINARY_PACKED')()]).toEqual([0, 0]);
  expect(read(good + good, 'DELTA_BYTE_ARRAY')()).toHaveLength(2);
  expect(read(bad, 'DELTA_BINARY_PACKED')).toThrow(/has no size/);
  expect(read(good + bad, 'DELTA_BYTE_ARRAY')).toThrow(/has no size/);
});

test.each(['BYTE_ARRAY', 'INT64'] as const)('a %s takes no bytes from beyond its page', (type) => {
  const page = pageOf(hex('04000000 61 626364').subarray(0, 5), 1);
  expect(() => valuesOf(page, 'PLAIN', { name: 'v', type })).toThrow(RangeError);
});

test.each([0, 1, 2, 3, 4, 5, 6])(
  'a row group of 7 that states %i rows is refused',
  async (rows) => {
    const columnData = [{ name: 'v', data: [...'abcdefg'].map((letter) => letter.repeat(20)) }];
    const file = Buffer.from(parquetWriteBuffer({ columnData, pageSize: 50, statistics: false }));
    // The group's count is the last such field of the footer, and Thrift doubles it.
    file[file.lastIndexOf(hex('16 0e')) + 1] = 2 * rows;
    expect((await refusal(file)).code).toBe('invalid_parquet');
  }
);
