import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { readSchemaFile } from '../../../src/apps/cli/project/schema-files.ts';
import { formats } from '../../../src/contracts/validation/runtime/formats.ts';
import { KEYWORD_NAMES } from '../../../src/contracts/validation/schema/drafts.ts';
import { mistakesIn } from '../../../src/contracts/validation/schema/mistakes.ts';
import { corpusFiles, hasCorpus } from '../../support/corpus.ts';
import { schemaOf } from './support.ts';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
const mistakes = (...parts: Parameters<typeof schemaOf>) => mistakesIn(schemaOf(...parts));

test.each([
  ['requried', 'required'],
  ['Required', 'required'],
  ['min_length', 'minLength'],
  ['maxLenght', 'maxLength'],
  ['additionalproperties', 'additionalProperties'],
  ['addtionalProperites', 'additionalProperties'],
  ['type ', 'type'],
  ['item', 'items'],
  ['ref', '$ref'],
  ['oneof', 'oneOf'],
  ['nulable', 'nullable'],
  ['isRequired', 'required'],
  ['max', 'maximum'],
  ['regex', 'pattern'],
])('%j is taken for %s', (written, meant) => {
  expect(mistakes({ [written]: 1 })).toEqual([
    `At #, "${written}" is no keyword, and checks nothing. Did you mean "${meant}"?`,
  ]);
});

test.each([
  ['datetime', 'date-time'],
  ['dateTime', 'date-time'],
  ['date_time', 'date-time'],
  ['e-mail', 'email'],
  ['UUID', 'uuid'],
  ['URL', 'url'],
  ['itn64', 'int64'],
])('the format %s is taken for %s', (format, meant) => {
  expect(mistakes({ format })).toEqual([expect.stringContaining(`Did you mean "${meant}"?`)]);
});

/** Each way to drop, double, replace or swap a letter. */
const slips = (name: string) =>
  [...name].flatMap((letter, at) => {
    const [before, after] = [name.slice(0, at), name.slice(at + 1)];
    const swapped = after.charAt(0) + letter + after.slice(1);
    return [after, letter + letter + after, `j${after}`, swapped].map((rest) => before + rest);
  });

test('every slip of one letter is found, in any keyword or format of four letters or more', () => {
  const names = KEYWORD_NAMES.filter((name) => !/^(\$defs|definitions|if|not)$/.test(name));
  const keywords = names.flatMap(slips).filter((slip) => !KEYWORD_NAMES.includes(slip));
  const missed = keywords.filter((slip) => mistakes({ if: {}, [slip]: 1 }).length === 0);
  expect(missed).toEqual(['cost']);
  const long = [...formats.keys()].filter(({ length }) => length >= 4);
  const unknown = long.flatMap(slips).filter((slip) => !formats.has(slip));
  expect(unknown.filter((format) => mistakes({ format }).length === 0)).toEqual([]);
});

const typo = { requried: ['a'] };

test.each([
  [{ properties: { 'a/b': { items: [typo] } } }, '#/properties/a~1b/items/0'],
  [{ anyOf: [{ not: typo }] }, '#/anyOf/0/not'],
  [{ $defs: { unused: typo } }, '#/$defs/unused'],
  [{ $ref: '#/components/a', components: { a: { items: typo } } }, '#/components/a/items'],
  [{ $ref: 'other.json' }, 'other.json#'],
])('a mistake is found in %j', (schema, place) => {
  const references = place.startsWith('other') ? { 'other.json': typo } : {};
  expect(mistakes(schema, references)).toEqual([
    expect.stringContaining(`At ${place}, "requried"`),
  ]);
});

test('a keyword of a later draft, and a nullable that is no flag, are mistakes', () => {
  expect(mistakes({ $schema: DRAFT_7, dependentRequired: { a: ['b'] } })).toEqual([
    expect.stringContaining('checks nothing in draft 7. Set "$schema" to draft 2019-09'),
  ]);
  expect(mistakes({ nullable: 'yes' })).toEqual(['At #, "nullable" must be true or false.']);
});

test.each([4, 6, 7])('a keyword that draft %i ignores beside $ref is a mistake', (draft) => {
  const $schema = `http://json-schema.org/draft-0${draft}/schema#`;
  const beside = (siblings: object) => ({
    properties: { qty: { $ref: '#/definitions/a', ...siblings } },
    definitions: { a: { type: 'integer' } },
  });
  const remark = `"minimum" checks nothing beside "$ref" in draft ${draft}. Write "allOf"`;
  expect(mistakes({ $schema, ...beside({ minimum: 1 }) })).toEqual([
    expect.stringContaining(`At #/properties/qty, ${remark}`),
  ]);
  const components = { b: { $ref: '#/components/a', minimum: 1 }, a: {} };
  expect(mistakes({ $schema, $ref: '#/components/b', components })).toHaveLength(1);
  const other = { $schema, ...beside({ type: 'string' }) };
  expect(mistakes({ $ref: 'other.json' }, { 'other.json': other })).toHaveLength(1);
  expect(mistakes({ $schema, ...beside({ type: 'integer', title: 'Qty' }) })).toEqual([]);
  expect(mistakes(beside({ minimum: 1 }))).toEqual([]);
});

test('data, extensions and what other tools write are no mistakes', () => {
  const data = { properties: { requried: {} }, const: typo, default: typo, examples: [typo] };
  const extensions = `x-owner x-type x-nullable @type id $id $comment $anchor title description example
    name note tags unit when dtype href discriminator readOnly writeOnly deprecated enumNames tsType tsAdditionalProperties
    javaType connect.type errorMessage propertyOrder contentEncoding markdownDescription xml multiple retired`;
  const annotations = Object.fromEntries(extensions.split(/\s+/).map((name) => [name, 'a']));
  expect(mistakes({ ...data, ...annotations, type: 'object', 'x-more': typo })).toEqual([]);
  const others = `uuid1 uuid4 uuid7 guid ulid cuid float double decimal binary password base64 bytes
    int uint int128 sint64 ipv4network ipvanyaddress name-email time-delta path phone urn x-date rate duration-ms`;
  expect(others.split(/\s+/).flatMap((format) => mistakes({ format }))).toEqual([]);
  const pydantic = new URL('fixtures/pydantic-order.schema.json', import.meta.url);
  expect(mistakes(readFileSync(pydantic, 'utf8'))).toEqual([]);
  const zod = z.object({ a: z.cuid2(), b: z.ulid(), c: z.cidrv4(), d: z.jwt(), e: z.e164() });
  expect(mistakes(z.toJSONSchema(zod))).toEqual([]);
});

test.skipIf(!hasCorpus)("GitHub's schemas have no mistake", async () => {
  const texts = new Map();
  const files = corpusFiles('webhook-schemas');
  expect(files.length).toBeGreaterThan(100);
  for (const file of files) expect(mistakesIn(await readSchemaFile(file, texts)), file).toEqual([]);
});

test.skipIf(!hasCorpus)("the test suite's schemas have no misspelling", () => {
  const files = corpusFiles('json-schema-suite/tests', /^draft(4|6|7|20[^/]+)\/[^/]+\.json$/);
  const schemas = files.flatMap((file) => JSON.parse(readFileSync(file, 'utf8')));
  const local = schemas.filter(({ schema }) => !/localhost|"id"/.test(JSON.stringify(schema)));
  expect(local.length).toBeGreaterThan(1000);
  expect(local.flatMap(({ schema }) => mistakes(schema))).toEqual([]);
});
