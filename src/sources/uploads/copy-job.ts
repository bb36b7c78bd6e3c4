import pMap from 'p-map';
import { LakegateError } from '../../base/errors/error.ts';
import { withAllowance } from '../../base/memory.ts';
import { BlobArchived, BlobChanged } from '../../lake/errors.ts';
import { readJson, replaceJson } from '../../lake/json-blob.ts';
import { BLOCK_LIFE_MS } from '../../lake/lake.ts';
import { Seal } from '../../pipeline/redaction/index.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import { expectBatch, failBatch, receiveBatch } from '../batches/intake.ts';
import { COPIES, type Copy } from './copy.ts';
import { KeptFile } from './kept.ts';

/** A whole number of a seal's frames. A copy's stored progress counts in it. */
const COPY_BLOCK_BYTES = 4 * 1024 * 1024;
const BLOCKS_A_STEP = 16;
const BLOCKS_AT_ONCE = 2;

const REPLACED = new LakegateError(
  'file_replaced',
  'The file was replaced or removed while it was copied. A file that took its place gets a batch of its own.'
);
const ARCHIVED = new LakegateError(
  'file_archived',
  'The file is in the archive tier, where it cannot be read. Send it again, to another tier.'
);

/** Copies the next blocks of a version. After the last, starts the batch on the copy. */
export const advance: Advance = async (runtime, id) => {
  const { lake } = runtime;
  const stored = await readJson<Copy>(lake, COPIES + id);
  if (stored === undefined) return { done: true };
  const { delivery, source, seal, claimed } = stored.value;
  const file = new KeptFile(runtime, delivery, Seal.on(runtime, seal));
  const { awaitsFile } = await expectBatch(runtime, delivery);
  let isKept = await file.isStored();
  let failure = REPLACED;
  try {
    if (awaitsFile && !isKept) {
      const unfinished = await copySome(runtime, stored.value, file);
      if (unfinished) {
        // If another run has moved on meanwhile, its blocks are as good.
        await replaceJson(lake, COPIES + id, unfinished, stored.etag);
        return { done: false };
      }
      isKept = true;
    }
  } catch (error) {
    if (error instanceof BlobArchived) failure = ARCHIVED;
    else if (!(error instanceof BlobChanged)) throw error;
    // Another run may have finished the copy, and removed the source.
    isKept = await file.isStored();
  }
  if (isKept) {
    // By the copy's end, a slow one would supersede a correction that was sent after it.
    await receiveBatch(runtime, { ...delivery, ...source, path: file.path, received: claimed });
    await lake.removeVersion(source);
  } else {
    await failBatch(runtime, id, failure);
  }
  await lake.remove(COPIES + id);
  return { done: true };
};

/** Returns how far the copy has come, or nothing once it is committed. */
async function copySome(runtime: Runtime, copy: Copy, file: KeptFile): Promise<Copy | undefined> {
  const { lake } = runtime;
  const { source } = copy;
  const now = runtime.now();
  const goesOn = copy.began && now.getTime() - Date.parse(copy.began) < BLOCK_LIFE_MS;
  const { blocks: earlier, began } = goesOn ? copy : { blocks: [], began: now.toISOString() };
  const total = Math.ceil(source.size / COPY_BLOCK_BYTES);
  const offsets = Array.from(
    { length: Math.min(BLOCKS_A_STEP, total - earlier.length) },
    (_, index) => (earlier.length + index) * COPY_BLOCK_BYTES
  );
  const free: Uint8Array[] = [];
  const copyBlock = async (offset: number): Promise<string> => {
    const buffer = free.pop() ?? new Uint8Array(Math.min(COPY_BLOCK_BYTES, source.size));
    const bytes = buffer.subarray(0, source.size - offset);
    await lake.readInto(source, offset, bytes);
    const block = await file.stage(bytes, offset);
    free.push(buffer);
    return block;
  };
  const staged = await withAllowance(
    () => pMap(offsets, copyBlock, { concurrency: BLOCKS_AT_ONCE }),
    Math.min(source.size, BLOCKS_AT_ONCE * COPY_BLOCK_BYTES) * (file.seal ? 3 : 2)
  );
  const blocks = [...earlier, ...staged];
  if (blocks.length < total) return { ...copy, blocks, began };
  await file.commit(blocks, source);
  return undefined;
}
