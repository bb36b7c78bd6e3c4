import { createHash } from 'node:crypto';
import { parquetMetadata } from 'hyparquet';
import { describe, expect, it } from 'vitest';
import { MIB } from '../../../src/base/units.ts';
import type { Field } from '../../../src/consumers/tables/columns/schema.ts';
import { writeParquet } from '../../../src/consumers/tables/parquet/write.ts';
import { field, rowsOf, select } from './support.ts';

const write = (lines: string[], ...fields: Field[]) => writeParquet(rowsOf(lines), { fields });
const md5 = (text: string): string => createHash('md5').update(text).digest('hex');

describe('a Parquet file', () => {
  it("has each row's origin in its own columns", async () => {
    const headers = { 'x-topic': 'orders' };
    const rows = [
      ...rowsOf(['{"at":"2026-03-13T22:00:00-05:00"}', '{"at":"soon"}']),
      ...rowsOf(['[1]'], { id: 'b', sequence: 2 ** 40, contract: 'orders@1', headers }),
    ];
    const { bytes, unfit } = writeParquet(rows, { fields: [] }, { eventTime: '/at' });
    const sql = `SELECT * REPLACE (strftime(_received, '%c.%f') AS _received) FROM t`;
    const [path, received] = ['raw/shop/orders/a.ndjson', '2026-03-15 01:02:03.456000'];
    expect((await select(bytes, sql)).map((row) => row.join('|'))).toEqual([
      `2026-03-14|1|a|${path}|0|sha256:00|${received}||{"at":"2026-03-13T22:00:00-05:00"}||`,
      `2026-03-15|2|a|${path}|1|sha256:00|${received}||{"at":"soon"}|["date"]|`,
      `2026-03-15|${2 ** 40}|b|${path}|0|sha256:00|${received}|orders@1|[1]|["date"]|{"x-topic":"orders"}`,
    ]);
    expect(unfit).toEqual({ date: 2 });
  });

  it('names a value of another kind by its dotted path, once a row', async () => {
    const item = { kind: 'struct', fields: [field('unit_price', 'long', ['unit price'])] } as const;
    const lines = [
      '{"items":[{"unit price":"n/a"},{"unit price":2},{"unit price":true}],"n":null}',
      '{"items":[7],"n":"n/a"}',
      '{"items":{},"n":1}',
    ];
    const items = field('items', { kind: 'list', element: item });
    const { bytes, unfit } = write(lines, items, field('n', 'long'));
    expect(await select(bytes, 'SELECT items, n, _unfit FROM t')).toEqual([
      [
        [{ unit_price: null }, { unit_price: '2' }, { unit_price: null }],
        null,
        '["items.unit_price"]',
      ],
      [[null], null, '["items","n"]'],
      [null, '1', '["items"]'],
    ]);
    expect(unfit).toEqual({ 'items.unit_price': 1, items: 2, n: 1 });
  });

  it('fills flattened columns, and names those whose object is something else', async () => {
    const lines = ['{"a":{"b":{"c":1},"d":"x"}}', '{"a":{"b":5}}', '{"a":"n/a"}'];
    const { bytes } = write(
      lines,
      field('a_b_c', 'long', ['a', 'b', 'c']),
      field('a_d', 'string', ['a', 'd'])
    );
    expect(await select(bytes, 'SELECT a_b_c, a_d, _unfit FROM t')).toEqual([
      ['1', 'x', null],
      [null, null, '["a_b_c"]'],
      [null, null, '["a_b_c","a_d"]'],
    ]);
  });

  it('keeps a record that is not an object in `_record` alone', async () => {
    const lines = ['[{"n":1}]', '"n"', '5', 'null', '{"n":1}'];
    const { bytes } = write(lines, field('n', 'long'));
    expect(await select(bytes, 'SELECT _record, n, _unfit FROM t')).toEqual(
      lines.map((line, index) => [line, index === 4 ? '1' : null, null])
    );
  });

  it('can have no rows', async () => {
    expect(await select(write([], field('n', 'long')).bytes, 'SELECT n FROM t')).toEqual([]);
  });

  it('has version 1 pages, and tells Spark its calendar', async () => {
    const { bytes } = write(['{"s":"a"}', '{"s":"a"}'], field('s', 'string'));
    const { key_value_metadata, row_groups } = parquetMetadata(bytes.buffer as ArrayBuffer);
    expect(key_value_metadata).toEqual([{ key: 'org.apache.spark.version', value: '3.0.0' }]);
    // Thrift's first field, the page's type, is 0.
    const starts = row_groups[0]?.columns.map(({ meta_data }) =>
      Number(meta_data?.data_page_offset)
    );
    expect(new Set(starts?.map((at) => `${bytes[at]} ${bytes[at + 1]}`))).toEqual(
      new Set(['21 0'])
    );
  });

  it('holds text that outgrows its dictionary, and values of megabytes among small ones', async () => {
    const texts = Array.from({ length: 30_000 }, (_, index) => md5(String(index >> 1)));
    texts.splice(
      20_000,
      0,
      'é\n\u0001"\\'.repeat(MIB / 4),
      'z'.repeat(3 * MIB),
      'y\t'.repeat(20_000)
    );
    const lines = texts.map((s) => JSON.stringify({ s }));
    const { bytes, stats } = write(lines, field('s', 'string'));
    const sql = `SELECT md5(string_agg(s, '' ORDER BY _ordinal)), md5(string_agg(_record, '' ORDER BY _ordinal)) FROM t`;
    expect(await select(bytes, sql)).toEqual([[md5(texts.join('')), md5(lines.join(''))]]);
    expect(JSON.parse(stats).maxValues.s > (texts[20_000] as string)).toBe(true);
  });

  it('spreads one long list over pages', async () => {
    const pairs = Array.from({ length: 100_000 }, (_, index) => [index, null]);
    const type = { kind: 'list', element: { kind: 'list', element: { kind: 'long' } } } as const;
    const lines = ['{"a":[[1]]}', JSON.stringify({ a: pairs }), '{"a":[]}'];
    const sql = 'SELECT len(a), len(flatten(a)), list_sum(flatten(a)) FROM t';
    expect(await select(write(lines, field('a', type)).bytes, sql)).toEqual([
      ['1', '1', '1'],
      ['100000', '200000', '4999950000'],
      ['0', '0', null],
    ]);
  });
});

