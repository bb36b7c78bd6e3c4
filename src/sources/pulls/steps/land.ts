// Turns what a run has fetched into batches, a group of pieces at a time. A group is digested,
// compared with what has landed, and landed without the records whose copy is live.

import { claim } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import { linesOf } from '../../../canonical/bytes.ts';
import { parseStream } from '../../../lake/stream.ts';
import { landFile } from '../../uploads/land.ts';
import { isDownload } from '../api/fetch.ts';
import { type Cursor, cursorFor, cursorOf } from '../api/incremental.ts';
import { parameterSets } from '../api/parameters.ts';
import { firstMember, memberOf, readMember, readPiece } from '../api/pieces.ts';
import { ndjsonOf } from '../api/records.ts';
import { storeCoverage } from '../followers/covered.ts';
import { feedSkipped } from '../followers/skipped.ts';
import { ALL_COMPARED, compareSome } from '../landed/compare.ts';
import {
  append,
  BATCH,
  countOf,
  entriesOf,
  filtered,
  joined,
  readSegment,
  SEGMENT_ENTRIES,
  storeSegment,
  WORDS,
} from '../landed/digests.ts';
import { copiesLeft, hasFailedToReplace, replaceFailed } from '../landed/failed.ts';
import { RECORDS_TYPE } from '../landed/files.ts';
import { rebuildSome } from '../landed/rebuild.ts';
import { retireSome } from '../landed/retire.ts';
import type { Comparison, Group, Landed, Landing, Rebuilding } from '../record.ts';
import { openValue, sealValue } from '../sealed.ts';
import { fetchesAll, isSnapshot } from '../start.ts';
import { landSnapshot } from './land-snapshot.ts';
import { nextBatchId, type RunStep, type Step, senderOf } from './step.ts';

const PIECES_PER_BATCH = 128;
/** What two segments, a sealed copy and what is left of one take beyond the step's allowance. */
const LANDING_BYTES = 16 * MIB;

export async function landSome(step: Step): Promise<void> {
  const { runtime, pull, run } = step;
  const pieces = run.http?.pieces ?? [];
  await claim(LANDING_BYTES);
  run.replaces ??= !isDownload(pull) && isSnapshot(runtime.config, pull);
  if (run.replaces) return (await landSnapshot(step, pieces)) ? finish(step) : undefined;
  // A source that had nothing says nothing against the records of the last run.
  if (pieces.length === 0 && run.landing === undefined) return finish(step);

  run.landing ??= begin(step);
  const { landing } = run;
  if (landing.rebuilding) {
    if (!(await rebuildSome(step, landing.rebuilding, landing.landed))) return;
    if (landing.rebuilding.into === 'older') landing.landed.since = undefined;
    landing.rebuilding = olderToRebuild(step, landing.landed);
    if (landing.rebuilding) return;
  }
  landing.comparison ??= comparisonOf(step, landing.landed);
  const { comparison, groups } = landing;
  const [first, last] = [groups[0], groups.at(-1)];
  if (last?.patience) await compareSome(step, comparison, last);
  else if (pieces.length > 0) groups.push(await groupOf(step, landing, pieces));
  else if (first && first.compared < comparison.copies.length)
    await compareSome(step, comparison, first);
  else if (first) await landFirst(step, landing);
  else if (hasFailedToReplace(run)) await replaceFailed(step);
  else await retire(step, landing, comparison);
}

/** Whether the run goes on from the pull's cursor. */
function isContinued({ runtime, pull: { incremental }, run, state }: Step): boolean {
  if (incremental === undefined || run.from) return false;
  return cursorFor(incremental, openValue<Cursor>(runtime, state.cursor)) !== undefined;
}

/** Whether the run may meet the records of any earlier run. */
const goesBack = (step: Step): boolean =>
  step.pull.incremental !== undefined && (!isContinued(step) || step.run.http?.wentBack === true);

function begin(step: Step): Landing {
  const { pull, run, state } = step;
  if (state.landed?.stream === run.stream) {
    const landed = structuredClone(state.landed);
    return { landed, rebuilding: olderToRebuild(step, landed), groups: [], own: [] };
  }
  const rebuilding: Rebuilding = { into: 'recent', lacksScope: !!pull.parameters, batches: [] };
  const landed = { stream: run.stream, recent: [], older: [] };
  const isSkipping = pull.skipUnchanged !== false;
  return { landed, rebuilding: isSkipping ? rebuilding : undefined, groups: [], own: [] };
}

/** Records that carry their time of change are not equal by chance to those of other parameters. */
const areTimed = ({ pull }: Step): boolean => pull.incremental?.field !== undefined;

function olderToRebuild(step: Step, { since }: Landed): Rebuilding | undefined {
  const { parameters, skipUnchanged } = step.pull;
  if (since === undefined || !goesBack(step) || skipUnchanged === false) return undefined;
  if (parameters && !areTimed(step)) return undefined;
  return { into: 'older', lacksScope: !!parameters, batches: [] };
}

