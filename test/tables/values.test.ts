import { expect, it } from 'vitest';
import { declaredBy } from '../../src/consumers/tables/columns/contract.ts';
import { evolve } from '../../src/consumers/tables/columns/evolve.ts';
import { avroToJsonSchema } from '../../src/contracts/avro/index.ts';
import { protobufToJsonSchema } from '../../src/contracts/protobuf/index.ts';
import { run, runtimeOn } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { query, rowsInZone } from './duckdb.ts';
import { compact, land, range, rowsInRaw } from './support.ts';

const objectOf = (properties: object) => ({ type: 'object', properties });

/** Lands the records unchecked, so that they can hold what a contract would refuse. */
async function add(lake, properties: object, records: string[], settings = {}) {
  const runtime = runtimeOn(lake, settings);
  await land(runtime, `${lake.blobs.size}`, records.join('\n'), 'application/x-ndjson');
  await compact({ ...runtime, contracts: { of: async () => ({ schema: objectOf(properties) }) } });
  return lake;
}

const UNFIT = Symbol('unfit');

it.each([
  [
    { type: 'integer' },
    'BIGINT',
    {
      '9223372036854775807': '9223372036854775807',
      '-9223372036854775808': '-9223372036854775808',
      '"1"': UNFIT,
      null: null,
    },
  ],
  [
    { type: 'integer', minimum: 0, exclusiveMaximum: 2 ** 64 },
    'DECIMAL(38,18)',
    { '18446744073709551615': '18446744073709551615.000000000000000000' },
  ],
  [
    { type: ['number', 'null'] },
    'DECIMAL(38,18)',
    {
      '-99999999999999999999.999999999999999999': '-99999999999999999999.999999999999999999',
      '4.35': '4.350000000000000000',
      '1.5e-17': '0.000000000000000015',
    },
  ],
  [
    { type: 'number', format: 'double' },
    'DOUBLE',
    {
      '0': '0.0',
      '1.5e-300': '1.5e-300',
      '9007199254740993': '9007199254740992.0',
    },
  ],
  [
    { type: 'string', format: 'date-time' },
    'TIMESTAMP WITH TIME ZONE',
    {
      '"2025-03-04T05:06:07.123456+01:30"': '2025-03-04 03:36:07.123456+00',
      '"1969-12-31t23:59:59.500000000z"': '1969-12-31 23:59:59.5+00',
      '"2025-03-04T05:06:07.1234567Z"': '2025-03-04 05:06:07.123456+00',
      '"2025-02-30T00:00:00Z"': UNFIT,
      '"2025-03-04T05:06:07"': '2025-03-04 05:06:07+00',
    },
  ],
  [
    { type: 'string', format: 'date' },
    'DATE',
    { '"1900-02-28"': '1900-02-28', '"1900-02-29"': UNFIT },
  ],
  [{ type: 'boolean' }, 'BOOLEAN', { true: 'true', false: 'false', '0': UNFIT }],
  [
    { type: 'string' },
    'VARCHAR',
    { '""': '', '"<\\ufeff🚀 \\"\\u0000"': '<\ufeff🚀 "\0', '"a b"': 'a b', '1': UNFIT },
  ],
  [{ type: ['string', 'integer'] }, 'VARCHAR', { '"1"': '"1"', '1': '1' }],
])('holds %j, or names the value as unfit', async (schema, type, cases) => {
  const records = Object.keys(cases).map((json) => `{"v":${json}}`);
  const lake = await add(memoryLake(), { v: schema }, records);
  const sql = 'SELECT v::VARCHAR AS v, typeof(v) AS type, _unfit FROM t ORDER BY _ordinal';
  expect(await query(lake, sql)).toEqual(
    Object.values(cases).map((v) =>
      v === UNFIT ? { v: null, type, _unfit: '["v"]' } : { v, type, _unfit: null }
    )
  );
});

it('lets an engine filter by the statistics of negative decimals and long text', async () => {
  const properties = { p: { type: 'number' }, s: { type: 'string' } };
  const long = 'é'.repeat(40);
  const lake = await add(memoryLake(), properties, ['{"p":-2.5,"s":"a"}', `{"p":3,"s":"${long}"}`]);
  const sql = `SELECT (SELECT count(*) FROM t WHERE p < 0) + (SELECT count(*) FROM t WHERE s = '${long}') AS n`;
  expect(await query(lake, sql)).toEqual([{ n: '2' }]);
});

it('takes sparse records of a wide contract', async () => {
  const properties = Object.fromEntries(range(1000).map((n) => [`p${n}`, { type: 'integer' }]));
  const records = range(3000).map((n) => `{"p${n % 1000}":${n}}`);
  const lake = await add(memoryLake(), properties, records);
  const sql = 'SELECT _ordinal::INT AS row, p7::INT AS p7 FROM t WHERE p7 IS NOT NULL ORDER BY 1';
  expect(await query(lake, sql)).toEqual([7, 1007, 2007].map((n) => ({ row: n, p7: n })));
}, 60_000);

