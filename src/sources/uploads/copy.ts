import { sha256 } from '../../lake/digest.ts';
import { createJson } from '../../lake/json-blob.ts';
import type { BlobInfo, Metadata } from '../../lake/lake.ts';
import { redactorOf } from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import {
  type Batch,
  type Delivery,
  deliveryIn,
  expectBatch,
  failBatch,
  newBatchId,
  readBatch,
} from '../batches/intake.ts';
import { fileTooLarge, limitsOf } from './limits.ts';

export const COPIES = 'system/uploads/copies/';

/** One version of a blob that its sender can still change, on its way to `files/`. */
export interface Copy {
  readonly format: 1;
  readonly delivery: Delivery;
  readonly source: Pick<BlobInfo, 'path' | 'etag' | 'size' | 'contentType'>;
  /** When its sender had written the version, which its batch counts as received. */
  readonly claimed: string;
  /** The seal's metadata, so that all blocks have the same. Empty for no seal. */
  readonly seal: Metadata;
  readonly blocks: readonly string[];
  /** When the first of the blocks was staged. */
  readonly began?: string;
}

/** Whoever sees a version arrives at the same id, so the version becomes one batch. */
export function batchIdOf({ path, etag, modified }: BlobInfo): string {
  return newBatchId(modified, sha256(`${path}\n${etag}`));
}

/** ADLS shows a file while it is written: empty at first, then growing with each flush. */
export function hasSettled(
  { config }: Runtime,
  { stream }: Pick<Delivery, 'stream'>,
  { size, modified }: BlobInfo,
  time: Date
): boolean {
  const { settleSeconds } = limitsOf(config, stream);
  return size > 0 && time.getTime() - modified.getTime() >= settleSeconds * 1000;
}

/** Starts the copy of a version, or fails its batch for its size. It is safe to repeat. */
export async function startCopy(
  runtime: Runtime,
  given: Delivery,
  { path, etag, size, contentType, modified }: BlobInfo
): Promise<Batch> {
  const delivery = deliveryIn(given);
  const { id, stream } = delivery;
  const logged = await readBatch(runtime.lake, id);
  if (logged && !logged.awaitsFile) return logged;
  const { maxBytes } = limitsOf(runtime.config, stream);
  if (size > maxBytes) {
    await expectBatch(runtime, delivery);
    return (await failBatch(runtime, id, fileTooLarge(maxBytes))) as Batch;
  }
  const seal = redactorOf(runtime, stream)?.seal.metadata ?? {};
  const source = { path, etag, size, contentType };
  // The lake tells whole seconds. Their end, or a file sent earlier in one would seem the later.
  const claimed = new Date(Math.min(+runtime.now(), +modified + 999)).toISOString();
  const copy: Copy = { format: 1, delivery, source, claimed, seal, blocks: [] };
  await createJson(runtime.lake, COPIES + id, copy);
  const batch = logged ?? (await expectBatch(runtime, delivery));
  await runtime.startJob('copy', id);
  return batch;
}
