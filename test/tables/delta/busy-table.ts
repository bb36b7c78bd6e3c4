// A stream that commits without pause and merges its small files, with the log's traffic counted.

import type { AddFile, Snapshot } from '../../../src/consumers/tables/delta/actions.ts';
import { type Change, commit } from '../../../src/consumers/tables/delta/commit.ts';
import { maintain } from '../../../src/consumers/tables/delta/maintain.ts';
import { readSnapshot } from '../../../src/consumers/tables/delta/snapshot.ts';
import { parseStream } from '../../../src/lake/stream.ts';
import { memoryLake } from '../../support/memory-lake.ts';

const STREAM = parseStream('shop/orders');
const MERGED_AT_ONCE = 10;
const NAMES = ['date', '_sequence', '_path', '_received', ...Array(28).keys()];

/** For 32 columns, as many as a file has statistics of. */
function statisticsOf(rows: number): string {
  const each = (value: () => unknown) =>
    Object.fromEntries(
      NAMES.map((name) => [typeof name === 'string' ? name : `column_${name}`, value()])
    );
  const bounds = () => ({
    ...each(() => crypto.randomUUID().slice(0, 13)),
    _path: `raw/${STREAM}/${crypto.randomUUID()}.json`,
  });
  return JSON.stringify({
    numRecords: rows,
    minValues: bounds(),
    maxValues: bounds(),
    nullCount: each(() => 0),
  });
}

export class BusyTable {
  readonly lake = memoryLake();
  /** Written and read, apart from data files. */
  bytes = 0;
  snapshot: Snapshot;

  /** `tick` moves the clock on from one commit to the next. */
  constructor(readonly tick: () => void) {
    const { create, read } = this.lake;
    this.lake.create = (path, body, options) => {
      this.bytes += body.length;
      return create(path, body, options);
    };
    this.lake.read = async (path, range) => {
      const blob = await read(path, range);
      this.bytes += blob?.size ?? 0;
      return blob;
    };
  }

  /** Files that are never merged, as those of a table's past. */
  async addFullFiles(count: number): Promise<void> {
    for (let left = count; left > 0; left -= 500) {
      const add = Array.from({ length: Math.min(left, 500) }, () => this.#file(-1));
      await this.#commit(() => ({ operation: 'WRITE', dataChange: true, add }));
    }
  }

  /** Gives the requests and bytes of a commit, on average and with all upkeep. */
  async run(commits: number): Promise<{ requests: number; bytes: number }> {
    this.lake.requests.length = 0;
    this.bytes = 0;
    for (let done = 0; done < commits; done++) await this.#commit((files) => this.#next(files));
    return { requests: this.lake.requests.length / commits, bytes: this.bytes / commits };
  }

  /** The requests that a new isolate makes to read the table. */
  async coldStart(): Promise<number> {
    const lake = memoryLake(this.lake.blobs);
    await readSnapshot(lake, STREAM);
    return lake.requests.length;
  }

  async #commit(changeOf: (files: AddFile[]) => Change): Promise<void> {
    this.tick();
    const base = await readSnapshot(this.lake, STREAM);
    const change = {
      ...changeOf([...base.files.values()]),
      schemaString: '{"type":"struct","fields":[]}',
      transactions: { position: base.version },
    };
    this.snapshot = await commit(this.lake, STREAM, base, change);
    await maintain(this.lake, STREAM, this.snapshot, new Date(), new Set());
  }

  #next(files: AddFile[]): Change {
    for (let level = 0; level < 5; level++) {
      const remove = files.filter(({ size }) => size === level).map(({ path }) => path);
      if (remove.length < MERGED_AT_ONCE) continue;
      return { operation: 'OPTIMIZE', dataChange: false, remove, add: [this.#file(level + 1)] };
    }
    return { operation: 'WRITE', dataChange: true, add: [this.#file(0)] };
  }

  /** Its size is how often its rows have been merged. It is stored without a request. */
  #file(size: number): AddFile {
    const path = `lakegate-${crypto.randomUUID()}.parquet`;
    const blob = { path: `tables/${STREAM}/${path}`, modified: new Date() };
    this.lake.blobs.set(blob.path, blob);
    const tags = { 'lakegate.weight': '12582912' };
    return { path, size, modificationTime: Date.now(), stats: statisticsOf(1), tags };
  }
}
