import type { ErrorCode } from '../base/errors/codes.ts';

export type FormatName =
  | 'json'
  | 'json5'
  | 'yaml'
  | 'ndjson'
  | 'csv'
  | 'tsv'
  | 'xlsx'
  | 'avro'
  | 'confluent'
  | 'xml'
  | 'parquet';

export const isTabular = (format: FormatName | undefined): format is 'csv' | 'tsv' | 'xlsx' =>
  format === 'csv' || format === 'tsv' || format === 'xlsx';

export type Extension = 'json' | 'yaml' | 'ndjson';

/** A payload in canonical form, whatever format it came in. */
export type Decoded = DecodedDocument | DecodedRecords;

interface Canonical {
  readonly format: FormatName;
  readonly extension: Extension;
  /** The bytes that land. */
  readonly stored: Uint8Array;
  /** The same data as JSON, which the digest and the contract apply to. */
  readonly value: Uint8Array;
}

/**
 * The comments of JSON5. In YAML, a tag such as `!Ref`, or the first lines on which a value's
 * spelling may be part of its meaning, as with `3.10` or a plain `yes`.
 */
export type Loss = 'comments' | 'tags' | { readonly respelledLines: readonly number[] };

/** Lands whole or not at all. */
export interface DecodedDocument extends Canonical {
  readonly kind: 'document';
  /** Set when a YAML body holds several documents: `value` then has one record for each. */
  readonly documentLines?: readonly number[];
  /** What the body has and `stored` lacks, beside its layout. */
  readonly loss?: Loss;
  /** A hash of YAML's tags and their places, if it has any. `value` has no room for them. */
  readonly tags?: string;
  /** The registry's id of the JSON Schema that a Confluent message claims to follow. */
  readonly claimedSchemaId?: number;
}

/** One record a line, each accepted or rejected by itself. */
export interface DecodedRecords extends Canonical {
  readonly kind: 'records';
  /** The physical line on which each record starts; in a binary file, its ordinal. */
  readonly lines: Uint32Array;
  readonly rejected: readonly RejectedRecord[];
  /** Just the records that start on these lines, as sent, in a payload that decodes by itself. */
  excerpt(lines: readonly number[]): Excerpt;
}

export interface RejectedRecord {
  readonly line: number;
  readonly column?: number;
  readonly code: ErrorCode;
  readonly message: string;
  /** As it was sent. Only the readers of files give it. */
  readonly text?: string | undefined;
  /** The same for JSON, exactly. It is valid only as long as its window. */
  readonly bytes?: Uint8Array | undefined;
}

export interface Excerpt {
  readonly body: Uint8Array;
  readonly contentType: string;
}
