import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { canonicalizeRecord } from '../../../src/canonical/index.ts';
import { declaredBy } from '../../../src/consumers/tables/columns/contract.ts';
import { fromDelta, toDelta } from '../../../src/consumers/tables/columns/delta-schema.ts';
import { evolve } from '../../../src/consumers/tables/columns/evolve.ts';
import { writeParquet } from '../../../src/consumers/tables/parquet/write.ts';
import { loadRegistered } from '../../../src/contracts/loading.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { corpusFiles, hasCorpus } from '../../support/corpus.ts';
import { rowsOf, select } from '../parquet/support.ts';

const EMPTY = { fields: [] };
const lineOf = (json: string) =>
  Buffer.from(canonicalizeRecord(Buffer.from(json)))
    .toString()
    .trimEnd();
const rows = (...records: (string | object)[]) =>
  rowsOf(records.map((each) => lineOf(typeof each === 'string' ? each : JSON.stringify(each))));
const range = (count: number) => Array.from({ length: count }, (_, n) => n);

function typeText(type): string {
  if (type.kind === 'struct') return `{${shown(type)}}`;
  if (type.kind === 'list') return `[${typeText(type.element)}]`;
  if (type.kind === 'map') return `map<${typeText(type.value)}>`;
  return type.isUndecided ? '?' : type.kind;
}
const shown = ({ fields }) => fields.map(({ name, type }) => `${name}:${typeText(type)}`).join(' ');

/** The schema after each commit in turn. A rewrite is marked with `!`. */
function history(commits: (string | object)[][], hints = {}, schema = EMPTY) {
  return commits.map((records) => {
    const next = evolve(schema, rows(...records), hints);
    schema = next.schema;
    expect(fromDelta(toDelta(schema))).toEqual(schema);
    expect(evolve(schema, rows(...records), hints).schema).toBe(schema);
    return (next.needsRewrite ? '! ' : '') + shown(schema);
  });
}

