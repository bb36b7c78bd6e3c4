import { describe, expect, test } from 'vitest';
import { register } from '../../src/contracts/registry/registration.ts';
import { keyReader } from '../../src/pipeline/key.ts';
import { Seal } from '../../src/pipeline/redaction/index.ts';
import {
  deliver,
  finish,
  logOf,
  outputOf,
  rejectedOf,
  run,
  runtimeOn,
  step,
} from '../support/batches.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';

async function batchOf(settings: object, name: string, content: string, contract?: object) {
  const { lake } = await freshLake();
  const runtime = runtimeOn(lake, { maxRejected: '100%', ...settings });
  const text = JSON.stringify(contract);
  if (contract) await register(runtime.registry, 'vendor.orders-value', { type: 'JSON', text });
  const batch = await run(runtime, name, content);
  const lines = (await outputOf(lake, batch)).split('\n').slice(0, -1);
  return { ...batch, lines, rejected: await rejectedOf(lake, batch.id) };
}

const mapping = {
  others: 'drop',
  fields: {
    sku: { from: 'Artikel Nr', trim: true },
    qty: { from: 'Menge', type: 'integer', default: 0 },
    größe: { from: 'Größe', type: 'number' },
    day: { from: 'Datum', type: 'date' },
    rate: { type: 'number', default: '0.1000000000000000055' },
  },
};
const header = ['Artikel Nr', 'Menge', 'Größe', 'Datum', 'Intern'];
const rows = [
  [' 00420\u00a0', '9007199254740993', '1.234,50', '31.01.2026', 'x'],
  ['B', '', '0,1', '', 'y'],
  ['C', 'many', '1', '', 'z'],
  ['  ', '1', '1', '', 'z'],
];
const asCsv = (names: string[]) => [names, ...rows].map((row) => row.join(';')).join('\n');
const asJson = JSON.stringify(
  rows.map((row) => Object.fromEntries(header.map((name, index) => [name, row[index]])))
);

test.each([
  ['a.csv', asCsv(header), [4, 5]],
  ['spelled.csv', asCsv(['ARTIKEL_NR', ' menge', 'größe', 'DATUM', 'Intern']), [4, 5]],
  ['a.json', asJson, [3, 4]],
])('%s is renamed, selected, trimmed, converted and defaulted', async (name, file, bad) => {
  const batch = await batchOf({ mapping, key: 'sku' }, name, file);
  expect(batch.lines).toEqual([
    '{"day":"2026-01-31","größe":1234.5,"qty":9007199254740993,"rate":0.1000000000000000055,"sku":"00420"}',
    '{"größe":0.1,"qty":0,"rate":0.1000000000000000055,"sku":"B"}',
  ]);
  expect(batch.rejected.map(({ line }) => line)).toEqual(bad);
  expect(batch.rejected[0].text).toContain('many');
  expect(batch.rejected[1].code).toBe('missing_key');
});

test('JSON values are picked by pointer and converted exactly, and the others are kept', async () => {
  const fields = {
    id: { from: '/order/id', type: 'string' },
    n: { type: 'integer' },
    ok: { type: 'boolean', default: false },
    b: 'a',
    a: 'b',
  };
  const batch = await batchOf(
    { mapping: { fields, trim: true } },
    'a.ndjson',
    '{"order":{"id":12345678901234567890},"n":1e3,"ok":1,"a":1.234,"b":[" "],"é":" ü "}\n{"n":1.5}\n[1]\n{"ok":null}'
  );
  expect(batch.lines).toEqual([
    '{"a":[" "],"b":1.234,"id":"12345678901234567890","n":1000,"ok":true,"order":{"id":12345678901234567890},"é":"ü"}',
    '{"ok":false}',
  ]);
  expect(batch.rejected).toMatchObject([
    { line: 2, code: 'unmappable_record', text: '{"n":1.5}' },
    { line: 3, code: 'unmappable_record' },
  ]);
});

test('a column that the mapping or the key needs must be there', async () => {
  for (const settings of [{ mapping: { fields: { sku: 'Artikel' } } }, { key: 'Artikel' }]) {
    const { error } = await batchOf(settings, 'a.csv', 'a,b\n1,2\n');
    expect(error).toMatchObject({
      code: 'invalid_mapping',
      message: expect.stringMatching(/no column "Artikel"/),
    });
  }
});

test('a key is the text of its fields', () => {
  const keyOf = (key: string | string[], json: string) => keyReader({ key })?.(Buffer.from(json));
  expect(keyOf('a/b', '{"a/b":9007199254740993}')).toBe('9007199254740993');
  expect(keyOf(['/a/b', 'c'], '{"a":{"b":"x\\""},"c":true}')).toBe('["x\\"","true"]');
  for (const json of ['{}', '{"a":null}', '{"a":""}', '{"a":[1]}', '7']) {
    expect(keyOf('a', json)).toBeUndefined();
  }
  expect(keyReader({})).toBeUndefined();
});

