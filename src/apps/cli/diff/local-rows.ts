import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join as joinPath } from 'node:path';
import { lineCount } from '../../../consumers/diff/bytes.ts';
import { LOCAL_DIFF_LIMITS } from '../../../consumers/diff/document/limits.ts';
import {
  BUCKET,
  bucketCount,
  readBucket,
  requireSomeKey,
  runByKey,
} from '../../../consumers/diff/rows/buckets.ts';
import { type Counts, join, type RowChange } from '../../../consumers/diff/rows/join.ts';
import { type ReadRange, SLOTS } from '../../../consumers/diff/slots.ts';
import type { KeyOf } from '../../../pipeline/key.ts';

/** The changes between two sides' records, a bucket at a time. What outgrows one goes to disk. */
export async function* localChanges(
  sides: readonly AsyncIterable<Uint8Array>[],
  keyOf: KeyOf,
  counts: Counts,
  bucket = BUCKET
): AsyncGenerator<Iterable<RowChange>> {
  const scratch = new Scratch();
  const held: Uint8Array[][] = [[], []];
  const runs: ReadRange[][] = [[], []];
  const take = (side: number): Uint8Array => {
    const records = Buffer.concat(held[side]?.splice(0) ?? []);
    if (runs[side]?.length === 0) requireSomeKey(records, keyOf);
    return records;
  };
  const spill = async (): Promise<void> => {
    for (const [side, pieces] of held.entries()) {
      if (pieces.length === 0) continue;
      runs[side]?.push(await scratch.add(runByKey(take(side), keyOf)));
    }
  };
  const joined = ([from, to]: Uint8Array[]): Iterable<RowChange> =>
    join(from as Uint8Array, to as Uint8Array, keyOf, counts, LOCAL_DIFF_LIMITS);
  try {
    const total = { size: 0, rows: 0 };
    let count = 1;
    for (const [side, pieces] of sides.entries()) {
      for await (const records of pieces) {
        held[side]?.push(records);
        total.size += records.length;
        total.rows += lineCount(records);
        if (bucketCount([total], bucket) > count || count === SLOTS) await spill();
        count = bucketCount([total], bucket);
      }
    }
    if (count === 1) return yield joined([take(0), take(1)]);
    await spill();
    // A process has room for keys far more common than a Worker has.
    const roomy = { size: 16 * bucket.size, rows: 16 * bucket.rows };
    for (let index = 0; index < count; index++) {
      yield joined(await readBucket(runs, index, count, roomy));
    }
  } finally {
    await scratch.close();
  }
}

/** A temporary file that has no name once open, so no rows stay behind however the command ends. */
class Scratch {
  #handle: FileHandle | undefined;
  #size = 0;

  async add(bytes: Uint8Array): Promise<ReadRange> {
    if (!this.#handle) {
      const path = joinPath(tmpdir(), `lakegate-diff-${crypto.randomUUID()}`);
      this.#handle = await open(path, 'wx+', 0o600);
      await unlink(path);
    }
    const handle = this.#handle;
    const start = this.#size;
    await handle.appendFile(bytes);
    this.#size += bytes.length;
    return async (offset, length) =>
      (await handle.read(Buffer.allocUnsafe(length), 0, length, start + offset)).buffer;
  }

  async close(): Promise<void> {
    await this.#handle?.close();
  }
}
