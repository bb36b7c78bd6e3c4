import pMap from 'p-map';
import { HOUR_MS } from '../../../base/units.ts';
import type { Lake } from '../../../lake/lake.ts';
import { LogFiles } from '../../../lake/log/files.ts';
import type { Grant } from '../caller.ts';
import { MAX_OVERLAP_SECONDS } from '../requests.ts';
import { type KeyChange, location, type StoredKey, timeOf } from './state.ts';

const AT_ONCE = 6;
/** Going back, so many entries are read before they are looked at. */
const ENTRIES_A_ROUND = 10 * AT_ONCE;

const files = new LogFiles(location);

interface Entry {
  readonly sequence: number;
  readonly at: string;
  /** The id of the key that made the change, or `admin`. */
  readonly by: string;
  readonly change: KeyChange;
}

/** A key, and the secret that it was used with. */
export type Holder = Pick<Grant, 'id'> & Partial<Pick<Grant, 'hash'>>;

/** In milliseconds, and infinite for what has no end. */
export interface Ends {
  /** By revocation or expiry. */
  readonly key: number;
  /** By rotation. */
  readonly secret: number;
}

/** The keys whose secret the holder of one key has seen, or could have had made. */
export class Lineage {
  readonly #held: Set<string>;
  #sequence = 0;

  constructor(
    private readonly lake: Lake,
    /** As it was created. */
    readonly key: StoredKey,
    entries: readonly Entry[]
  ) {
    this.#held = new Set([key.id]);
    this.#follow(entries);
  }

  /** Their ids, with those that are revoked. */
  get issued(): string[] {
    return [...this.#held].slice(1);
  }

  async readUpTo(sequence: number): Promise<void> {
    this.#follow(await readEntries(this.lake, this.#sequence + 1, sequence));
  }

  /** In the log's order, so what a key did before it was rotated into these hands is left out. */
  #follow(entries: readonly Entry[]): void {
    for (const { sequence, by, change } of entries) {
      if (change.kind === 'put' && this.#held.has(by)) this.#held.add(change.key.id);
      this.#sequence = sequence;
    }
  }
}

/** What only the log's entries tell: who changed a key, and what became of a revoked one. */
export class KeyHistory {
  constructor(private readonly lake: Lake) {}

  async lineageOf(id: string, newest: number): Promise<Lineage | undefined> {
    const since: Entry[] = [];
    for await (const entry of this.#backFrom(newest)) {
      since.push(entry);
      const { change } = entry;
      if (change.kind === 'put' && change.key.id === id && !change.key.rotatedAt) {
        return new Lineage(this.lake, change.key, since.reverse());
      }
    }
    return undefined;
  }

  /**
   * For a holder that was valid at `since`. A revocation's time is the lake's, which also dates
   * uploads. A key that the log does not know has always been over.
   */
  async endsOf({ id, hash }: Holder, since: number, newest: number): Promise<Ends> {
    let key: number | undefined;
    let secret = Number.POSITIVE_INFINITY;
    for await (const { sequence, at, change } of this.#backFrom(newest)) {
      // An earlier rotation would have ended the secret before `since`.
      if (Date.parse(at) < since - MAX_OVERLAP_SECONDS * 1000 - HOUR_MS) break;
      if (change.kind !== 'put') {
        if (change.kind === 'revoke' ? change.id !== id : !change.ids.includes(id)) continue;
        key = (await this.lake.head(files.entryPath(sequence)))?.modified.getTime() ?? 0;
        if (hash === undefined) break;
      } else if (change.key.id === id) {
        const { expiresAt, previous, rotatedAt } = change.key;
        key ??= timeOf(expiresAt);
        if (change.key.hash === hash) break;
        const hadOverlap = previous !== undefined && previous.hash === hash;
        secret = Math.min(secret, timeOf(hadOverlap ? previous.expiresAt : rotatedAt));
        if (hadOverlap) break;
      }
    }
    return { key: key ?? 0, secret: Math.min(key ?? 0, secret) };
  }

  async *#backFrom(newest: number): AsyncGenerator<Entry> {
    for (let last = newest; last > 0; last -= ENTRIES_A_ROUND) {
      const first = Math.max(1, last - ENTRIES_A_ROUND + 1);
      yield* (await readEntries(this.lake, first, last)).reverse();
    }
  }
}

function readEntries(lake: Lake, first: number, last: number): Promise<Entry[]> {
  const entryAt = async (sequence: number): Promise<Entry> => {
    const path = files.entryPath(sequence);
    const entry = await files.read<Entry>(lake, path);
    if (entry === undefined) throw files.unreadable(path, 'is missing');
    return { ...entry, sequence };
  };
  const sequences = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  return pMap(sequences, entryAt, { concurrency: AT_ONCE });
}
