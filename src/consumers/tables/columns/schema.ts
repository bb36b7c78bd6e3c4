import type { VersionSettings } from '../../../operations/config/schema.ts';

export type ScalarType =
  | { readonly kind: 'string' | 'boolean' | 'long' | 'double' | 'timestamp' | 'date' }
  /**
   * Text that holds a value's canonical JSON, of whatever kind. While a list or an object has only
   * been empty, this stands in for the type that its first value will decide.
   */
  | { readonly kind: 'json'; readonly isUndecided?: true }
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
  /** It has no struct, list or map. */
  readonly isFlat?: boolean;
  /** The settings that its `VERSION_COLUMNS` are derived by. Without a key it has none. */
  readonly keyed?: VersionSettings;
}

/** The widest that DuckDB, Spark and Synapse share. Twenty whole digits hold any 64-bit integer. */
export const DECIMAL = { kind: 'decimal', precision: 38, scale: 18 } as const;

/** At all depths together. Synapse stops at 1,024 columns. */
export const MAX_COLUMNS = 1000;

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

/** Follow those in a keyed stream's table. A record that is no version of a key has no `_deleted`. */
export const VERSION_COLUMNS = [
  { name: '_key', type: { kind: 'string' } },
  { name: '_rank', type: { kind: 'string' } },
  { name: '_deleted', type: { kind: 'boolean' } },
] as const satisfies readonly Omit<Field, 'keys'>[];

export const ownColumnsOf = ({
  keyed,
}: {
  keyed?: VersionSettings | undefined;
}): readonly Omit<Field, 'keys'>[] => (keyed ? [...OWN_COLUMNS, ...VERSION_COLUMNS] : OWN_COLUMNS);
