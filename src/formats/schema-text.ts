export type SchemaType = 'JSON' | 'AVRO' | 'PROTOBUF';

/**
 * How a JSON Schema is read. Dialect 2 honours `nullable` and, in a document with no `$schema`, the
 * keywords beside `$ref`. Dialect 1 ignores both, and stays the meaning of what was registered in it.
 */
export type Dialect = 1 | 2;

/** A schema with everything that it refers to, so that nothing has to be fetched. */
export interface SchemaText {
  readonly type: SchemaType;
  readonly text: string;
  /** Direct and indirect references, each after those that it needs. */
  readonly references: readonly SchemaReference[];
  /** Of the schema and its references alike. 2 unless given. */
  readonly dialect?: Dialect | undefined;
}

export interface SchemaReference {
  /** What the referring schema calls it: a `$ref` URI, an Avro full name or an import path. */
  readonly name: string;
  readonly text: string;
}

export interface IdentifiedSchema extends SchemaText {
  readonly id: number;
}

/** Finds the schema that a Confluent message names, by numeric id or by GUID. */
export type FindSchema = (id: number | string) => Promise<IdentifiedSchema | undefined>;

export type JsonSchema = boolean | { readonly [keyword: string]: unknown };
