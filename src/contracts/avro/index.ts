import { isObject, parseAvro } from '../../formats/avro/schema.ts';
import type { Attributes, AvroType } from '../../formats/avro/types.ts';
import type { SchemaLanguage } from '../language.ts';
import { resolve } from './resolution.ts';
import { verifyAvro } from './verify.ts';

export { avroToJsonSchema } from './json-schema.ts';

export const avroLanguage: SchemaLanguage = {
  verify: async (schema) => verifyAvro(parseAvro(schema)),
  identify: async (schema) => identifyAvro(parseAvro(schema).root),
  async compare({ earlier, candidate, direction }) {
    const [before, after] = [parseAvro(earlier).root, parseAvro(candidate).root];
    return direction === 'backward'
      ? resolve(before, after, direction)
      : resolve(after, before, direction);
  },
};

/**
 * One spelling of a schema: full names, sorted keys, no white space. Avro's Parsing Canonical Form
 * would not do, since it drops defaults, aliases and logical types, which make a version new.
 */
function identifyAvro(root: AvroType): string {
  const defined = new Set<AvroType>();
  // Named types are listed one after another, so a long chain of them does not deepen the stack.
  const mention = (type: AvroType): unknown => {
    if (type.kind === 'union') return type.branches.map(mention);
    if ('name' in type) {
      defined.add(type);
      return type.name;
    }
    if (!('element' in type)) return type.attributes;
    const key = type.kind === 'array' ? 'items' : 'values';
    return { ...type.attributes, [key]: mention(type.element) };
  };
  const parts = [mention(root)];
  for (const type of defined) {
    if (!('name' in type)) continue;
    const fields =
      type.kind === 'record'
        ? type.fields.map((field) => ({ ...field.attributes, type: mention(field.type) }))
        : undefined;
    const { attributes, name, aliases } = type;
    parts.push({ ...attributes, name, namespace: undefined, aliases: aliases.toSorted(), fields });
  }
  return JSON.stringify(parts, (_key, value) => (isObject(value) ? sortKeys(value) : value));
}

function sortKeys(object: Attributes): Attributes {
  return Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));
}
