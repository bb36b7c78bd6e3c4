export interface Violation {
  readonly pointer: string;
  readonly keyword: string;
  readonly message: string;
  readonly line?: number | undefined;
}

export interface RejectedRecord {
  readonly line: number;
  readonly column?: number | undefined;
  readonly code: string;
  readonly message: string;
  readonly violations?: readonly Violation[] | undefined;
}

/** The gateway's word that a payload is durably stored. */
export interface Receipt {
  /** The id that it was sent under. */
  readonly id: string;
  readonly status: 'created' | 'already_exists';
  readonly path: string;
  /** `sha256:` and the SHA-256 of the value as canonical JSON. */
  readonly digest: string;
  /** The format, when the first bytes chose it. */
  readonly detected?: string | undefined;
  readonly compression?: string | undefined;
  /** Where the payload is kept as it was sent. */
  readonly original?: string | undefined;
  /** The version that the payload was checked against. */
  readonly contract?: string | undefined;
  /** What a contract in `observe` mode let through. */
  readonly violations?: readonly Violation[] | undefined;
  /** The number of records that landed. */
  readonly accepted?: number | undefined;
  /** The first 1,000 records that did not land. */
  readonly rejected?: readonly RejectedRecord[] | undefined;
  readonly rejectedCount?: number | undefined;
  /** Where the rejected records are kept. */
  readonly quarantine?: string | undefined;
}
