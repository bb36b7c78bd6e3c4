import { describe, expect, test } from 'vitest';
import { canonicalize } from '../../../src/canonical/index.ts';
import { declaredBy } from '../../../src/consumers/tables/columns/contract.ts';
import { evolve } from '../../../src/consumers/tables/columns/evolve.ts';
import { files } from '../../../src/contracts/registry/log/files.ts';
import { restore, snapshotOf } from '../../../src/contracts/registry/log/snapshot.ts';
import { register, testCompatibility } from '../../../src/contracts/registry/registration.ts';
import { Registry } from '../../../src/contracts/registry/registry.ts';
import { setMode } from '../../../src/contracts/registry/settings.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { selfContained } from '../../../src/contracts/validation/schema/flatten.ts';
import { Screen } from '../../../src/contracts/validation/screen/screen.ts';
import { columnTypesOf } from '../../../src/formats/csv/cells/schema-types.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import { registerInDialect1 } from '../../support/registry.ts';
import { compare } from '../json-schema/support.ts';
import { engineOf, schemaOf } from './support.ts';

const $schema = 'http://json-schema.org/draft-07/schema#';
const definitions = { any: {}, text: { type: 'string' }, whole: { type: 'integer' } };
const to = (name: string) => ({ $ref: `#/definitions/${name}` });

/** By dialect. The screen must agree with the engine. */
const verdicts = (schema: object, value: unknown) =>
  ([1, 2] as const).map((dialect) => {
    const text = { ...schemaOf({ ...schema, definitions }), dialect };
    const json = canonicalize(JSON.stringify(value));
    const isValid = engineOf(text).document(json).length === 0;
    expect(new Screen(text).passes(json)).toBe(isValid);
    return isValid;
  });

test.each([
  { type: 'string' },
  { type: ['string', 'boolean'], minLength: 1 },
  { type: 'string', enum: ['a'] },
  { const: 'a' },
  to('text'),
  { $schema, ...to('text') },
  { allOf: [to('text')] },
  { oneOf: [to('text'), { type: 'array' }] },
])('nullable adds null, and nothing else, to %j', (schema) => {
  const nullable = { ...schema, nullable: true };
  expect(verdicts(nullable, null)).toEqual([false, true]);
  expect(verdicts(nullable, 'a')).toEqual([true, true]);
  expect(verdicts(nullable, 1)).toEqual([false, false]);
  expect(verdicts({ ...schema, nullable: false }, null)).toEqual([false, false]);
});

test.each([
  [{ minimum: 1 }, 0],
  [{ minimum: 1, exclusiveMinimum: true }, 1],
  [{ type: 'string' }, 0],
  [{ format: 'date' }, 'soon'],
  [{ required: ['a'] }, {}],
  [{ properties: { a: to('text') } }, { a: 1 }],
  [{ not: to('whole') }, 1],
])('%j beside a reference holds unless a draft is declared that ignores it', (keywords, bad) => {
  expect(verdicts({ ...to('any'), ...keywords }, bad)).toEqual([true, false]);
  const $schema = `http://json-schema.org/draft-0${'exclusiveMinimum' in keywords ? 4 : 7}/schema#`;
  expect(verdicts({ $schema, ...to('any'), ...keywords }, bad)).toEqual([true, true]);
});

test('CSV cells and Parquet columns are typed by the same reading', () => {
  const properties = {
    n: { ...to('whole'), nullable: true },
    day: { ...to('text'), format: 'date', nullable: true },
  };
  const [old, current] = ([1, 2] as const).map((dialect) =>
    selfContained({ ...schemaOf({ properties, definitions }), dialect })
  );
  expect(Object.fromEntries(columnTypesOf(current))).toEqual({
    n: { types: ['integer'], empty: 'null' },
    day: { types: ['date'], empty: 'null' },
  });
  expect(columnTypesOf(old).get('n')?.empty).toBe('omit');
  const typesUnder = (schema) =>
    evolve({ fields: [] }, [], { declared: declaredBy(schema) }).schema.fields.map(
      ({ type }) => type.kind
    );
  expect(typesUnder(current)).toEqual(['long', 'date']);
  expect(typesUnder(old)).toEqual(['long', 'string']);
});