it('keeps each cell in its row from one page to the next', async () => {
  const records = range(20_000).map((n) => (n % 3 ? `{"v":${n}}` : '{}'));
  const lake = await add(memoryLake(), { v: { type: 'integer' } }, records);
  const sql = 'SELECT count(*)::INT AS rows, count_if(v = _ordinal)::INT AS filled FROM t';
  expect(await query(lake, sql)).toEqual([{ rows: 20_000, filled: 13_333 }]);
}, 60_000);

it('keeps an id that begins with a byte order mark when its file is written again', async () => {
  const runtime = runtimeOn(memoryLake());
  for (const [id, n] of Object.entries({ '\ufeffa': 1, b: 0.5 })) {
    await land(runtime, id, JSON.stringify({ n }));
    await compact(runtime);
  }
  expect(await query(runtime.lake, 'SELECT hex(_id) AS id FROM t ORDER BY 1')).toEqual([
    { id: '62' },
    { id: 'EFBBBF61' },
  ]);
});

it('gives each property a name that every engine takes', async () => {
  const names = ['a b', 'a_b', 'Id', 'id', 'date', '_ID', '', 'größe', 'x"];--', '__proto__'];
  const properties = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
  const record = JSON.stringify(Object.fromEntries(names.map((name) => [name, name])));
  const lake = await add(memoryLake(), properties, [record, '[1]']);
  const sql = `SELECT [a_b_2, a_b, Id, id_2, date_2, _ID_2, _, größe, x_____, __proto__] AS cells FROM t ORDER BY _ordinal`;
  expect(await query(lake, sql)).toEqual([{ cells: names }, { cells: names.map(() => null) }]);
});

it('reads old and new files together after compatible changes', async () => {
  const settings = { query: { eventTime: '/at' } };
  const lake = memoryLake();
  const before = { n: { type: 'integer' }, s: { type: 'string' }, gone: { type: 'boolean' } };
  const after = {
    n: { type: 'number' },
    s: { type: ['string', 'null'] },
    added: { type: 'string' },
  };
  await add(lake, before, ['{"at":"2020-01-01","n":1,"s":"a","gone":true}'], settings);
  await add(lake, after, ['{"at":"2020-01-02","n":1.5,"s":null,"added":"b"}'], settings);
  const sql = 'SELECT n::DOUBLE AS n, s, gone, added FROM t ORDER BY date';
  expect(await query(lake, sql)).toEqual([
    { n: 1, s: 'a', gone: true, added: null },
    { n: 1.5, s: null, gone: null, added: 'b' },
  ]);
});

it('dates a row by event time in UTC, or else by time received', async () => {
  const times = {
    '"2020-01-01T23:30:00-02:00"': '2020-01-02',
    '"2020-01-03 10:00:00"': '2020-01-03',
    '"2020-01-04T00:00:00.123456789Z"': '2020-01-04',
    '1600000000.5': '2020-09-13',
    '1600000000000': '2020-09-13',
    '1e30': null,
    '"soon"': null,
    '{}': null,
  };
  const records = Object.keys(times).map((time) => `{"a":{"t":${time}}}`);
  const lake = await add(memoryLake(), {}, [...records, '1'], { query: { eventTime: '/a/t' } });
  const rows = await query(
    lake,
    'SELECT nullif(date, _received::DATE) AS d FROM t ORDER BY _ordinal'
  );
  expect(rows.map(({ d }) => d)).toEqual([...Object.values(times), null]);
});

it('gives the floats of Avro and Protobuf a double column', () => {
  const avro = '{"type":"record","name":"R","fields":[{"name":"x","type":"float"}]}';
  const proto = 'syntax = "proto3"; message R { double x = 1; }';
  const schemas = [
    avroToJsonSchema({ type: 'AVRO', text: avro, references: [] }),
    protobufToJsonSchema({ type: 'PROTOBUF', text: proto, references: [] }),
  ];
  for (const schema of schemas) {
    const { fields } = evolve({ fields: [] }, [], { declared: declaredBy(schema) }).schema;
    expect(fields).toMatchObject([{ type: { kind: 'double' } }]);
  }
});

it('takes a batch of several steps once, though its file is sent twice', async () => {
  const runtime = runtimeOn(memoryLake());
  const file = `n,v\n${range(70_000)
    .map((n) => `${n},x\n`)
    .join('')}`;
  await run(runtime, 'a.csv', file);
  await run(runtime, 'b.csv', file);
  await compact(runtime);
  expect((await rowsInZone(runtime.lake)).join()).toBe((await rowsInRaw(runtime.lake)).join());
});
