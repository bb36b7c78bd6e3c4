import { timingSafeEqual } from 'node:crypto';
import { sha256Hex } from '#hashes';
import { LakegateError } from '../../base/errors/error.ts';
import type { Background } from '../../base/invocation.ts';
import { ADMIN, Caller } from './caller.ts';
import { sequenceOf } from './secret.ts';
import type { KeyLog } from './store/log.ts';
import { type KeyState, rightsOf } from './store/state.ts';

/** After a look for a new key has found none, no key causes another for this long. */
const REST_AFTER_MISS_MS = 1000;

const MAX_REMEMBERED = 1000;

const encoder = new TextEncoder();

const invalid = (): LakegateError => new LakegateError('unauthorized', 'This key is not valid.');

export class Authenticator {
  readonly #adminKey: Uint8Array;
  /** Of keys that were valid once. The log still decides on each request. */
  readonly #hashes = new Map<string, string>();
  #restUntil = 0;

  constructor(
    adminKey: string,
    private readonly log: KeyLog
  ) {
    this.#adminKey = encoder.encode(adminKey);
  }

  /** The admin key needs no lake. With `background`, steady traffic never waits for it. */
  async identify(key: string, background?: Background): Promise<Caller> {
    const known = this.#hashes.get(key);
    if (known) return callerOf(await this.log.recent(background), known);
    const bytes = encoder.encode(key);
    if (this.#isAdminKey(bytes)) return ADMIN;
    const sequence = sequenceOf(key);
    if (sequence === undefined) throw invalid();
    const hash = await sha256Hex(bytes);
    let state = await this.log.recent(background);
    if (sequence > state.sequence && Date.now() >= this.#restUntil) {
      state = await this.log.latest();
      if (sequence > state.sequence) this.#restUntil = Date.now() + REST_AFTER_MISS_MS;
    }
    const caller = callerOf(state, hash);
    if (this.#hashes.size === MAX_REMEMBERED) this.#hashes.clear();
    this.#hashes.set(key, hash);
    return caller;
  }

  /** A key of another length is compared with itself, which takes as long. */
  #isAdminKey(key: Uint8Array): boolean {
    const isSameLength = key.length === this.#adminKey.length;
    return timingSafeEqual(key, isSameLength ? this.#adminKey : key) && isSameLength;
  }
}

/** Throws unless a key with this secret is stored and has not expired. */
export function callerOf(state: KeyState, hash: string): Caller {
  const key = state.byHash.get(hash);
  if (key === undefined) throw invalid();
  const { id, name, streams, rateLimit, origins, previous } = key;
  const { expiresAt } = previous?.hash === hash ? previous : key;
  if (expiresAt !== undefined && Date.parse(expiresAt) <= Date.now()) {
    throw new LakegateError('unauthorized', `This key expired at ${expiresAt}.`);
  }
  return new Caller(name, rightsOf(key), streams, { id, hash, expiresAt, rateLimit, origins });
}
