import { readFileSync } from 'node:fs';
import { fromBinary, fromJson, toBinary, toJson } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema, FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hasCode } from '../../src/base/errors/error.ts';
import { canonicalize } from '../../src/canonical/index.ts';
import { loadRegistered } from '../../src/contracts/loading.ts';
import { loadLanguage, sourceText } from '../../src/contracts/registry/languages.ts';
import { compileInProcess } from '../../src/contracts/validation/in-process.ts';
import { META_SCHEMA_URIS } from '../../src/contracts/validation/schema/drafts.ts';
import type { SchemaType } from '../../src/formats/schema-text.ts';
import { avroCase } from '../formats/binary/arbitraries.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { pair, value } from './json-schema/generators.ts';
import { mutated, mutations } from './mutations.ts';

const fixture = (path: string) => readFileSync(new URL(path, import.meta.url));
const words = (text: string) => fc.constantFrom(...text.split(/\s+/), '', '__proto__', 'toString');
const odd = fc.constantFrom(
  null,
  true,
  false,
  0,
  -1,
  1.5,
  2 ** 31,
  1e300,
  [],
  {},
  [[]],
  [null],
  [{}]
);
const payloads = fc
  .sample(value, { seed: 1, numRuns: 30 })
  .map((each) => canonicalize(JSON.stringify(each)));

/** Takes a changed schema as the registry does. It is refused with a reason, or all else works. */
async function isTaken(type: SchemaType, original: string, changed: string) {
  const language = await loadLanguage(type, compileInProcess);
  const candidate = { type, text: changed, references: [] };
  try {
    candidate.text = await sourceText(candidate);
    await language.identify(candidate);
    await language.verify(candidate);
  } catch (error) {
    if (hasCode(error, 'invalid_schema')) return false;
    throw error;
  }
  const { validator, schema } = await loadRegistered(candidate, compileInProcess);
  JSON.stringify(schema);
  for (const payload of payloads) await validator.checkDocument(payload);
  const earlier = { ...candidate, text: original };
  for (const [direction, policy] of [
    ['backward', 'STRICT'],
    ['forward', 'LENIENT'],
  ] as const) {
    await language.compare({ earlier, candidate, direction, policy });
  }
  return true;
}

async function fuzz(type: SchemaType, changes: fc.Arbitrary<string[]>) {
  const outcomes = new Set<boolean>();
  await fc.assert(
    fc.asyncProperty(changes, async ([original, changed]) => {
      outcomes.add(await isTaken(type, original, changed));
    }),
    fuzzing(150)
  );
  expect(outcomes.size).toBe(2);
}

const changedTrees = (
  trees: fc.Arbitrary<unknown>,
  names: fc.Arbitrary<string>,
  values: fc.Arbitrary<unknown>
) =>
  fc
    .tuple(trees, mutations(fc.oneof(odd, values), names))
    .map(([tree, changes]) => [tree, mutated(tree, changes)].map((each) => JSON.stringify(each)));

test('JSON Schema', () => {
  const keywords = words(`$schema $id id $ref $defs definitions $anchor $dynamicRef $dynamicAnchor
    $recursiveRef $recursiveAnchor type enum const format pattern multipleOf minimum exclusiveMinimum
    maxLength items prefixItems additionalItems contains minContains uniqueItems properties required
    patternProperties additionalProperties dependencies dependentRequired dependentSchemas allOf anyOf
    oneOf not if then unevaluatedItems unevaluatedProperties propertyNames maxProperties nullable`);
  const texts =
    words(`# #a a #/ #/$defs #/properties #/properties/a #/allOf/0 #/enum/0 #/% // http://[
    urn:a ../a.json object integer int64 date ( \\ ${Object.values(META_SCHEMA_URIS).join(' ')}`);
  const order = JSON.parse(String(fixture('validation/fixtures/pydantic-order.schema.json')));
  const generated = pair.map(([schema]) => schema);
  const undeclared = generated.map(({ $schema, ...schema }) => schema);
  const values = fc.oneof(
    texts,
    texts.map(($ref) => ({ $ref })),
    fc.dictionary(keywords, fc.oneof(odd, texts), { maxKeys: 2 })
  );
  return fuzz(
    'JSON',
    changedTrees(fc.oneof(fc.constant(order), generated, undeclared), keywords, values)
  );
});

test('Avro', () => {
  const names = words(
    'type name namespace aliases fields symbols items values size default logicalType precision scale'
  );
  const texts =
    words(`null int long bytes string record error enum array map fixed decimal uuid date
    duration timestamp-millis a.b . 1a é`);
  const values = fc.oneof(texts, fc.array(texts, { maxLength: 2 }));
  return fuzz(
    'AVRO',
    changedTrees(
      avroCase.map(({ schema }) => schema),
      names,
      values
    )
  );
});

const protos = ['legacy', 'current', 'edition'].map((name) => ({
  text: String(fixture(`protobuf/fixtures/${name}.proto`)),
  file: fromBinary(FileDescriptorSetSchema, fixture(`protobuf/fixtures/${name}.binpb`)).file[0],
}));

test('Protobuf as text', () => {
  const token = words(`message enum oneof map group extend extensions reserved option import public
    repeated optional required to max default packed json_name bytes double inf - 0 0x 1e9 536870912
    99999999999999999999 { } < > [ ] ( ) = ; , . " '\\x' /* google.protobuf.Any`);
  const changes = fc
    .tuple(fc.constantFrom(...protos), mutations(token))
    .map(([{ text }, changes]) => {
      const tokens = text.replace(/\/\/.*/g, '').match(/"(?:\\.|[^"])*"|[\w.]+|\S/g);
      return [text, [mutated(tokens, changes)].flat().join(' ')];
    });
  return fuzz('PROTOBUF', changes);
});

test('Protobuf as a descriptor', () => {
  const names = words(
    'name number label type typeName extendee oneofIndex defaultValue proto3Optional options mapEntry syntax publicDependency'
  );
  const values = fc.oneof(fc.integer({ min: -1, max: 20 }), words('a a.b .a "; proto3 editions'));
  const changes = fc.tuple(fc.constantFrom(...protos), mutations(fc.oneof(odd, values), names));
  const serialized = changes.map(([{ text, file }, changes]) => {
    const json = mutated(toJson(FileDescriptorProtoSchema, file), changes);
    try {
      const changed = fromJson(FileDescriptorProtoSchema, json, { ignoreUnknownFields: true });
      return [text, Buffer.from(toBinary(FileDescriptorProtoSchema, changed)).toString('base64')];
    } catch {
      // No descriptor can hold that change.
      return [];
    }
  });
  return fuzz(
    'PROTOBUF',
    serialized.filter((texts) => texts.length > 0)
  );
});