/** A backfill only adds to what has landed. Any other run takes the copies out of it. */
function comparisonOf(step: Step, landed: Landed): Comparison {
  const { run } = step;
  const lists = goesBack(step) ? [landed.recent, landed.older] : [landed.recent];
  const copies = lists.flatMap((list) => (run.from ? list : list.splice(0)));
  return { copies, isContinued: isContinued(step), gone: [], failed: [], front: 0 };
}

async function groupOf(
  step: Step,
  { groups, comparison }: Landing,
  waiting: string[]
): Promise<Group> {
  const pieces: string[] = [];
  // Its batch has no id until it lands.
  const batches = [''];
  const parts: Uint32Array[] = [];
  for (
    let count = 0;
    waiting.length > 0 && pieces.length < PIECES_PER_BATCH && count < SEGMENT_ENTRIES;
  ) {
    pieces.push(waiting.shift() as string);
    const { lines, scopes } = await readPiece(step, pieces.at(-1) as string);
    const records = linesOf(lines);
    count += records.length;
    for (const [scope, length] of scopes) parts.push(entriesOf(records.splice(0, length), scope));
  }
  const digests = await storeSegment(step, joined(parts.map((entries) => ({ batches, entries }))));
  const group = { pieces, digests, compared: 0, checked: 0 };
  if (step.pull.skipUnchanged === false) return { ...group, compared: ALL_COMPARED };
  const isOnly = groups.length === 0 && waiting.length === 0;
  if (isOnly || !comparison?.copies.length) return group;
  // Its copies may begin in the segment at the front, or after it.
  return { ...group, compared: comparison.front, patience: 2 };
}

async function landFirst(step: Step, landing: Landing): Promise<void> {
  const { runtime, run } = step;
  const group = landing.groups[0] as Group;
  const fetched = await readSegment(step, group.digests);
  const id = nextBatchId(run);
  fetched.batches[0] = id;
  // Without its digests, nothing is known to have landed.
  const isNew = (index: number): boolean => !fetched.entries[index * WORDS + BATCH];
  const fresh = filtered(fetched, (at) => isNew(at / WORDS));
  const skipped = countOf(fetched) - countOf(fresh);
  if (skipped > 0)
    await feedSkipped(
      step,
      recordsOf(step, group, (index) => !isNew(index))
    );
  if (skipped < group.digests.count) {
    async function* members(): AsyncGenerator<Uint8Array> {
      yield firstMember(id);
      if (skipped === 0)
        for (const piece of group.pieces) yield (await readMember(step, piece)).bytes;
      else
        for await (const records of recordsOf(step, group, isNew))
          yield memberOf(ndjsonOf(records));
    }
    const file = {
      id,
      stream: parseStream(run.stream),
      name: `${run.pull}-${id}.ndjson.gz`,
      sender: senderOf(run),
    };
    await landFile(runtime, { ...file, contentType: RECORDS_TYPE, adds: 'always' }, members());
    run.batches.push(id);
  }
  landing.groups.shift();
  run.counts.records -= skipped;
  run.counts.skipped += skipped;
  await append(step, landing.own, run.from ? fresh : fetched);
  // Should the run fail from here on, the next must know of this batch and of every copy.
  const waiting = landing.groups.map(({ digests }) => digests);
  const copies = run.from ? [] : [...copiesLeft(landing), ...waiting];
  run.landed = { ...landing.landed, recent: [...landing.landed.recent, ...copies, ...landing.own] };
}

async function* recordsOf(
  step: RunStep,
  { pieces }: Group,
  isWanted: (index: number) => boolean
): AsyncGenerator<Uint8Array[]> {
  let index = 0;
  for (const piece of pieces) {
    const records = linesOf((await readPiece(step, piece)).lines).filter(() => isWanted(index++));
    if (records.length > 0) yield records;
  }
}

async function retire(step: Step, { landed, own }: Landing, comparison: Comparison): Promise<void> {
  const { runtime, pull, run } = step;
  const isByScope = !!pull.parameters && !fetchesAll(runtime.config, pull);
  const reach = { isByScope, keepsOlder: !!pull.incremental, keepsScopeless: areTimed(step) };
  if (!run.from) {
    await retireSome(step, comparison, own, landed, reach);
    if (comparison.copies.length > 0) return;
  }
  await finish(step, { ...landed, recent: [...landed.recent, ...own] });
}

/** All is in `landing/`, so the cursor moves. */
async function finish(step: Step, landed?: Landed): Promise<void> {
  const { runtime, pull, run } = step;
  const sets = await parameterSets(step);
  const reached = sets.length > 0 ? openValue<Cursor>(runtime, run.http?.reached) : undefined;
  if (reached) run.cursor = sealValue(runtime, pull.stream, cursorOf(reached));
  if (reached && pull.parameters) run.covered = await storeCoverage(step, sets);
  Object.assign(run, { phase: 'await', landed, http: undefined, landing: undefined });
}