describe('from the data', () => {
  test.each([
    [
      ['{"a":1,"b":1.5,"c":1e-30,"d":true,"e":"x"}'],
      'a:long b:decimal c:double d:boolean e:string',
    ],
    [['{"a":9223372036854775807,"b":9223372036854775808,"c":1e21}'], 'a:long b:decimal c:double'],
    [
      ['{"a":"2026-03-14T10:00:00.1234567Z","b":"2026-03-14","c":"10:00"}'],
      'a:timestamp b:string c:string',
    ],
    [['{"a":{"b":[{"c":1},{"d":[true]}]}}'], 'a:{b:[{c:long d:[boolean]}]}'],
    [['{"a":null,"b":[],"c":{},"d":{"e":null}}'], 'b:[?] c:map<?> d:map<?>'],
    [['{"a":"n/a"}', '{"a":1}', '{"a":2}'], 'a:long'],
    [['{"a":"n/a"}', '{"a":"2026-03-14 10:00"}'], 'a:timestamp'],
    [['{"a":[1,"x"],"b":["x","2026-03-14 10:00"]}'], 'a:[json] b:[string]'],
    [['1', '[{"a":1}]', '"x"'], ''],
    [['{"2025":1,"2026":2}'], '2025:long 2026:long'],
    [
      ['{"a":{"17":{"n":1}},"b":{"ada@example.com":1},"c":{"2026-03-14":"x"}}'],
      'a:map<{n:long}> b:map<long> c:map<string>',
    ],
    [
      ['{"Name":1,"name":2,"a b":3,"a_b":4,"date":5,"_ID":6,"":7}'],
      '_:long Name:long _ID_2:long a_b_2:long a_b:long date_2:long name_2:long',
    ],
  ])('%j gives %s', (records, expected) => {
    expect(history([records])).toEqual([expected]);
  });

  test('a new field needs no rewrite, at any depth, and names and order stay', () => {
    expect(history([[{ z: 1, s: [{ y: 1 }] }], [{ Z: 1, a: 1, s: [{ b: 1 }] }]])).toEqual([
      's:[{y:long}] z:long',
      's:[{y:long b:long}] z:long Z_2:long a:long',
    ]);
  });

  test('numbers widen and never narrow, and another kind changes nothing', () => {
    const values = ['1', '"n/a"', '1e400', '2.5', '{"b":1}', '0.0033333333333333335', '1'];
    expect(history(values.map((value) => [`{"a":${value}}`]))).toEqual([
      ...Array(3).fill('a:long'),
      '! a:decimal',
      'a:decimal',
      '! a:double',
      'a:double',
    ]);
  });

  test('the first value decides the type of what was only empty', () => {
    expect(history([[{ a: [], b: {} }], [{ a: [1] }], [{ b: { c: 'x' } }]])).toEqual([
      'a:[?] b:map<?>',
      '! a:[long] b:map<?>',
      '! a:[long] b:{c:string}',
    ]);
  });

  test('an object that keeps gaining members becomes a map', () => {
    const tags = (from: number) => range(150).map((n) => ({ tags: { [`tag${from + n}`]: n / 2 } }));
    expect(history([tags(0), tags(150), tags(300)]).slice(1)).toEqual([
      '! tags:map<decimal>',
      'tags:map<decimal>',
    ]);
  });

  test('an object of like objects becomes a map before it takes all the columns', () => {
    const user = Object.fromEntries(range(60).map((n) => [`f${n}`, n]));
    const users = (from: number, count: number) => ({
      users: Object.fromEntries(range(count).map((n) => [`user${from + n}`, user])),
    });
    const commits = [[users(0, 10)], [users(10, 10)], [{ total: 1 }]];
    const [first, second, third] = history(commits);
    expect(first).toMatch(/^users:\{user0:/);
    expect(second).toMatch(/^! users:map<\{f0:long [^{]+\}>$/);
    expect(third).toMatch(/> total:long$/);
    expect(history([[{ ...users(0, 190), z: 1 }]])[0]).toMatch(/^users:map<.+> z:long$/);
  });

  test('a few like objects stay a struct when other fields take all the columns', () => {
    const links = Object.fromEntries(range(8).map((n) => [`to${n}`, { href: 'x' }]));
    const wide = Object.fromEntries(range(1000).map((n) => [`c${n}`, n]));
    expect(history([[{ links }], [wide]])[1]).toMatch(/^links:\{to0:\{href:string\} /);
  });

  test('a rebuild gives each key the name that it had', () => {
    const twins = (record: object) => rows({ ...record, s: [record] });
    const first = evolve(EMPTY, twins({ name: 1 }), {}).schema;
    const former = evolve(first, twins({ Name: 'x' }), {}).schema;
    const { schema } = evolve(EMPTY, twins({ Name: 'x', name: 1, NAME: true }), { former });
    expect(shown(schema)).toBe(
      'NAME_3:boolean Name_2:string name:long s:[{NAME_3:boolean Name_2:string name:long}]'
    );
  });

  test('columns end at a thousand, the least deep first, and at twelve levels', () => {
    const wide = (count: number) => Object.fromEntries(range(count).map((n) => [`c${n}`, n]));
    const { schema } = evolve(EMPTY, rows({ a: wide(100), ...wide(950) }), {});
    expect([schema.fields.length, schema.fields[0].type.fields.length]).toEqual([951, 49]);
    expect(evolve(schema, rows({ more: 1 }), {}).schema).toBe(schema);
    expect(history([[`${'{"a":'.repeat(90)}1${'}'.repeat(90)}`]])).toEqual([
      `${'a:{'.repeat(11)}a:json${'}'.repeat(11)}`,
    ]);
  });

  test('a flat table has a column for each leaf, and JSON for lists and maps', () => {
    const first = { a: { b: { c: 1 }, d: [1] }, a_d: 1, e: {}, m: { 1: 2 } };
    expect(history([[first], [{ a: { f: true } }], [{ e: { g: 1 } }]], { isFlat: true })).toEqual([
      'a_b_c:long a_d_2:json a_d:long e:? m:json',
      'a_b_c:long a_d_2:json a_d:long e:? m:json a_f:boolean',
      '! a_b_c:long a_d_2:json a_d:long m:json a_f:boolean e_g:long',
    ]);
    const nested = evolve(EMPTY, rows({ a: { b: 1 } }), {}).schema;
    expect(history([[{ a: { b: 1 } }]], { isFlat: true }, nested)).toEqual(['! a_b:long']);
  });
});

describe('from a contract', () => {
  const hintsFor = (properties: object, more = {}) => ({
    declared: declaredBy({ type: 'object', properties, ...more }),
  });

  test.each([
    [{ type: ['integer', 'null'] }, 'long'],
    [{ type: 'integer', format: 'uint64' }, 'decimal'],
    [{ type: 'number' }, 'decimal'],
    [{ anyOf: [{ type: 'null' }, { type: 'number', format: 'double' }] }, 'double'],
    [{ type: 'string', format: 'date' }, 'date'],
    [{ type: 'string', format: 'date-time' }, 'timestamp'],
    [{ enum: ['a', 'b'] }, 'string'],
    [{ type: ['string', 'integer'] }, 'json'],
    [{ type: ['object', 'array'] }, 'json'],
    [
      { type: 'array', items: { type: 'object', properties: { b: { type: 'boolean' } } } },
      '[{b:boolean}]',
    ],
    [{ type: 'object', additionalProperties: { type: 'integer' } }, 'map<long>'],
  ])('%j is %s before any record', (a, expected) => {
    expect(history([[]], hintsFor({ a }))).toEqual([`a:${expected}`]);
  });

  test('what it leaves open comes from the data, and its numbers still widen', () => {
    const hints = hintsFor({ any: {}, at: { type: 'string' }, n: { type: 'number' } });
    const record = '{"any":1,"at":"2026-03-14T10:00:00Z","more":true,"n":0.0033333333333333335}';
    expect(history([[], [record]], hints)).toEqual([
      'at:string n:decimal',
      '! at:string n:double any:long more:boolean',
    ]);
  });

  test('it retypes a column by a rewrite, and narrows no number', () => {
    const { schema } = evolve(EMPTY, rows({ day: '2026-03-14', n: 1.5 }), {});
    expect(history([[]], hintsFor({ n: { type: 'integer' } }), schema)).toEqual([
      'day:string n:decimal',
    ]);
    const day = { type: 'string', format: 'date' };
    expect(history([[]], hintsFor({ day }), schema)).toEqual(['! day:date n:decimal']);
  });

  test('members with no `type` above them have their types from the first commit', () => {
    const hints = hintsFor({ a: { properties: { n: { type: 'number' } } } });
    expect(history([[{ a: { n: 1 } }], []], hints)).toEqual(Array(2).fill('a:{n:decimal}'));
  });

  test('in a flat table, an open object that has become a map stays one', () => {
    const hints = { ...hintsFor({ m: { type: 'object' } }), isFlat: true };
    expect(history([[{ m: { 1: 2 } }], [], [{ m: { a: 1 } }]], hints)).toEqual(
      Array(3).fill('m:json')
    );
  });

  test('a type that contains itself gets the levels that the data has', () => {
    const node = {
      type: 'object',
      properties: { n: { type: 'number' }, next: { $ref: '#/$defs/node' } },
    };
    const hints = hintsFor({ head: { $ref: '#/$defs/node' } }, { $defs: { node } });
    expect(history([[{ head: { next: { n: 1 } } }]], hints)).toEqual([
      'head:{n:decimal next:{n:decimal}}',
    ]);
  });

  test.each([
    ['AVRO', '{"type":"record","name":"r","fields":[{"name":"x","type":"double"}]}', 'x:double'],
    [
      'PROTOBUF',
      'syntax = "proto3"; message M { double x = 1; uint64 y = 2; }',
      'x:double y:decimal',
    ],
    [
      'JSON',
      '{"properties":{"x":{"type":"number","format":"double"},"y":{"type":"integer","format":"uint64"}}}',
      'x:double y:decimal',
    ],
  ])(
    'a registered %s schema keeps its doubles and its unsigned integers',
    async (type, text, expected) => {
      const { schema } = await loadRegistered({ type, text, references: [] }, compileInProcess);
      expect(history([[]], { declared: declaredBy(schema) })).toEqual([expected]);
    }
  );
});

test('another program may comment on a column, but not add or retype one', () => {
  const { schema } = evolve(EMPTY, rows({ a: 1 }), {});
  const edited = (edit) => {
    const delta = JSON.parse(toDelta(schema));
    edit(delta.fields);
    return () => fromDelta(JSON.stringify(delta));
  };
  expect(edited((fields) => Object.assign(fields.at(-1).metadata, { comment: 'x' }))()).toEqual(
    schema
  );
  expect(
    edited((fields) => fields.push({ name: 'b', type: 'long', nullable: true, metadata: {} }))
  ).toThrow('column b');
  expect(edited((fields) => Object.assign(fields.at(-1), { type: 'integer' }))).toThrow('column a');
  expect(edited((fields) => fields.shift())).toThrow('column date');
});

test('however records of one shape arrive, none is unfit, and the schema settles', () => {
  const number = fc
    .oneof(fc.integer(), fc.bigInt(), fc.double({ noNaN: true, noDefaultInfinity: true }))
    .map(String);
  const orNull = (value) => fc.oneof(fc.constant('null'), value);
  const objectOf = (members) =>
    fc
      .record(members, { requiredKeys: [] })
      .map((own) => `{${Object.entries(own).map(([key, value]) => `"${key}":${value}`)}}`);
  const listOf = (value) =>
    fc.array(orNull(value), { maxLength: 3 }).map((values) => `[${values}]`);
  const inner = objectOf({ n: orNull(number), N: fc.constant('"x"'), l: listOf(number) });
  const record = objectOf({
    n: orNull(number),
    o: orNull(inner),
    l: listOf(inner),
    ll: listOf(listOf(number)),
  });
  const commits = fc.array(fc.array(record, { minLength: 1, maxLength: 4 }), { maxLength: 5 });
  fc.assert(
    fc.property(commits, fc.boolean(), (all, isFlat) => {
      let schema = EMPTY;
      for (const records of all)
        schema = evolve(fromDelta(toDelta(schema)), rows(...records), { isFlat }).schema;
      const every = rows(...all.flat());
      if (every.length === 0) return;
      expect(evolve(schema, every, { isFlat }).schema).toBe(schema);
      expect(writeParquet(every, schema, {}).unfit).toEqual({});
    }),
    { seed: 15, numRuns: 300 }
  );
});

test.skipIf(!hasCorpus)(
  "every type of the corpus's webhooks becomes a table that counts its senders",
  async () => {
    const byType = new Map<string, string[]>();
    for (const file of corpusFiles('webhooks')) {
      const type = basename(dirname(file));
      byType.set(type, [...(byType.get(type) ?? []), readFileSync(file, 'utf8')]);
    }
    expect(byType.size).toBeGreaterThan(40);
    for (const [type, texts] of byType) {
      // One at a time, as webhooks arrive.
      const schema = texts.reduce((last, text) => evolve(last, rows(text), {}).schema, EMPTY);
      const logins = texts.flatMap((text) => JSON.parse(text).sender?.login ?? []);
      expect(schema.fields.length, type).toBeGreaterThan(0);
      if (logins.length === 0) continue;
      const { bytes } = writeParquet(rows(...texts), schema, {});
      const sql = 'SELECT sender.login, count(*)::INT FROM t WHERE sender.login NOTNULL GROUP BY 1';
      const counts = logins.map((login) => [login, logins.filter((each) => each === login).length]);
      expect(Object.fromEntries(await select(bytes, sql)), type).toEqual(
        Object.fromEntries(counts)
      );
    }
  }
);
