/** What the JSON Schemas made from Avro and from Protobuf have in common. */
export type Keywords = { readonly [keyword: string]: unknown };

export const int32 = { type: 'integer', minimum: -(2 ** 31), maximum: 2 ** 31 - 1 };
export const uint32 = { type: 'integer', minimum: 0, maximum: 2 ** 32 - 1 };
export const int64 = { type: 'integer', format: 'int64' };
export const uint64 = { type: 'integer', minimum: 0, exclusiveMaximum: 2 ** 64 };
/** The format gives the table a column that holds very small and very large values. */
export const double = { type: 'number', format: 'double' };
export const base64 = { type: 'string', contentEncoding: 'base64' };

/** Collects the named types that a schema refers to, and describes each of them once. */
export class Definitions<Type> {
  private readonly types = new Map<string, Type>();

  refer(type: Type, name: string): Keywords {
    const key = name.replace(/[^\w.]/g, (character) => `-${character.charCodeAt(0)}-`);
    this.types.set(key, type);
    return { $ref: `#/definitions/${key}` };
  }

  /** `describe` may refer to further types. */
  document(top: Keywords, describe: (type: Type) => Keywords): Keywords {
    const entries: [string, Keywords][] = [];
    for (const [key, type] of this.types) entries.push([key, describe(type)]);
    return {
      $schema: 'http://json-schema.org/draft-07/schema#',
      ...(top.$ref ? { allOf: [top] } : top),
      ...(entries.length > 0 && { definitions: Object.fromEntries(entries) }),
    };
  }
}
