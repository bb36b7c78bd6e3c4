import type { JsonSchema, SchemaText } from '../formats/schema-text.ts';
import type { Program } from './validation/runtime/program.ts';

export interface Violation {
  /** JSON Pointer to the value at fault. */
  readonly pointer: string;
  readonly keyword: string;
  /** Never quotes the payload's values. */
  readonly message: string;
}

export interface RecordViolations {
  /** Counted from 0 among the records that were checked. */
  readonly index: number;
  readonly violations: readonly Violation[];
}

export interface Validator {
  /** Checks one document in canonical form. No violation means that it is valid. */
  checkDocument(json: Uint8Array): Promise<readonly Violation[]>;
  /** Checks canonical records, each ended by a line feed, and lists those that fail. */
  checkRecords(ndjson: Uint8Array): Promise<readonly RecordViolations[]>;
}

/** Rejects with `invalid_schema` when the schema is wrong, or would be judged wrongly. */
export type Compile = (schema: SchemaText) => Promise<Validator>;

export interface Contract extends Validator {
  /** What a landed blob records and a producer pins. ASCII. */
  readonly version: string;
  readonly mode: 'enforce' | 'observe';
  /** The schema as JSON Schema, with references to other files resolvable inside it. */
  readonly schema: JsonSchema;
}

/** A module that `lakegate build` makes from a schema file. */
export interface BuiltInContract {
  readonly schema: SchemaText;
  readonly program: Program;
}

/** By the file's path as the configuration spells it. Each is loaded when first needed. */
export type BuiltInContracts = Readonly<
  Record<string, { readonly version: string; load(): Promise<BuiltInContract> }>
>;
