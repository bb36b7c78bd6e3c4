// Moves the rows in `curated/` into a new table. They may be the only copy, so they are read from
// there and not from `raw/`. All of them appear in the table's first commit.

import pMap from 'p-map';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import { readJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import { entriesFrom, newestVersion } from '../../../stream/commits.ts';
import { toDelta } from '../columns/delta-schema.ts';
import { offsetOf } from '../ranges.ts';
import { changeRequests } from '../requests.ts';
import { entriesOf } from '../steps/staged.ts';
import { Overtaken, type Step } from '../steps/step.ts';
import { NO_COLUMNS, parseSchema, type Unreadable } from '../table.ts';
import { reportUnreadable } from '../unreadable.ts';
import { checkStep, fromTheStart, landingKey, readStep } from './passes.ts';
import {
  changeOldState,
  type Move,
  type OldState,
  oldSystemFolder,
  readOldState,
} from './state.ts';

/** One bounded step. It makes no request once the table exists, and one if nothing is to move. */
export async function upgradeStep(step: Step): Promise<{ isDone: boolean }> {
  const { lake, stream } = step;
  const stored = step.table.snapshot.version < 0 ? await readOldState(lake, stream) : undefined;
  if (stored === undefined || stored.value.aside) return { isDone: true };
  const change = await changeAfter(step, stored.value).catch((thrown) => {
    throw thrown instanceof BlobChanged ? new Overtaken() : thrown;
  });
  if (change && !(await changeOldState(lake, stream, stored, change))) throw new Overtaken();
  await step.save({ trouble: undefined });
  return { isDone: false };
}

async function changeAfter(step: Step, old: OldState): Promise<Partial<OldState> | undefined> {
  const { move } = old;
  if (move?.turn !== old.turn) {
    const turn = crypto.randomUUID();
    return { turn, move: { ...(await begin(step, old)), turn } };
  }
  const change = await PHASES[move.phase](step, move, old);
  return change && { move: { ...move, ...change } };
}

type Phase = (step: Step, move: Move, old: OldState) => Promise<Partial<Move> | undefined>;

const PHASES: Record<Move['phase'], Phase> = {
  write: readStep,
  survey: readStep,
  check: checkStep,
  commit: commitMove,
};

async function begin(step: Step, old: OldState): Promise<Move> {
  await continueRequests(step, old);
  return {
    ...fromTheStart(),
    skipped: await unfinishedIn(step.lake, step.stream, old),
    schema: toDelta(NO_COLUMNS),
    eventTime: step.wantedEventTime,
  };
}

/** Someone may be waiting for a request's number to be served. */
async function continueRequests(step: Step, { served }: OldState): Promise<void> {
  const { lake, stream } = step;
  const old = await readJson<{ count: number }>(lake, `${oldSystemFolder(stream)}requests.json`);
  if (old === undefined) return;
  let isFirst = false;
  await changeRequests(lake, stream, ({ count }) => {
    isFirst = count === 0;
    return { count: Math.max(count, old.value.count) };
  });
  // Otherwise a new request has one of the old numbers, and the next run serves them all.
  if (isFirst) await step.save({ served });
}

/**
 * What the old run had begun and not completed: the event at its cursor, the batches that this one
 * supersedes, and the events of its plan. Retention has deleted none of those events' blobs, so the
 * table takes them from the journal, whole.
 */
async function unfinishedIn(lake: Lake, stream: Stream, old: OldState): Promise<string[]> {
  const { cursor, plan: { to } = { to: cursor } } = old;
  const from = { segment: cursor.sequence, index: cursor.index };
  const end = offsetOf({ segment: to.sequence, index: to.index });
  const last = Math.min(to.sequence, await newestVersion(lake, stream));
  const skipped: string[] = [];
  for await (const { event, at } of entriesFrom(lake, stream, from, last)) {
    if (offsetOf(at) > end) break;
    if (event.kind === 'payload.landed') skipped.push(landingKey(event));
    if (event.kind !== 'batch.done') continue;
    skipped.push(event.subject);
    if (offsetOf(at) === offsetOf(from)) skipped.push(...(event.data.supersedes ?? []));
  }
  return skipped;
}

async function commitMove(
  step: Step,
  move: Move,
  old: OldState
): Promise<Partial<Move> | undefined> {
  const { lake, stream, table } = step;
  const add = await entriesOf(step, move.staged);
  if (add === undefined) return fromTheStart();
  const notes = await reportUnreadable(lake, stream, table.notes, await leftOut(lake, stream, old));
  // First, since nothing here runs again after the commit. That job waits for it.
  await step.runtime.startJob('curated', stream);
  await step.commit({
    operation: 'CONVERT',
    dataChange: true,
    schema: parseSchema(move.schema),
    add,
    position: offsetOf({ segment: old.cursor.sequence, index: old.cursor.index }),
    sequence: table.sequence + move.rows,
    notes: { ...notes, settings: { eventTime: move.eventTime } },
  });
  return undefined;
}

/** The blobs that the old runs could not read. Those of a stored plan will be read again. */
async function leftOut(lake: Lake, stream: Stream, { step }: OldState): Promise<Unreadable[]> {
  const folder = `${oldSystemFolder(stream)}unreadable/`;
  const read = async ({ path }: { path: string }): Promise<Unreadable[]> =>
    Number.parseInt(path.slice(folder.length), 10) < step
      ? ((await readJson<{ blobs: Unreadable[] }>(lake, path))?.value.blobs ?? [])
      : [];
  const reports = everyItem((cursor) => lake.list(folder, { cursor }));
  return (await pMap(reports, read, { concurrency: CONNECTIONS })).flat();
}
