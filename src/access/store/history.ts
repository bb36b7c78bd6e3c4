import pMap from 'p-map';
import type { Lake } from '../../lake/lake.ts';
import { LogFiles } from '../../lake/log/files.ts';
import { type KeyChange, location, type StoredKey } from './state.ts';

const AT_ONCE = 6;
/** Going back, so many entries are read before they are looked at. */
const ENTRIES_A_ROUND = 10 * AT_ONCE;

const files = new LogFiles(location);

interface Entry {
  readonly sequence: number;
  /** The id of the key that made the change, or `admin`. */
  readonly by: string;
  readonly change: KeyChange;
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

  /** By the lake's clock, which also dates uploads. 0 for a key that the log does not know. */
  async revocationOf(id: string, newest: number): Promise<number> {
    for await (const { sequence, change } of this.#backFrom(newest)) {
      if (change.kind === 'put') continue;
      if (change.kind === 'revoke' ? change.id !== id : !change.ids.includes(id)) continue;
      return (await this.lake.head(files.entryPath(sequence)))?.modified.getTime() ?? 0;
    }
    return 0;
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