test('so is compatibility judged', async () => {
  const nullable = { type: 'string', nullable: true };
  expect(await compare(nullable, { type: 'string' })).toMatchObject([{ witness: 'null' }]);
  expect(await compare({ type: ['string', 'null'] }, nullable)).toEqual([]);
  const whole = { ...to('whole'), definitions };
  expect(await compare(whole, { ...whole, minimum: 1 })).toMatchObject([
    { rule: 'limit_tightened' },
  ]);
});

describe('the registry', () => {
  const nullable = { type: 'string', nullable: true };
  const json = (schema: object) => ({ type: 'JSON', text: JSON.stringify(schema) }) as const;
  const open = (lake = memoryLake()) => ({ lake, registry: new Registry(lake, compileInProcess) });
  const takesNull = async (registry: Registry, subject: string) =>
    engineOf(await registry.version(subject, 'latest')).document(canonicalize('null')).length === 0;

  test('finds a registered text again as it was, and reads it anew under another subject', async () => {
    const { lake, registry } = open();
    const id = await registerInDialect1(lake, 'old', nullable);
    expect(await register(registry, 'old', json(nullable))).toMatchObject({
      version: 1,
      schema: { id },
    });
    expect((await register(registry, 'new', json(nullable))).schema.id).toBe(id + 1);
    expect((await register(registry, 'newer', json(nullable))).schema.id).toBe(id + 1);
    const cold = open(lake).registry;
    expect([await takesNull(cold, 'old'), await takesNull(cold, 'new')]).toEqual([false, true]);
  });

  test('refuses a misspelling only in a new version', async () => {
    const { lake, registry } = open();
    const typo = { requried: ['a'] };
    await registerInDialect1(lake, 'old', typo);
    expect(await register(registry, 'old', json(typo))).toMatchObject({ version: 1 });
    expect(await testCompatibility(registry, 'old', json(typo), 'latest')).toEqual([]);
    const refusal = { code: 'invalid_schema', message: expect.stringContaining('Did you mean') };
    await expect(register(registry, 'new', json(typo))).rejects.toMatchObject(refusal);
    await expect(testCompatibility(registry, 'new', json(typo))).rejects.toMatchObject(refusal);
    await setMode(registry, { subject: 'moved', by: 'test' }, 'IMPORT');
    expect(
      await register(registry, 'moved', json({ format: 'datetime' }), { id: 9 })
    ).toMatchObject({ version: 1 });
  });

  test('writes format 2 from the first schema that a reader of format 1 would misread', async () => {
    const { lake, registry } = open();
    const formatAt = async (path: string) =>
      JSON.parse(String(Buffer.from((await lake.read(path)).bytes))).format;
    await register(registry, 'a', json({ type: 'string', nullable: false }));
    expect([await formatAt(files.entryPath(1)), await formatAt(files.recentPath)]).toEqual([1, 1]);
    await register(registry, 'b', json(nullable));
    await register(registry, 'c', json({ type: 'null' }));
    const paths = [files.entryPath(2), files.entryPath(3), files.recentPath];
    expect(await Promise.all(paths.map(formatAt))).toEqual([2, 1, 2]);
    expect(snapshotOf(restore(snapshotOf(await registry.log.latest()))).format).toBe(2);
  });
});

test("a schema with Snowplow's $schema registers, and is draft 4", async () => {
  const iglu = schemaOf({
    $schema:
      'http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#',
    self: { vendor: 'com.example', name: 'tap', format: 'jsonschema', version: '1-0-0' },
    properties: { n: { type: 'integer', minimum: 1, exclusiveMinimum: true } },
  });
  const registry = new Registry(memoryLake(), compileInProcess);
  expect(
    await register(registry, 'taps', { ...iglu, references: [] }, { by: 'test' })
  ).toMatchObject({ version: 1 });
  const validator = await compileInProcess(iglu);
  const faultsOf = async (n: number) =>
    (await validator.checkDocument(canonicalize(`{"n":${n}}`))).length;
  expect([await faultsOf(1), await faultsOf(2)]).toEqual([1, 0]);
});
