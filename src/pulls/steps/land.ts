// Turns what a run has fetched into batches, a group of pieces at a time. A group is digested,
// compared with what has landed, and landed without the records whose copy is live.

import { linesOf } from '../../canonical/bytes.ts';
import { parseStream } from '../../lake/stream.ts';
import { MIB } from '../../units.ts';
import { landFile } from '../../uploads/land.ts';
import { isDownload } from '../api/fetch.ts';
import { type Cursor, cursorFor, cursorOf } from '../api/incremental.ts';
import { parameterSets } from '../api/parameters.ts';
import { firstMember, memberOf, readMember, readPiece } from '../api/pieces.ts';
import { ndjsonOf } from '../api/records.ts';
import { storeCoverage } from '../followers/covered.ts';
import { feedSkipped } from '../followers/skipped.ts';
import { type Comparison, compareSome, type Group } from '../landed/compare.ts';
import {
  append,
  BATCH,
  countOf,
  entriesOf,
  filtered,
  joined,
  type Landed,
  readSegment,
  SEGMENT_ENTRIES,
  type StoredSegment,
  storeSegment,
  WORDS,
} from '../landed/digests.ts';
import { type Rebuilding, rebuildSome } from '../landed/rebuild.ts';
import { retireSome, supersedeFailed } from '../landed/retire.ts';
import { fetchesAll, isSnapshot } from '../snapshot.ts';
import { stow, unstow } from '../stow.ts';
import { landSnapshot } from './land-snapshot.ts';
import { nextBatchId, type RunStep, type Step, senderOf } from './step.ts';

const PIECES_PER_BATCH = 128;
/** Two segments, a sealed copy, what is left of one, and a piece. */
const LANDING_BYTES = 44 * MIB;

export interface Landing {
  /** What had landed before the run, and what it leaves as it retires that. */
  readonly landed: Landed;
  rebuilding?: Rebuilding | undefined;
  comparison?: Comparison | undefined;
  group?: Group | undefined;
  /** The digests of the groups that have landed. */
  readonly own: StoredSegment[];
}

export async function landSome(step: Step): Promise<void> {
  const { runtime, pull, run } = step;
  const pieces = run.http?.pieces ?? [];
  await step.reserve(LANDING_BYTES);
  if (isDownload(pull)) return finish(step);
  run.replaces ??= isSnapshot(runtime.config, pull);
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
  const { comparison, group } = landing;
  if (group && group.compared < comparison.copies.length)
    await compareSome(step, comparison, group);
  else if (group) await landGroup(step, landing, group);
  else if (pieces.length > 0) landing.group = await groupOf(step, pieces);
  else await retire(step, landing, comparison);
}

/** Whether the run goes on from the pull's cursor. */
function isContinued({ runtime, pull: { incremental }, run, state }: Step): boolean {
  if (incremental === undefined || run.from) return false;
  return cursorFor(incremental, unstow<Cursor>(runtime, state.cursor)) !== undefined;
}

/** Whether the run may meet the records of any earlier run. */
const goesBack = (step: Step): boolean =>
  step.pull.incremental !== undefined && (!isContinued(step) || step.run.http?.wentBack === true);

function begin(step: Step): Landing {
  const { pull, run, state } = step;
  if (state.landed?.stream === run.stream) {
    const landed = structuredClone(state.landed);
    return { landed, rebuilding: olderToRebuild(step, landed), own: [] };
  }
  const rebuilding: Rebuilding = { into: 'recent', lacksScope: !!pull.parameters, batches: [] };
  const landed = { stream: run.stream, recent: [], older: [] };
  return { landed, rebuilding: pull.skipUnchanged === false ? undefined : rebuilding, own: [] };
}

function olderToRebuild(step: Step, { since }: Landed): Rebuilding | undefined {
  const { parameters, skipUnchanged } = step.pull;
  const isNeeded = since !== undefined && goesBack(step) && !parameters && skipUnchanged !== false;
  return isNeeded ? { into: 'older', lacksScope: false, batches: [] } : undefined;
}

/** A backfill only adds to what has landed. Any other run takes the copies out of it. */
function comparisonOf(step: Step, landed: Landed): Comparison {
  const { run } = step;
  const lists = goesBack(step) ? [landed.recent, landed.older] : [landed.recent];
  const copies = lists.flatMap((list) => (run.from ? list : list.splice(0)));
  return { copies, isContinued: isContinued(step), gone: [], failed: [] };
}

async function groupOf(step: Step, waiting: string[]): Promise<Group> {
  const pieces: string[] = [];
  const batches = [nextBatchId(step.run)];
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
  const compared = step.pull.skipUnchanged === false ? Number.MAX_SAFE_INTEGER : 0;
  return { pieces, digests, compared, checked: 0 };
}

async function landGroup(step: Step, landing: Landing, group: Group): Promise<void> {
  const { runtime, run } = step;
  const fetched = await readSegment(step, group.digests);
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
    const id = nextBatchId(run);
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
    await landFile(
      runtime,
      { ...file, contentType: 'application/x-ndjson', adds: 'always' },
      members()
    );
    run.batches.push(id);
  }
  run.counts.records -= skipped;
  run.counts.skipped += skipped;
  await append(step, landing.own, run.from ? fresh : group.digests);
  landing.group = undefined;
  // Should the run fail from here on, the next must know of this batch.
  const unmet = run.from ? [] : (landing.comparison?.copies ?? []);
  run.landed = { ...landing.landed, recent: [...landing.landed.recent, ...unmet, ...landing.own] };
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
  // A backfill retires nothing, and looks only for what is left of failed batches.
  const reach = { isByScope: isByScope && !run.from, keepsOlder: !!pull.incremental && !run.from };
  await retireSome(step, comparison, own, landed, reach);
  if (comparison.copies.length > 0) return;
  await supersedeFailed(step, comparison.failed);
  await finish(step, { ...landed, recent: [...landed.recent, ...own] });
}

/** All is in `landing/`, so the cursor moves. */
async function finish(step: Step, landed?: Landed): Promise<void> {
  const { runtime, pull, run } = step;
  const sets = await parameterSets(step);
  const reached = sets.length > 0 ? unstow<Cursor>(runtime, run.http?.reached) : undefined;
  if (reached) run.cursor = stow(runtime, pull.stream, cursorOf(reached));
  if (reached && pull.parameters) run.covered = await storeCoverage(step, sets);
  Object.assign(run, { phase: 'await', landed, http: undefined, landing: undefined });
}
