/** What a caller can do about an error. Each interface maps a kind to its own signal. */
export type ErrorKind =
  | 'malformed'
  | 'unauthenticated'
  | 'forbidden'
  | 'missing'
  | 'conflict'
  | 'too_large'
  | 'unsupported'
  | 'rejected'
  | 'throttled'
  | 'internal'
  | 'unavailable';

/** Each code's kind and title. A title is one plain sentence: docs/errors.md is made from them. */
export type CodeTable = Record<string, readonly [kind: ErrorKind, title: string]>;
