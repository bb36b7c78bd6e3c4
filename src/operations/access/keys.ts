import { randomBytes } from 'node:crypto';
import { LakegateError } from '../../base/errors/error.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Page } from '../../lake/lake.ts';
import type { Decision } from '../../lake/log/log.ts';
import { PUBLISHABLE_RATE_LIMIT } from '../config/settings/access.ts';
import { callerOf } from './authenticator.ts';
import { ADMIN, type Caller } from './caller.ts';
import type { IssuedKey, Key, NewKey, RevokedKey } from './requests.ts';
import { newSecret } from './secret.ts';
import type { Ends, Holder, Lineage } from './store/history.ts';
import type { KeyLog } from './store/log.ts';
import {
  type KeyChange,
  type KeyState,
  patternsOf,
  rightsOf,
  type StoredKey,
  timeOf,
} from './store/state.ts';

// Every isolate holds all keys in memory.
export const MAX_KEYS = 20_000;
const MAX_PATTERNS = 50_000;

type Unissued = Omit<StoredKey, 'hash'>;

const isoOf = (time: number | string): string => new Date(time).toISOString();

/** What an admin does with keys. One that is wider than the caller does not exist for the caller. */
export class Keys {
  constructor(
    private readonly log: KeyLog,
    private readonly defaultRateLimit: number
  ) {}

