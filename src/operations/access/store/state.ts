import type { LogLocation } from '../../../lake/log/definition.ts';
import { LogFiles } from '../../../lake/log/files.ts';
import type { Right } from '../caller.ts';

// These types are stored in the lake. Every later release has to read them.

export interface StoredKey {
  readonly id: string;
  readonly name: string;
  readonly streams: readonly string[];
  /** None for a publishable key, so that a release which knows no `origins` lets it do nothing. */
  readonly rights: readonly Right[];
  readonly origins?: readonly string[] | undefined;
  readonly expiresAt?: string | undefined;
  /** Requests a minute. */
  readonly rateLimit?: number | undefined;
  readonly createdAt: string;
  /** The id of the key that made it, or `admin`. */
  readonly createdBy: string;
  readonly rotatedAt?: string | undefined;
  /** SHA-256 of the secret. */
  readonly hash: string;
  /** The secret from before the last rotation, while it still works. */
  readonly previous?: { readonly hash: string; readonly expiresAt: string } | undefined;
}

export const rightsOf = ({ rights, origins }: StoredKey): readonly Right[] =>
  origins ? ['write'] : rights;

export const patternsOf = ({ streams, origins = [] }: Omit<StoredKey, 'hash'>): number =>
  streams.length + origins.length;

/** In milliseconds, and infinite for an end that is not set. */
export const timeOf = (expiresAt?: string): number =>
  expiresAt === undefined ? Number.POSITIVE_INFINITY : Date.parse(expiresAt);

export type KeyChange =
  | { kind: 'put'; key: StoredKey }
  | { kind: 'revoke'; id: string }
  | { kind: 'revoke-many'; ids: readonly string[] };

export interface KeySnapshot {
  readonly sequence: number;
  readonly keys: readonly StoredKey[];
}

export const location: LogLocation = {
  root: 'system/keys',
  name: 'key store',
  codes: { unreadable: 'keys_unreadable', busy: 'keys_busy' },
};

/** The keys that are not revoked. */
export class KeyState {
  sequence: number;
  readonly byId = new Map<string, StoredKey>();
  readonly byHash = new Map<string, StoredKey>();
  patternCount = 0;

  constructor({ sequence, keys }: KeySnapshot = { sequence: 0, keys: [] }) {
    this.sequence = sequence;
    for (const key of keys) this.#put(key);
  }

  apply(change: KeyChange): void {
    if (change?.kind === 'put') this.#put(change.key);
    else if (change?.kind === 'revoke') this.#remove(change.id);
    else if (change?.kind === 'revoke-many') for (const id of change.ids) this.#remove(id);
    else throw new LogFiles(location).unknownChange(this.sequence + 1);
    this.sequence++;
  }

  snapshot(): KeySnapshot {
    return { sequence: this.sequence, keys: [...this.byId.values()] };
  }

  #put(key: StoredKey): void {
    this.#remove(key.id);
    this.byId.set(key.id, key);
    this.byHash.set(key.hash, key);
    if (key.previous) this.byHash.set(key.previous.hash, key);
    this.patternCount += patternsOf(key);
  }

  #remove(id: string): void {
    const key = this.byId.get(id);
    if (key === undefined) return;
    this.byId.delete(id);
    this.byHash.delete(key.hash);
    if (key.previous) this.byHash.delete(key.previous.hash);
    this.patternCount -= patternsOf(key);
  }
}
