import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { Type } from '@sinclair/typebox';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { readSchemaFile } from '../../../src/apps/cli/project/schema-files.ts';
import { canonicalize } from '../../../src/canonical/index.ts';
import { compileSchema, evaluate } from '../../../src/contracts/validation/compiler/compile.ts';
import { Engine } from '../../../src/contracts/validation/runtime/engine.ts';
import { selfContained } from '../../../src/contracts/validation/schema/flatten.ts';
import { corpusFiles, corpusPath, hasCorpus } from '../../support/corpus.ts';
import { bytesOf, compile, isValid } from './support.ts';

const fixture = (name: string) =>
  readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');

/** Each change to a valid value must fail, at the property that it changes. */
async function expectWorks(schema: unknown, good: object, changes: object) {
  const validator = await compile(schema);
  const check = (value: object) => validator.checkDocument(bytesOf(JSON.stringify(value)));
  expect(await check(good)).toEqual([]);
  for (const [name, value] of Object.entries(changes)) {
    const [first] = await check({ ...good, [name]: value });
    expect(first?.pointer.split('/')[1], name).toBe(name);
  }
}

describe('schemas as tools write them', () => {
  const tree = z.object({
    get children() {
      return z.array(tree);
    },
  });
  const zodCases = {
    email: [z.email(), 'a.b+c@example.co', 'a..b@example.co'],
    uuid: [z.uuid(), '123e4567-e89b-42d3-a456-426614174000', '123e4567'],
    at: [z.iso.datetime({ offset: true }), '2024-02-29T05:06:07+01:00', '2025-02-29T05:06:07Z'],
    time: [z.iso.time(), '05:06:07', '25:06:07'],
    local: [z.iso.datetime({ local: true }), '2025-03-04T05:06:07', '2025-03-04'],
    lasts: [z.iso.duration(), 'PT1.5S', 'PT'],
    url: [z.url(), 'https://example.com/a?b#c', 'example'],
    host: [z.hostname(), 'example.com', '-a'],
    ip: [z.ipv6(), '::1', '1'],
    emoji: [z.emoji(), '🚀', 'a'],
    data: [z.base64(), 'YQ==', 'YQ='],
    code: [z.string().startsWith('a.').endsWith('-z'), 'a.-z', 'ab-z'],
    price: [z.number().positive().multipleOf(0.01), 4.35, 0],
    count: [z.int().nullable(), null, 1.5],
    pair: [z.tuple([z.string(), z.number()]), ['a', 1], [1, 'a']],
    map: [z.record(z.string(), z.boolean()), { a: true }, { a: 1 }],
    tree: [tree, { children: [{ children: [] }] }, { children: [{}] }],
    pet: [
      z.discriminatedUnion('is', [z.object({ is: z.literal(1) }), z.object({ is: z.literal(2) })]),
      { is: 2 },
      { is: 3 },
    ],
  } as const;
  const column = (index: 0 | 1 | 2) =>
    Object.fromEntries(Object.entries(zodCases).map(([name, row]) => [name, row[index]]));

  test.each(['draft-2020-12', 'draft-7', 'draft-4'] as const)('Zod, for %s', async (target) => {
    const schema = z.toJSONSchema(z.object(column(0) as z.ZodRawShape), { target });
    await expectWorks(schema, column(1), column(2));
  });

  test('TypeBox', async () => {
    const node = Type.Recursive((self) => Type.Object({ nodes: Type.Array(self) }), {
      $id: 'Node',
    });
    const module = Type.Module({ A: Type.Object({ b: Type.Ref('B') }), B: Type.Integer() });
    const schema = Type.Object({
      left: node,
      right: node,
      imported: module.Import('A'),
      pair: Type.Tuple([Type.String(), Type.Null()]),
      map: Type.Record(Type.Number(), Type.Boolean()),
      both: Type.Intersect([Type.Object({ a: Type.Any() }), Type.Object({ b: Type.Any() })], {
        unevaluatedProperties: false,
      }),
    });
    const [left, right] = [{ nodes: [] }, { nodes: [{ nodes: [] }] }];
    await expectWorks(
      schema,
      {
        left,
        right,
        imported: { b: 1 },
        pair: ['a', null],
        map: { 1: true },
        both: { a: 1, b: 1 },
      },
      {
        right: { nodes: [{}] },
        imported: { b: '1' },
        pair: ['a', null, 1],
        map: { 1: 1 },
        both: { a: 1, b: 1, c: 1 },
      }
    );
  });

  test('Pydantic', async () => {
    const good = JSON.parse(fixture('pydantic-order.json'));
    await expectWorks(fixture('pydantic-order.schema.json'), good, {
      placed: '2025-03-04T05:06:07',
      total: '+.',
      pet: { kind: 'dog', lives: 9 },
      point: [1, 'a'],
      tags: ['a', 'a'],
      parent: {},
      status: 'lost',
    });
  });

  test('by hand, in the manner of SchemaStore', async () => {
    const schema = {
      $schema: 'https://json-schema.org/draft-07/schema#',
      $id: 'https://json.schemastore.org/tool.json',
      id: 'left over',
      'x-owner': 'data',
      markdownDescription: 'A tool',
      required: [],
      definitions: { 'Map<string,100%>': { type: 'object' } },
      properties: {
        env: { $ref: '#/definitions/Map<string,100%>', type: 'string' },
        base: { $ref: 'base.json#/definitions/name' },
        $ref: { type: 'string', nullable: true, enum: ['a', 'a'], format: 'color-hex' },
      },
    };
    const base = { definitions: { name: { pattern: '^[\\w\\-\\@]+$' } } };
    const validator = await compile(schema, { 'https://json.schemastore.org/base.json': base });
    expect(await validator.checkDocument(bytesOf('{"$ref":"a","base":"@a","env":{}}'))).toEqual([]);
    expect(await validator.checkDocument(bytesOf('{"$ref":"b","base":"!","env":""}'))).toHaveLength(
      3
    );
  });

  test.skipIf(!hasCorpus)("GitHub's, on every example webhook", async () => {
    const [texts, sources] = [new Map(), new Map()];
    const engines = new Map<string, Engine>();
    const complaints = new Set<string>();
    const payloads = corpusFiles('webhooks');
    for (const path of payloads) {
      const payload = readFileSync(path, 'utf8');
      const name = `${basename(dirname(path))}/${JSON.parse(payload).action ?? 'event'}`;
      const file = corpusPath(
        'webhook-schemas',
        `${name.replace(/(dispatch)\/.*/, '$1/event')}.schema.json`
      );
      const engine =
        engines.get(name) ??
        new Engine(evaluate(compileSchema(await readSchemaFile(file, texts), sources)));
      engines.set(name, engine);
      for (const { pointer, message } of engine.document(canonicalize(payload))) {
        complaints.add(`${name} ${pointer} ${message}`);
      }
      expect(engine.document(canonicalize(payload.replace('{', '{"extra":1,')))).toContainEqual(
        expect.objectContaining({ pointer: '/extra' })
      );
    }
    expect(payloads.length).toBeGreaterThan(50);
    // One example really does hold local times.
    const expected = /^check_run\/rerequested .*app\/(created|updated)_at .* time zone missing/;
    expect([...complaints].filter((complaint) => !expected.test(complaint))).toEqual([]);
  });
});

