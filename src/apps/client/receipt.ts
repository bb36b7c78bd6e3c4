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
  /** `suppressed`: it was all about erased people, so it was dropped and has no path or digest. */
  readonly status: 'created' | 'already_exists' | 'suppressed';
  readonly path?: string | undefined;
  /** `sha256:` and the SHA-256 of the value as canonical JSON. */
  readonly digest?: string | undefined;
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
  /** Records of erased people, which were dropped. */
  readonly suppressed?: number | undefined;
  /** The first 1,000 records that did not land. */
  readonly rejected?: readonly RejectedRecord[] | undefined;
  readonly rejectedCount?: number | undefined;
  /** Where the rejected records are kept. */
  readonly quarantine?: string | undefined;
}

/** The gateway's word that each event of a request is in the lake, or else in quarantine. */
export interface EventsReceipt {
  /** The request's id. */
  readonly id: string;
  readonly created: number;
  readonly duplicates: number;
  /** Events of erased people, which were dropped. */
  readonly suppressed?: number | undefined;
  readonly rejectedCount: number;
  /** The first 1,000 events that did not land. */
  readonly rejected: readonly RejectedRecord[];
  /** Where the rejected events are kept. */
  readonly quarantine?: readonly string[] | undefined;
  /** Set where events are known by the request's id and their positions, and for how long. */
  readonly byPosition?: { readonly windowDays: number } | undefined;
}

export function receiptOf(id: string, answer: unknown): Receipt | undefined {
  const { status, path } = Object(answer);
  const isStored = status === 'created' || status === 'already_exists';
  const isSettled = status === 'suppressed' || (isStored && typeof path === 'string');
  return isSettled ? { id, ...Object(answer) } : undefined;
}

export function eventsReceiptOf(id: string, answer: unknown): EventsReceipt | undefined {
  const { created, duplicates, rejectedCount } = Object(answer);
  const isStored = [created, duplicates, rejectedCount].every(Number.isSafeInteger);
  return isStored ? { id, rejected: [], ...Object(answer) } : undefined;
}
