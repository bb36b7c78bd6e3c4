// What the batch log keeps of a file: its rejected rows, messages, a sample and staged parts.

import { unlessRefused } from '../../../../base/errors/error.ts';
import { claim } from '../../../../base/memory.ts';
import type { Chunk } from '../../../../formats/chunk.ts';
import type { CsvPlan } from '../../../../formats/csv/plan/plan.ts';
import { canonicalLines } from '../../../../formats/records/ndjson.ts';
import { refuseNewer } from '../../../../lake/stored-format.ts';
import { fileContext } from '../../../../pipeline/records.ts';
import { discreetMessage } from '../../../../pipeline/redaction/index.ts';
import type { Rejection, Rules } from '../../../../pipeline/steps.ts';
import { hasEnded, isAtRest, isHeld } from '../../../../sources/batches/batch.ts';
import { LandedFile } from '../../../../sources/batches/landed-file.ts';
import {
  changeBatch,
  idInIndex,
  markErased,
  OPEN,
  readBatch,
} from '../../../../sources/batches/log.ts';
import type { LoggedBatch } from '../../../../sources/batches/record.ts';
import { unlessGone } from '../../../../sources/pulls/landed/files.ts';
import { COPIES } from '../../../../sources/uploads/copy.ts';
import { blobsUnder } from '../../blobs.ts';
import { editsIn, readingsOf, unlessUnreadable } from './matching.ts';
import {
  ERASED_MESSAGE,
  type Examine,
  isLater,
  isQuotedIn,
  left,
  mayBeQuotedIn,
  type Task,
} from './task.ts';

/** The bytes, their text, the rows, and the same again. */
const COPIES_OF_ROWS = 8;
/** A batch that began so long ago reads its file again before it publishes. */
const LAPSED = new Date(0).toISOString();

/** Whether a batch of the stream that is not too late for the erasure is being copied or read. */
export async function isBatchAtWork(task: Task): Promise<boolean> {
  const { lake } = task.runtime;
  for (const folder of [COPIES, OPEN]) {
    for (const { path } of await blobsUnder(lake, folder)) {
      const batch = await readBatch(lake, path.slice(folder.length).split('.')[0] as string);
      if (batch?.stream !== task.stream || isAtRest(batch)) continue;
      const isAtWork = folder === COPIES || !batch.awaitsFile;
      if (isAtWork && !isLater(task, batch.received ?? batch.created)) return true;
    }
  }
  return false;
}

/** A sample has short hashes of values, on which a guess can be tried. Replays share the file. */
export async function forgetSamples(task: Task, id: string | undefined): Promise<void> {
  const batch = await changeBatch(task.runtime, id ?? '', (logged) =>
    logged?.sample && hasEnded(logged) ? { ...logged, sample: undefined } : undefined
  );
  // So that the file, if it is sent again, is not kept.
  if (batch && !task.seal) await markErased(task.runtime, batch.id, task.erasure, 'some');
  for (const child of [batch?.replayedBy, batch?.restoredBy]) {
    if (child) await forgetSamples(task, child);
  }
}

export const examineBatch: Examine = async (task, item) => {
  const { runtime } = task;
  const batch = await readBatch(runtime.lake, idInIndex(item));
  if (batch === undefined || isLater(task, batch.received)) return undefined;
  const isQuoting = (message?: string): boolean =>
    message !== ERASED_MESSAGE && mayBeQuotedIn(task, message);
  const isStale = await hasStaleParts(task, batch);
  // Retention may have taken its file before its parts were erased.
  const hasSample = batch.sample && batch.erased?.erasure === task.erasure && hasEnded(batch);
  if (
    !isStale &&
    !hasSample &&
    ![batch.error, batch.held, batch.retrying, ...(batch.files ?? []).map((it) => it.error)].some(
      (it) => isQuoting(it?.message)
    )
  ) {
    const isNamed = !task.seal && mayBeQuotedIn(task, batch.name);
    return isNamed ? left(`The name of the file of batch ${batch.id} holds a subject.`) : undefined;
  }
  const without = <Said extends { message: string }>(said?: Said): Said | undefined =>
    said && isQuoting(said.message) ? { ...said, message: ERASED_MESSAGE } : said;
  const apply = async (): Promise<boolean> => {
    const changed = await changeBatch(runtime, batch.id, (now) => {
      if (now === undefined) return undefined;
      const { error, held, retrying, work } = now;
      const lapses = isStale && isHeld(now) && work?.phase === 'settle';
      return {
        ...{ ...now, error: without(error), held: without(held), retrying: without(retrying) },
        files: now.files?.map((file) => ({ ...file, error: without(file.error) })),
        sample: hasSample ? undefined : now.sample,
        work: lapses ? { ...work, began: LAPSED } : work,
      };
    });
    // No listing shows staged blocks. A batch that is decided on may publish at these paths.
    const left = isStale ? changed?.work : undefined;
    for (const { path } of (left && 'parts' in left && left.parts) || []) {
      if (isHeld((await readBatch(runtime.lake, batch.id)) as LoggedBatch))
        await runtime.lake.remove(path);
    }
    return true;
  };
  return { outcome: 'rewritten', apply };
};