describe("Delta's statistics", () => {
  const boundsOf = (
    type: Parameters<typeof field>[1],
    ...values: string[]
  ): (string | undefined)[] => {
    const { stats } = write(
      values.map((value) => `{"v":${value}}`),
      field('v', type)
    );
    const [, min = '', max = ''] =
      /"minValues":(.*),"maxValues":(.*),"nullCount"/.exec(stats) ?? [];
    return [min, max].map((part) => /"v":(.*)}$/.exec(part)?.[1]);
  };
  const decimal = { kind: 'decimal', precision: 38, scale: 18 } as const;

  it('are exact for longs and decimals', () => {
    const longs = ['-9223372036854775808', '9007199254740993'];
    expect(boundsOf('long', '5', ...longs)).toEqual(longs);
    expect(boundsOf(decimal, '-0.05', '1234567890.12', '3')).toEqual(['-0.05', '1234567890.12']);
  });

  it('round times outward to the millisecond', () => {
    expect(
      boundsOf('timestamp', '"1969-12-31T23:59:59.9995Z"', '"2026-03-14T10:00:00.123001Z"')
    ).toEqual(['"1969-12-31T23:59:59.999Z"', '"2026-03-14T10:00:00.124Z"']);
  });

  it('round long text outward, between characters', () => {
    const start = 'a'.repeat(31);
    expect(boundsOf('string', `"${start}bc"`)).toEqual([`"${start}b"`, `"${start}c"`]);
    expect(boundsOf('string', `"${start}🚀"`)).toEqual([`"${start}"`, `"${start.slice(1)}b"`]);
  });

  it.each([
    ['a decimal that a double would round', decimal, '0.123456789012345678'],
    ['a time that would round past the year 9999', 'timestamp', '"9999-12-31T23:59:59.999999Z"'],
    ['text that no shorter text is above', 'string', `"${'\u{10ffff}'.repeat(20)}"`],
    ['JSON', 'json', '"a"'],
  ] as const)('have no bounds for %s', (_, type, value) => {
    expect(boundsOf(type, value)).toEqual([undefined, undefined]);
  });

  it('cover the own columns but `_record`, and then the first fields outside lists', () => {
    const fields = [
      field('list', { kind: 'list', element: { kind: 'long' } }),
      field('user', { kind: 'struct', fields: [field('age', 'long')] }),
      ...Array.from({ length: 100 }, (_, index) => field(`c${index}`, 'long')),
    ];
    const path = `raw/shop/orders/${'a'.repeat(100)}.json`;
    const rows = rowsOf(['{"list":[1],"user":{"age":7}}', '{}'], { path });
    const { numRecords, maxValues, nullCount } = JSON.parse(writeParquet(rows, { fields }).stats);
    expect(numRecords).toBe(2);
    expect(maxValues).toEqual({
      date: '2026-03-15',
      _sequence: 2,
      _id: 'a',
      _path: path,
      _ordinal: 1,
      _digest: 'sha256:00',
      _received: '2026-03-15T01:02:03.456Z',
      user: { age: 7 },
    });
    expect(nullCount).toMatchObject({ _id: 0, _unfit: 2, user: { age: 1 }, c19: 2 });
    expect(Object.keys(nullCount)).toHaveLength(31);
  });
});