describe('the contract', () => {
  const contract = {
    properties: { qty: { type: 'integer', minimum: 1 }, ok: { type: 'boolean' } },
  };
  const settings = { mapping: { fields: { qty: 'Menge' } } };
  const file = 'Menge,OK\n3,yes\n0,no\n';

  test('types the mapped columns, and rejects what breaks it', async () => {
    const batch = await batchOf(settings, 'a.csv', file, contract);
    expect(batch).toMatchObject({ contract: '1', lines: ['{"ok":true,"qty":3}'] });
    expect(batch.rejected).toMatchObject([
      { line: 3, code: 'contract_violation', text: '0,no', violations: [{ pointer: '/qty' }] },
    ]);
  });

  test('only counts in observe mode', async () => {
    const observing = { ...settings, contract: { mode: 'observe' } };
    const batch = await batchOf(observing, 'a.csv', file, contract);
    expect(batch).toMatchObject({ observed: 1, rows: { accepted: 2, rejected: 0 } });
  });

  test('and the settings are those of the first step', async () => {
    const { lake } = await freshLake();
    const before = runtimeOn(lake, settings);
    const add = (schema: object) =>
      register(before.registry, 'vendor.orders-value', {
        type: 'JSON',
        text: JSON.stringify(schema),
      });
    await add(contract);
    const id = await deliver(before, 'a.csv', file);
    await step(before, id);
    await add({ properties: {} });
    const batch = await finish(runtimeOn(lake, { maxRejected: 0 }), id);
    expect(batch).toMatchObject({ state: 'done', contract: '1', rows: { rejected: 1 } });
  });
});

describe('a stream with sensitive fields', () => {
  const sensitive = { secret: 'PEPPER', drop: ['/email'] };
  const file = `id,email\n${'1,ada@example.com\n'.repeat(9000)}2,ada@example.com,x\n`;

  test('reads a sealed file, and keeps no value outside it', async () => {
    const { lake } = await freshLake();
    const runtime = runtimeOn(lake, { sensitive });
    const seal = new Seal(runtime, 'PEPPER');
    const id = await deliver(runtime, 'a.csv', seal.close(Buffer.from(file)), seal);
    await step(runtime, id);
    expect(JSON.stringify((await logOf(lake, id)).work)).toMatch(/"checkpoint":"[\w+/=]+"/);
    const batch = await finish(runtime, id);
    expect(await outputOf(lake, batch)).toBe('{"id":"1"}\n'.repeat(9000));
    expect(await rejectedOf(lake, id)).toMatchObject([{ line: 9002, code: 'csv_ragged_row' }]);
    for (const path of await pathsIn(lake)) expect(await textIn(lake, path)).not.toContain('ada@');
  });

  test('starts a running batch over when they change', async () => {
    const { lake } = await freshLake();
    const id = await deliver(runtimeOn(lake), 'a.csv', file);
    await step(runtimeOn(lake), id);
    const batch = await finish(runtimeOn(lake, { sensitive }), id);
    expect(await outputOf(lake, batch)).toBe('{"id":"1"}\n'.repeat(9000));
  });

  test('starts it over when the mapping changes, which says where else they are', async () => {
    const { lake } = await freshLake();
    const mapping = (fields: object) => runtimeOn(lake, { sensitive, mapping: { fields } });
    const before = mapping({ contact: 'firm' });
    const id = await deliver(before, 'a.ndjson', '{"contact":"ada@a","firm":"x"}\n');
    await step(before, id);
    const batch = await finish(mapping({ email: 'contact' }), id);
    expect(await outputOf(lake, batch)).toBe('{"firm":"x"}\n');
  });

  test('refuses a mapping that renames one out of their reach', async () => {
    const batch = await batchOf(
      { sensitive, mapping: { fields: { to: 'E-Mail' } } },
      'a.csv',
      file
    );
    expect(batch.error).toMatchObject({
      code: 'invalid_mapping',
      message: expect.stringMatching(/is sensitive/),
    });
  });

  const record = '{"email":"ada@a","user":{"email":"ada@b","id":1}}\n';
  test.each([
    [['/email', '/user/email'], { client: 'user' }, 'invalid_mapping'],
    [['/email', '/user/email'], { Mail: 'email' }, 'invalid_mapping'],
    [['/email', '/user/email'], { Email: 'email' }, '{"user":{"id":1}}'],
    [['/email', '/user/email'], { to: '/user/email' }, 'invalid_mapping'],
    [['/email', '/user'], { id: '/user/id' }, 'invalid_mapping'],
    [['/to'], { to: 'email', copy: 'email' }, 'invalid_mapping'],
    [['/email', '/to'], { to: '/user/email' }, '{"user":{"id":1}}'],
    [['/**/email'], { user: { type: 'string' } }, 'unmappable_record'],
    [['/**/email'], { client: 'user' }, '{"client":{"id":1}}'],
    [['/email', '/user/email', '/to/email'], { to: 'user' }, '{"to":{"id":1}}'],
    [['/email', '/user/email'], { id: '/user/id' }, '{"id":1,"user":{"id":1}}'],
  ])('dropping %j, the mapping %j of JSON gives %s', async (drop, fields, expected) => {
    const settings = { sensitive: { ...sensitive, drop }, mapping: { fields } };
    const { error, rejected, lines } = await batchOf(settings, 'a.ndjson', record);
    expect(error?.code ?? rejected[0]?.code ?? lines.join()).toBe(expected);
  });
});