/** Whether it is held with parts that were read from a file which an erasure has changed since. */
async function hasStaleParts(
  { runtime, erasure, seal }: Task,
  batch: LoggedBatch
): Promise<boolean> {
  const { work, file } = batch;
  if (!isHeld(batch) || work?.phase !== 'settle' || work.began === LAPSED || !file) return false;
  // A file that was sealed already stays as it is, though its parts may show a field that is new.
  if (seal) return true;
  const blob = await runtime.lake.head(file.path);
  return blob === undefined || blob.metadata.erasure === erasure;
}

/** A row keeps its place in the list, so the batch's counts hold. Its line in the file is empty. */
export const examineRejected: Examine = async (task, { path, size }) => {
  const { lake } = task.runtime;
  const id = path.split('/').at(-2) as string;
  if (isLater(task, (await readBatch(lake, id))?.received)) return undefined;
  await claim(COPIES_OF_ROWS * size);
  const blob = await lake.read(path);
  if (blob === undefined) return undefined;
  refuseNewer(path, blob.metadata.format);
  const lines = Buffer.from(blob.bytes).toString().split('\n').slice(0, -1);
  const rows: Rejection[] = lines.map((line) => JSON.parse(line));
  const isErased = task.seal ? undefined : await rowMatcher(task, id);
  let records = 0;
  for (const [at, row] of rows.entries()) {
    const { text, violations, ...facts } = row;
    if (isErased ? !isErased(row) : text === undefined) continue;
    const message = isErased ? ERASED_MESSAGE : discreetMessage(row);
    lines[at] = JSON.stringify({ ...facts, message });
    records++;
  }
  if (records === 0) return undefined;
  const apply = (): Promise<boolean> =>
    lake.replace(path, Buffer.from(`${lines.join('\n')}\n`), blob, blob.etag);
  return { outcome: 'rewritten', apply };
};

async function rowMatcher(task: Task, id: string): Promise<(row: Rejection) => boolean> {
  const readings = await readingsOf(task, 'file');
  const rules = readings[0] as Rules;
  const plan = await planOf(task, id, readings);
  return ({ line, code, text, message, violations }) => {
    if (message === ERASED_MESSAGE) return false;
    if (isQuotedIn(task, JSON.stringify([message, violations]))) return true;
    if (text === undefined) return false;
    const json = plan ? undefined : unlessRefused(() => canonicalLines(Buffer.from(text), 1));
    const rejected = [{ line, code, message, text }];
    const unread: Chunk = { records: Buffer.of(), lines: Uint32Array.of(), rejected };
    return (
      editsIn(task, json?.lines.length ? json : unread, { rules, isRefused: true, plan }).size > 0
    );
  };
}

/** How the rows of the batch's file are read, if it is a table and is still there. */
async function planOf(
  { runtime }: Task,
  id: string,
  readings: readonly Rules[]
): Promise<CsvPlan | undefined> {
  const { name, file: kept } = (await readBatch(runtime.lake, id)) ?? {};
  if (kept === undefined) return undefined;
  let file: LandedFile | undefined;
  try {
    file = await LandedFile.open(runtime, kept.path);
    for (const rules of readings) {
      const context = { ...fileContext(rules), name, contentType: kept.contentType };
      const { cursor } = (await file.firstCheckpoint(context).catch(unlessUnreadable)) ?? {};
      if (cursor?.kind === 'csv') return cursor.plan;
    }
  } catch (thrown) {
    unlessGone(thrown);
  } finally {
    file?.close();
  }
  return undefined;
}
