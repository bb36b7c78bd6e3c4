import pMap from 'p-map';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake, ReadOptions } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import { linesOfRun, type ReadRange, rangeOfSlots, runOf } from '../diff/slots.ts';
import { entityOfLine, type Position, slotOf, slotOfLine } from './entry.ts';

const MAX_RUN_BYTES = 16 * 2 ** 20;

export interface Run {
  readonly name: string;
  readonly size: number;
}

export interface IndexState {
  /** At 2, a line may end with its kind and its rank. */
  readonly format: 1 | 2;
  /** From `ruleOf`. Release 0.1.0 stored none. */
  readonly rule?: string;
  /** The fields that the entities were told by. */
  readonly key: readonly string[];
  /** The first record that is not in the index. */
  readonly next: Position;
  readonly runs: readonly Run[];
  /** Whether it has the records that are lists. Release 0.1.0 left them out. */
  readonly hasLists?: true;
}

export const emptyState = (key: readonly string[]): IndexState => ({
  format: 1,
  key,
  next: [1, 0, 0, 0],
  runs: [],
  hasLists: true,
});

/** Another writer has changed the index since it was opened. */
class IndexMoved extends Error {}

/** One version of a stream's index: runs that never change, and a state that lists them. */
export class HistoryIndex {
  readonly #folder: string;

  static async open(lake: Lake, stream: Stream): Promise<HistoryIndex> {
    const stored = await readJson<IndexState>(lake, `${folderOf(stream)}state.json`, 2);
    return new HistoryIndex(lake, stream, stored?.value ?? emptyState([]), stored?.etag);
  }

  private constructor(
    readonly lake: Lake,
    stream: Stream,
    readonly state: IndexState,
    private readonly etag: string | undefined
  ) {
    this.#folder = folderOf(stream);
  }

  async read({ name }: Run, range?: ReadOptions): Promise<Uint8Array> {
    const blob = await this.lake.read(`${this.#folder}runs/${name}`, range);
    if (blob === undefined) throw new IndexMoved();
    return blob.bytes;
  }

  async linesOf(run: Run, entity: string): Promise<string[]> {
    const read: ReadRange = (offset, length) => this.read(run, { offset, length });
    const { offset, length } = await rangeOfSlots(read, slotOf(entity), slotOf(entity) + 1);
    if (length === 0) return [];
    const slot = bufferOf(await read(offset, length)).toString('latin1');
    return slot.split('\n').filter((line) => entityOfLine(line) === entity);
  }

  async write(lines: Uint8Array): Promise<Run> {
    const run = runOf(lines, (start) => slotOfLine(lines, start));
    const name = crypto.randomUUID();
    const contentType = 'application/octet-stream';
    await this.lake.create(`${this.#folder}runs/${name}`, run, { contentType });
    return { name, size: lines.length };
  }

  /** Takes in the runs that are not much larger. So runs stay few, and a line is seldom rewritten. */
  async merge(runs: readonly Run[], lines: Uint8Array): Promise<readonly Run[]> {
    if (lines.length === 0) return runs;
    const pieces = [lines];
    let size = lines.length;
    const kept: Run[] = [];
    for (const run of runs.toSorted((a, b) => a.size - b.size)) {
      if (run.size > 2 * size || size + run.size > MAX_RUN_BYTES) kept.push(run);
      else {
        pieces.push(linesOfRun(await this.read(run)));
        size += run.size;
      }
    }
    return [...kept, await this.write(Buffer.concat(pieces.splice(0)))];
  }

  /** Stores the next state, and removes the runs that it does not list. */
  async commit(state: IndexState): Promise<void> {
    const { lake, etag } = this;
    const prefix = `${this.#folder}runs/`;
    // Listed first: whoever wrote one of these began from an older state, and so cannot commit it.
    const unused = new Set<string>();
    for await (const { path } of everyItem((cursor) => lake.list(prefix, { cursor }))) {
      unused.add(path);
    }
    if (!(await writeJson(lake, `${this.#folder}state.json`, state, etag))) throw new IndexMoved();
    for (const { name } of state.runs) unused.delete(prefix + name);
    await pMap(unused, (each) => lake.remove(each), { concurrency: 6 });
  }
}

const folderOf = (stream: Stream): string => `system/history/${stream}/`;

const ATTEMPTS = 5;

/** Does the work again on the newer index whenever that has moved under it. */
export function withIndex<Result>(
  lake: Lake,
  stream: Stream,
  work: (index: HistoryIndex) => Promise<Result>
): Promise<Result> {
  const attempt = async (): Promise<Result | typeof CONFLICT> => {
    try {
      return await work(await HistoryIndex.open(lake, stream));
    } catch (thrown) {
      if (thrown instanceof IndexMoved) return CONFLICT;
      throw thrown;
    }
  };
  return retryConflicts(attempt, { attempts: ATTEMPTS });
}
