import type { LakegateError } from '../../base/errors/error.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { BATCH_ID, type Batch, type Decision, failureOf, NO_ROWS } from './batch.ts';
import { addToIndex, changeBatch, markOpen, readBatch } from './log.ts';

export { type Batch, newBatchId } from './batch.ts';
export { readBatch } from './log.ts';

export interface Delivery {
  readonly id: string;
  readonly stream: Stream;
  readonly name: string;
  readonly sender: string;
  /** Of the stored key that sent it. Unlike the key's name, it is unique. */
  readonly keyId?: string | undefined;
  /** The batch whose rows this file replaces, as its sender says. */
  readonly corrects?: string | undefined;
  /**
   * Set when the way in knows that the file only adds rows, so it is never held and replaces nothing.
   * With `always` it is published even if an earlier file had the same bytes.
   */
  readonly adds?: 'always' | 'unlessDuplicate' | undefined;
  /** Set for all that a URL has, fetched again: a row that it repeats is no new version of its key. */
  readonly isRefetched?: boolean | undefined;
  /** The batch of the zip archive that the file came in. */
  readonly archive?: string | undefined;
}

export interface StoredFile {
  /** In `landing/`, where the sender can no longer change it. */
  readonly path: string;
  /** As sent. A sealed blob is a little longer. */
  readonly size: number;
  readonly contentType?: string | undefined;
  /** As `FileHash` gives it, if the way in has computed it. */
  readonly digest?: string | undefined;
}

export interface ReceivedFile extends Delivery, StoredFile {
  /** Made beforehand, so that the batch is not held. */
  readonly decision?: Decision | undefined;
  /** When the sender's part was done, if that was earlier than now. It orders corrections. */
  readonly received?: string | undefined;
}

/** Logs an upload that is not complete yet. The caller ends it, by `receiveBatch` or `failBatch`. */
export async function expectBatch(runtime: Runtime, delivery: Delivery): Promise<Batch> {
  const batch = (await changeBatch(runtime, delivery.id, (logged) =>
    logged ? undefined : awaited(delivery, runtime.now())
  )) as Batch;
  await addToIndex(runtime.lake, batch);
  return batch;
}

/** Logs a file and starts its batch. Of several calls for one id, the first counts. */
export async function receiveBatch(runtime: Runtime, landed: ReceivedFile): Promise<Batch> {
  const now = runtime.now();
  const { id, decision, received = now.toISOString() } = landed;
  const fresh = awaited(landed, now);
  const file = fileIn(landed);
  // First, so that recovery finds the batch wherever this call breaks off.
  await markOpen(runtime.lake, id, decision);
  const batch = (await changeBatch(runtime, id, (logged) => {
    if (logged && !logged.awaitsFile) return undefined;
    return { ...(logged ?? fresh), awaitsFile: undefined, received, file, decision };
  })) as Batch;
  await addToIndex(runtime.lake, batch);
  await runtime.startJob('batch', id);
  return batch;
}

/** Ends a batch whose file never came, or was refused. One that has its file is left as it is. */
export async function failBatch(
  runtime: Runtime,
  id: string,
  error: LakegateError
): Promise<Batch | undefined> {
  const logged = await readBatch(runtime.lake, id);
  if (!logged?.awaitsFile) return logged;
  await markOpen(runtime.lake, id);
  const finished = runtime.now().toISOString();
  const batch = await changeBatch(runtime, id, (current) =>
    current?.awaitsFile
      ? { ...current, awaitsFile: undefined, state: 'failed', finished, error: failureOf(error) }
      : undefined
  );
  // The job reports the failure.
  await runtime.startJob('batch', id);
  return batch;
}

/** Logs a file as one that has failed already, so nothing reads it until someone asks for a replay. */
export async function receiveAsFailed(
  runtime: Runtime,
  landed: ReceivedFile,
  { id: replayOf, error }: Batch
): Promise<void> {
  const fresh = { ...awaited(landed, runtime.now()), awaitsFile: undefined };
  const ended = { state: 'failed', finished: fresh.created, error, isClosed: true } as const;
  const facts = { received: landed.received, file: fileIn(landed), replayOf };
  const batch = await changeBatch(runtime, landed.id, (logged) =>
    logged ? undefined : { ...fresh, ...ended, ...facts }
  );
  await addToIndex(runtime.lake, batch as Batch);
}

function fileIn({ path, size, contentType, digest }: StoredFile): StoredFile {
  return { path, size, contentType, digest };
}

/** Leaves out whatever else the argument holds. */
export function deliveryIn(delivery: Delivery): Delivery {
  const { id, stream, name, sender, keyId, corrects, adds, isRefetched, archive } = delivery;
  return { id, stream, name, sender, keyId, corrects, adds, isRefetched, archive };
}

function awaited(delivery: Delivery, now: Date): Batch {
  if (!BATCH_ID.test(delivery.id)) throw new RangeError('Make the id of a batch with newBatchId');
  const created = now.toISOString();
  const progress = { state: 'received', awaitsFile: true, rows: NO_ROWS } as const;
  return { ...deliveryIn(delivery), created, ...progress, outputs: [] };
}