describe('a schema that cannot be judged rightly', () => {
  test.each([
    ['{"type":', 'is not JSON'],
    [{ properties: { a: { type: 'text' } } }, '/properties/a/type must be one of'],
    [{ properties: { a: { required: true } } }, '/properties/a/required must be array'],
    [{ multipleOf: 0 }, '/multipleOf must be more than 0'],
    [{ $schema: 'http://json-schema.org/draft-03/schema#' }, 'not draft 4'],
    [{ $ref: 'https://example.com/a.json' }, 'nothing is fetched'],
    [{ $ref: '#/definitions/constructor', definitions: {} }, 'points at no schema'],
    [{ $ref: '#/x/a', x: { a: { minimum: '1' } } }, '/minimum must be number'],
    [{ anyOf: [{ type: 'null' }, { $ref: '#' }] }, 'leads back to itself'],
    [{ allOf: [{ $id: 'a' }, { $id: 'a', type: 'null' }, { $ref: 'a' }] }, 'ambiguous'],
    [`${'{"not":'.repeat(300)}{}${'}'.repeat(300)}`, 'nests deeper'],
    [{ anyOf: [] }, '/anyOf must have at least 1'],
  ])('%j is refused', async (schema, reason) => {
    await expect(compile(schema)).rejects.toMatchObject({
      code: 'invalid_schema',
      message: expect.stringContaining(reason),
    });
  });
});

test("a schema's text cannot become code", async () => {
  const text = '"\'`\\\u2028*/); throw 1; //';
  const schema = { $id: text, required: [text], properties: { [text]: { const: text } } };
  expect(await isValid(schema, { [text]: text })).toBe(true);
  expect(await isValid(schema, { [text]: 1 })).toBe(false);
});

test('const tells branches apart in a schema that declares draft 4', async () => {
  const $schema = 'http://json-schema.org/draft-04/schema#';
  const schema = { $schema, oneOf: [{ const: 1 }, { const: 2 }] };
  expect([await isValid(schema, 1), await isValid(schema, 3)]).toEqual([true, false]);
});

test('a self-contained schema resolves its references inside itself', () => {
  const text = '{"properties":{"qty":{"$ref":"common.json#/definitions/n"}}}';
  const references = [{ name: 'common.json', text: '{"definitions":{"n":{"type":"integer"}}}' }];
  expect(selfContained({ type: 'JSON', text, references })).toMatchObject({
    $ref: '#/$defs/0',
    $defs: { 0: { properties: { qty: { $ref: '#/$defs/1' } } }, 1: { type: 'integer' } },
  });
});