  create(
    caller: Caller,
    { name, streams, rights, origins, expiresAt, rateLimit }: NewKey
  ): Promise<IssuedKey> {
    return this.#write(caller, (state, current) => {
      const inherited = current.grant?.rateLimit;
      const lowered =
        origins && Math.min(inherited ?? this.defaultRateLimit, PUBLISHABLE_RATE_LIMIT);
      const key: Unissued = {
        id: `key_${randomBytes(8).toString('hex')}`,
        name,
        streams: [...new Set(streams)],
        rights: origins ? [] : [...new Set(rights)],
        origins: origins ? [...new Set(origins)] : undefined,
        expiresAt: expiresAt ? isoOf(expiresAt) : current.grant?.expiresAt,
        rateLimit: rateLimit ?? lowered ?? inherited,
        createdAt: isoOf(Date.now()),
        createdBy: idOf(caller),
      };
      const excess = this.#excessOf(key, current);
      if (excess) throw new LakegateError('forbidden', `This key cannot give ${excess}.`);
      if (state.byId.size >= MAX_KEYS || state.patternCount + patternsOf(key) > MAX_PATTERNS) {
        throw new LakegateError(
          'too_many_keys',
          `There can be ${MAX_KEYS} keys, with ${MAX_PATTERNS} stream patterns and origins between them. Revoke those that are expired or unused.`
        );
      }
      return issue(state, key);
    });
  }

  /** In the order of their ids. */
  async list(caller: Caller, limit: number, after = ''): Promise<Page<Key>> {
    const state = await this.log.latest();
    const current = standingOf(caller, state);
    const keys = [...state.byId.values()]
      .filter((key) => key.id > after && !this.#excessOf(key, current))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    const items = keys.slice(0, limit).map(viewOf);
    return { items, cursor: keys.length > limit ? items.at(-1)?.id : undefined };
  }

  async get(caller: Caller, id: string): Promise<Key> {
    const state = await this.log.latest();
    return viewOf(this.#find(state, standingOf(caller, state), id));
  }

  rotate(caller: Caller, id: string, overlapSeconds: number): Promise<IssuedKey> {
    return this.#write(caller, (state, current) => {
      const key = this.#find(state, current, id);
      const now = Date.now();
      if (timeOf(key.expiresAt) <= now) {
        throw new LakegateError('invalid_request', 'That key has expired. Create a new one.');
      }
      const expiresAt = isoOf(Math.min(now + overlapSeconds * 1000, timeOf(key.expiresAt)));
      const previous = overlapSeconds > 0 ? { hash: key.hash, expiresAt } : undefined;
      return issue(state, { ...key, rotatedAt: isoOf(now), previous });
    });
  }

  /** The keys that this one made or rotated, those that they did since, and so on. */
  async issuedBy(caller: Caller, id: string): Promise<Key[]> {
    const state = await this.log.latest();
    const current = standingOf(caller, state);
    return this.#issued(state, current, await this.#lineage(state, current, id));
  }

  /** With `cascade`, the keys that it issued go too, also if it was revoked before. */
  async revoke(caller: Caller, id: string, cascade = false): Promise<RevokedKey> {
    // The key itself goes first, since reading its history can take a while.
    const [current, key] = await this.#write<[Caller, StoredKey?]>(caller, (state, current) =>
      cascade && !state.byId.has(id)
        ? { result: [current] }
        : { change: { kind: 'revoke', id }, result: [current, this.#find(state, current, id)] }
    );
    if (key && !key.rights.includes('admin')) return { ...viewOf(key), issued: [], cascade };
    try {
      const state = await this.log.latest();
      const lineage = await this.#lineage(state, current, id);
      const issued = cascade
        ? await this.#revokeIssued(current, lineage)
        : this.#issued(state, current, lineage);
      return { ...viewOf(key ?? lineage.key), issued, cascade };
    } catch (error) {
      if (!key || !(error instanceof LakegateError)) throw error;
      const message = `The key is revoked, but those that it made or rotated still work. ${error.message}`;
      throw new LakegateError(error.code, message);
    }
  }

  /** When a key, and a secret of it that worked at `since`, stopped working or will. */
  async endsOf(holder: Holder, since: number): Promise<Ends> {
    const state = await this.log.latest();
    const key = state.byId.get(holder.id);
    if (key && (holder.hash ?? key.hash) === key.hash) {
      return { key: timeOf(key.expiresAt), secret: timeOf(key.expiresAt) };
    }
    return this.log.history.endsOf(holder, since, state.sequence);
  }

  /** In one change, decided on the latest state, so that none of them can leave a successor. */
  #revokeIssued(caller: Caller, lineage: Lineage): Promise<Key[]> {
    return this.log.write(idOf(caller), async (state) => {
      await lineage.readUpTo(state.sequence);
      const result = this.#issued(state, caller, lineage);
      const ids = result.map(({ id }) => id);
      return ids.length > 0 ? { change: { kind: 'revoke-many', ids }, result } : { result };
    });
  }

  async #lineage(state: KeyState, caller: Caller, id: string): Promise<Lineage> {
    if (state.byId.has(id)) this.#find(state, caller, id);
    const lineage = await this.log.history.lineageOf(id, state.sequence);
    if (lineage && !this.#excessOf(lineage.key, caller)) return lineage;
    throw noSuchKey();
  }

  #issued(state: KeyState, caller: Caller, { issued }: Lineage): Key[] {
    const keys = issued.flatMap((id) => state.byId.get(id) ?? []);
    return keys.filter((key) => !this.#excessOf(key, caller)).map(viewOf);
  }

  #write<Result>(
    caller: Caller,
    decide: (state: KeyState, current: Caller) => Decision<KeyChange, Result>
  ): Promise<Result> {
    return this.log.write(idOf(caller), (state) => decide(state, standingOf(caller, state)));
  }

  #find(state: KeyState, caller: Caller, id: string): StoredKey {
    const key = state.byId.get(id);
    if (key && !this.#excessOf(key, caller)) return key;
    throw noSuchKey();
  }

  /** What the key has and the caller has not. `admin` includes every right, so only where counts. */
  #excessOf(key: Unissued, caller: Caller): string | undefined {
    const stream = key.streams.find((each) => !caller.may('admin', each));
    if (stream !== undefined) return `a right on ${stream}, where it is not an admin`;
    if (caller.grant === undefined) return undefined;
    const { expiresAt, rateLimit = this.defaultRateLimit } = caller.grant;
    if (timeOf(key.expiresAt) > timeOf(expiresAt)) return `an expiry after its own, ${expiresAt}`;
    if ((key.rateLimit ?? this.defaultRateLimit) > rateLimit) {
      return `a rate limit above its own, ${rateLimit}`;
    }
    return undefined;
  }
}

const noSuchKey = (): LakegateError => new LakegateError('not_found', 'No key has this id.');

export const idOf = (caller: Caller): string => caller.grant?.id ?? ADMIN.name;

/** Or a key could make itself a successor in the seconds that its revocation takes to spread. */
function standingOf(caller: Caller, state: KeyState): Caller {
  return caller.grant ? callerOf(state, caller.grant.hash) : caller;
}

function issue(state: KeyState, unissued: Unissued): Decision<KeyChange, IssuedKey> {
  const secret = newSecret(state.sequence + 1);
  const key = { ...unissued, hash: sha256(secret) };
  return { change: { kind: 'put', key }, result: { ...viewOf(key), key: secret } };
}

function viewOf(key: StoredKey): Key {
  const { hash: _, previous, ...shown } = key;
  return { ...shown, rights: rightsOf(key), previousExpiresAt: previous?.expiresAt };
}
