import { CONFLICT, retryConflicts } from '../../../base/retry.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import { createJson } from '../../../lake/json-blob.ts';
import type { WriteOptions } from '../../../lake/lake.ts';
import type { LandedRecord } from '../../records/read.ts';
import { readRows } from '../parquet/read.ts';
import { writeParquet } from '../parquet/write.ts';
import {
  type Plan,
  type State,
  type Stored,
  statePath,
  systemFolder,
  type Tail,
  zoneFolder,
} from '../state.ts';
import { type Gathered, gather } from './gather.ts';
import { afterPlan } from './plan.ts';
import { type Step, weightOf, writingBytes } from './step.ts';
import { noteBatchFiles } from './supersede.ts';

const FILES_A_STEP = 200;

/** `step` is the last plan whose rows the file holds. */
export const parquetOptions = (step: number | string): WriteOptions => ({
  contentType: 'application/vnd.apache.parquet',
  metadata: { format: '1', step: String(step) },
});

/**
 * Writes the stored plan's next files, and returns how the state must then change. Any number of
 * runners may do so at once. Undefined when another has been faster.
 */
export async function carryOut(
  step: Step,
  stored: Stored,
  atHand?: Gathered
): Promise<Partial<State> | undefined> {
  const { runtime, stream } = step;
  const { state } = stored;
  const plan = state.plan as Plan;
  const range = { from: state.cursor, end: plan.to, repeat: true };
  const { byDate, unreadable } = atHand ?? (await gather(step, range, plan.eventTime));

  const all = Object.entries(plan.files);
  const files = all.slice(plan.written, plan.written + FILES_A_STEP);
  const pathOf = ([date, tail]: [string, Tail]): string =>
    `${zoneFolder(stream)}date=${date}/${plan.batch ? `batch-${plan.batch}` : 'part'}-${String(tail.step).padStart(8, '0')}.parquet`;
  const created = files.filter(([, tail]) => tail.step === state.step).map(pathOf);
  if (plan.batch) await noteBatchFiles(step, plan.batch, `${state.step}-${plan.written}`, created);

  const held = weightOf([...byDate.values()].flat());
  for (const file of files) {
    const [date, { bytes }] = file;
    const records = byDate.get(date) ?? [];
    await step.held.growTo(held - weightOf(records) + writingBytes(bytes));
    if (!(await addRows(step, stored, pathOf(file), records))) return undefined;
  }
  const written = plan.written + files.length;
  // A blob can become unreadable after it was planned, and retention must then keep it.
  const missed = new Map([...plan.unreadable, ...unreadable].map((blob) => [blob.path, blob]));
  const done = { ...plan, written, unreadable: [...missed.values()] };
  if (written < all.length) return { plan: done };
  if (missed.size > 0) {
    const report = `${systemFolder(stream)}unreadable/${state.step}.json`;
    await createJson(runtime.lake, report, { format: 1, blobs: done.unreadable });
    console.log(JSON.stringify({ compaction: stream, unreadable: missed.size, report }));
  }
  return afterPlan(state, done);
}

/**
 * Rows only ever replace a version of the file that was seen while the plan was still current, and
 * whoever completes the plan has replaced that version. So a runner that has fallen behind can bring
 * back no row: at worst it creates an empty file.
 */
function addRows(
  { runtime: { lake }, stream }: Step,
  { state, etag }: Stored,
  path: string,
  records: readonly LandedRecord[]
): Promise<boolean> {
  const attempt = async (): Promise<boolean | typeof CONFLICT> => {
    const blob = await lake.head(path);
    if ((await lake.head(statePath(stream)))?.etag !== etag) return false;
    if (blob === undefined) {
      await lake.create(path, writeParquet([], state.columns), parquetOptions(0));
      return attempt();
    }
    const last = Number(blob.metadata.step);
    if (last >= state.step) return true;
    try {
      const rows = last === 0 ? records : [...(await readRows(lake, blob)), ...records];
      const bytes = writeParquet(rows, state.columns);
      if (await lake.replace(path, bytes, parquetOptions(state.step), blob.etag)) return true;
    } catch (thrown) {
      if (!(thrown instanceof BlobChanged)) throw thrown;
    }
    return CONFLICT;
  };
  return retryConflicts(attempt);
}
