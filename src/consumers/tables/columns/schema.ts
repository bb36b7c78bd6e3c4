/** `json` is a string column that holds a value's canonical JSON, of whatever kind. */
export type ScalarType =
  | { readonly kind: 'string' | 'json' | 'boolean' | 'long' | 'double' | 'timestamp' | 'date' }
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number };

export type DataType =
  | ScalarType
  | { readonly kind: 'struct'; readonly fields: readonly Field[] }
  | { readonly kind: 'list'; readonly element: DataType }
  /** An object whose keys are data. They are strings. */
  | { readonly kind: 'map'; readonly value: DataType };

/** Every field is nullable. */
export interface Field {
  /** Unique among its neighbours in any letter case, and valid in Delta. */
  readonly name: string;
  readonly type: DataType;
  /**
   * The keys that lead to its value from the record, or from the struct that it is in: one, or
   * several in a flattened table.
   */
  readonly keys: readonly string[];
}

/** The columns that a table derives from `_record`. They follow its own columns. */
export interface Schema {
  readonly fields: readonly Field[];
}

/** In every table. No derived column takes one of these names. */
export const OWN_COLUMNS = [
  { name: 'date', type: { kind: 'date' } },
  { name: '_sequence', type: { kind: 'long' } },
  { name: '_id', type: { kind: 'string' } },
  { name: '_path', type: { kind: 'string' } },
  { name: '_ordinal', type: { kind: 'long' } },
  { name: '_digest', type: { kind: 'string' } },
  { name: '_received', type: { kind: 'timestamp' } },
  { name: '_contract', type: { kind: 'string' } },
  { name: '_record', type: { kind: 'json' } },
  { name: '_unfit', type: { kind: 'json' } },
  { name: '_headers', type: { kind: 'json' } },
] as const satisfies readonly Omit<Field, 'keys'>[];
