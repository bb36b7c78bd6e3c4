// The follower that writes a stream's table, and Lakegate's only writer there. A step takes in new
// events when they are due, and then does a short piece of other work, so they never wait long.

import { hasCode, type LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { changeJson } from '../../lake/json-blob.ts';
import type { Stream } from '../../lake/stream.ts';
import { commitDelayMs } from '../../operations/config/settings/query.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Progress } from '../../operations/jobs/job.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { requireCommit } from '../../stream/commits.ts';
import { type Follow, wakeRetention } from '../followers.ts';
import { maintain } from './delta/maintain.ts';
import { positionAt, startOf } from './ranges.ts';
import { NO_STATE, type State, stagedFilesIn, statePath } from './state.ts';
import { compactedIn } from './status.ts';
import { append, MAX_READS } from './steps/append.ts';
import { eraseSome } from './steps/erase.ts';
import { expireSome } from './steps/expire.ts';
import { goOn } from './steps/large-event.ts';
import { mergeSome } from './steps/merge.ts';
import { recountSome } from './steps/recount.ts';
import { followSettings, rewriteSome } from './steps/rewrite.ts';
import { Overtaken, Step } from './steps/step.ts';
import { upgradeStep } from './upgrade/step.ts';

/** Until the next step, by what a piece of work has left to do. */
const WAIT_MS = { more: 0, memory: 500, nothing: Infinity };
/** The waiting events share a step with new ones. */
const READS_OF_WAITING = 500;

export const follow: Follow = async (runtime, { stream, newest, background }) => {
  let step: Step | undefined;
  try {
    step = await Step.open(runtime, stream, background);
    return progressAfter(await work(step, newest));
  } catch (thrown) {
    // The lake itself may be what failed, and the first error is the one to report.
    await step?.removeIfErased().catch(() => undefined);
    if (thrown instanceof Overtaken) return { done: false };
    if (hasCode(thrown, 'table_changed')) return stop(runtime, stream, thrown.message);
    const { code = '', reason } = loggable(thrown);
    await noteTrouble(runtime, stream, code, reason).catch(() => undefined);
    throw thrown;
  }
};

const progressAfter = (waitMs: number): Progress =>
  waitMs === Infinity ? { done: true } : { done: false, waitMs: Math.max(0, waitMs) };

/** Gives the time until the next step. */
async function work(step: Step, newest: number): Promise<number> {
  const { runtime, stream } = step;
  if (!(await upgradeStep(step)).isDone) return 0;
  // A file that cannot be read must not hold up new rows, checkpoints or the rebuild that mends it.
  let damage: LakegateError | undefined;
  const putAside = (thrown: unknown): undefined => {
    if (!hasCode(thrown, 'state_unreadable')) throw thrown;
    damage ??= thrown;
  };
  const erasure = (!step.isBroken && (await eraseSome(step).catch(putAside))) || 'nothing';
  if (erasure === 'alone') return 0;
  if (!(await beginRun(step))) return 0;
  const { enabled = true } = settingsOf(runtime.config, stream).query ?? {};
  const { run, staged, rewrite } = step.state;
  // A staged event may be unable to end before the rebuild.
  if (step.isRebuildWanted || (!staged && (enabled || run || rewrite))) await followSettings(step);
  if (step.isBroken) {
    const left = await rewriteSome(step, 1);
    await step.save({ trouble: undefined });
    return WAIT_MS[left];
  }

  const last = Math.max(enabled ? newest : 0, run?.target ?? 0);
  const untilNew = await takeNew(step, last).catch(putAside);
  const other = async (): Promise<number> => {
    // The rebuild is what lets a correction go on whose old rows are in a lost file.
    if (untilNew === undefined) return WAIT_MS[await rewriteSome(step, 1)];
    return step.state.staged ? 0 : tidy(step, untilNew === 0, damage === undefined);
  };
  const untilOther = await other().catch(putAside);
  const waits = [WAIT_MS[erasure], untilNew ?? Infinity, untilOther ?? Infinity];
  const served = servedBy(step);
  await step.save({ ...served, ...(!damage && { trouble: undefined }) });
  // A table that commits only on request may have kept a rule waiting for days.
  if (served.served !== undefined) await wakeRetention(runtime, stream);

  const keep = new Set(stagedFilesIn(step.state).flatMap(({ names }) => names));
  const now = runtime.now();
  const { nextAt = Infinity } = await maintain(step.lake, stream, step.table.snapshot, now, keep);
  // Its backoff would slow the work that can go on, so it is raised once there is none.
  if (damage && Math.min(...waits) === Infinity) throw damage;
  return Math.min(...waits, nextAt - now.getTime());
}

/** A request takes in every payload acknowledged before it. False while those are not all known. */
async function beginRun(step: Step): Promise<boolean> {
  const { count } = step.requests;
  const { run, served } = step.state;
  if (count <= (run?.request ?? served)) return true;
  const { journal, registry } = step.runtime;
  // And every contract pushed before it, which this isolate may not have heard of.
  await registry.log.latest();
  const { version, isComplete } = await journal.flush(step.stream);
  if (isComplete) await step.save({ run: { request: count, target: version } });
  return isComplete;
}

function servedBy(step: Step): Partial<State> {
  const { run, rewrite } = step.state;
  if (!run || rewrite || step.isRebuildWanted || compactedIn(step.table) < run.target) return {};
  return { run: undefined, served: run.request };
}

/** Up to the end of the journal's segment `last`. Gives the time until more of them are due. */
async function takeNew(step: Step, last: number): Promise<number> {
  const end = startOf(last + 1);
  const { staged } = step.state;
  if (staged) await goOn(step, staged);
  else if (step.table.position < end) {
    const waitMs = await timeUntilDue(step);
    if (waitMs > 0) return waitMs;
    await append(step, [[step.table.position, end]], MAX_READS);
  }
  return step.table.position < end ? 0 : Infinity;
}

/** The coordinator starts the job when they are due, but other work brings steps in between. */
async function timeUntilDue({ runtime, stream, table, state }: Step): Promise<number> {
  const { segment } = positionAt(table.position);
  if (segment <= (state.run?.target ?? 0)) return 0;
  const delayMs = commitDelayMs(settingsOf(runtime.config, stream).query);
  const { time } = await requireCommit(runtime.lake, stream, segment);
  return Math.min(delayMs, Date.parse(time) + delayMs - runtime.now().getTime());
}

/** The work that new events do not wait for. Gives the time until there is more of it. */
async function tidy(step: Step, isBehind: boolean, isSound: boolean): Promise<number> {
  const { waiting } = step.table.notes;
  // A backlog adds a full file with each step, and a rewrite must gain on it.
  const rewrite = await rewriteSome(step, isBehind ? 2 : 1);
  const isAdmitting = rewrite === 'nothing' && !step.state.rewrite && waiting.length > 0;
  if (isAdmitting) await append(step, waiting, READS_OF_WAITING);
  if (step.state.staged) return 0;
  // A rebuild may be for a file that no merge can read.
  const merge = step.isRebuildWanted && rewrite !== 'nothing' ? 'nothing' : await mergeSome(step);
  const isIdle = !isAdmitting && rewrite === 'nothing' && merge === 'nothing';
  const recount = isIdle ? await recountSome(step) : 'nothing';
  const untilExpiry = isIdle && isSound && !isBehind ? await expireSome(step) : Infinity;
  const waits = [rewrite, merge, recount].map((left) => WAIT_MS[left]);
  return Math.min(isAdmitting ? 0 : Infinity, untilExpiry, ...waits);
}

/** Each later commit to the journal, and each request, brings another look at the table. */
async function stop(runtime: Runtime, stream: Stream, reason: string): Promise<Progress> {
  const code = 'table_changed';
  const since = await noteTrouble(runtime, stream, code, reason);
  console.log(JSON.stringify({ table: stream, code }));
  const event = { kind: 'table.stopped', subject: since, time: since, data: { code } } as const;
  await runtime.journal.append(stream, [event]);
  return { done: true };
}

/** Gives the time since which the table has had it. A stop outlasts other failures. */
async function noteTrouble(
  { lake, now }: Runtime,
  stream: Stream,
  code: string,
  reason: string | undefined
): Promise<string> {
  const state = await changeJson<State>(lake, statePath(stream), (old = NO_STATE) => {
    const { trouble } = old;
    if (trouble?.code === code && trouble.reason === reason) return undefined;
    if (trouble?.code === 'table_changed' && code === 'lake_unavailable') return undefined;
    const since = trouble?.code === code ? trouble.since : now().toISOString();
    return { ...old, trouble: { code, reason, since } };
  });
  return state?.trouble?.since ?? '';
}
