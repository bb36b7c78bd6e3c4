import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../base/invocation.ts';
import { withAllowance } from '../../base/memory.ts';
import { DAY_MS, MINUTE_MS } from '../../base/units.ts';
import { pullNamed } from '../../operations/config/settings/pulls.ts';
import { isFtp } from '../../operations/config/settings/secure-url.ts';
import type { Progress } from '../../operations/jobs/job.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import { fetchSome } from './api/fetch.ts';
import { hasFailedToReplace, replaceFailed } from './landed/failed.ts';
import type { ActiveRun, PullState } from './record.ts';
import { digestOfSettings, isHeldBack, nextRunOf, openIfDue } from './start.ts';
import { changeState, readState } from './state.ts';
import { awaitBatches, close } from './steps/close.ts';
import { landSome } from './steps/land.ts';
import { retryOrFail } from './steps/retry.ts';
import { Pause } from './steps/step.ts';

/** A pull with no schedule sleeps too, or recovery would wake it to read its state each time. */
const UNSCHEDULED_MS = 30 * DAY_MS;
const UNMENDED_MS = 5 * MINUTE_MS;

/**
 * The job of one pull. It takes the run one step: fetch (as often as it takes), land, await its
 * batches, close. Between runs it sleeps.
 */
export const advance: Advance = async (runtime, name, background) => {
  const state = await readState(runtime.lake, name);
  const stored = state.run;
  if (stored === undefined) return betweenRuns(runtime, name);
  if (stored.phase === 'close') return close(runtime, stored).then(() => ({ done: false }));
  if (isHeldBack(state, stored)) return { done: false, waitMs: UNSCHEDULED_MS };
  const waitMs = Date.parse(stored.waitsUntil ?? '') - +runtime.now();
  if (waitMs > 0) return { done: false, waitMs };

  const before = { ...stored, waitsUntil: undefined };
  const { landed = state.landed, ...run } = await afterStep(runtime, state, before, background);
  const next = { ...run, step: stored.step + 1, updated: runtime.now().toISOString() };
  await changeState(runtime.lake, name, (now) => {
    if (now.run?.id !== stored.id || now.run.step !== stored.step) return undefined;
    const { cursor, covered } = next.cursor ? next : now;
    return { ...now, run: next, cursor, covered, landed: landed ?? undefined };
  });
  return { done: false };
};

async function betweenRuns(runtime: Runtime, name: string): Promise<Progress> {
  const pull = pullNamed(runtime.config, name);
  if (pull === undefined) return { done: true };
  const time = runtime.now();
  if (await openIfDue(runtime, { name, pull }, time)) return { done: false };
  const next = nextRunOf(pull, time);
  return { done: false, waitMs: next ? Math.max(0, +next - +runtime.now()) : UNSCHEDULED_MS };
}

/** Throws only while the lake, a Durable Object or the isolate fails, so that the step is taken again. */
async function afterStep(
  runtime: Runtime,
  state: PullState,
  before: ActiveRun,
  background: Background
): Promise<ActiveRun> {
  const draft = structuredClone(before);
  try {
    await takeStep(runtime, state, draft, background);
    return draft;
  } catch (thrown) {
    if (thrown instanceof Pause) {
      return { ...draft, waitsUntil: new Date(thrown.until).toISOString() };
    }
    const isExpected = thrown instanceof LakegateError;
    if (isExpected && /^(lake_|coordinator_|overloaded$|state_unreadable$)/.test(thrown.code))
      throw thrown;
    if (!isExpected) console.log(JSON.stringify({ pull: before.pull, ...loggable(thrown) }));
    const error = isExpected
      ? thrown
      : new LakegateError('internal_error', 'The gateway failed. Its log tells where.');
    // Only a fault of the source is sure to leave a draft whose work is stored.
    const run = error.code.startsWith('pull_') ? draft : structuredClone(before);
    if (run.phase === 'await' && hasFailedToReplace(run)) {
      // Its end would let a replay double the records, so it waits until the cause is mended.
      const waitsUntil = new Date(+runtime.now() + UNMENDED_MS).toISOString();
      return { ...run, waitsUntil, lastError: { code: error.code, message: error.message } };
    }
    retryOrFail(run, error, pullNamed(runtime.config, run.pull)?.retrySeconds ?? 0, runtime.now());
    return run;
  }
}

async function takeStep(
  runtime: Runtime,
  state: PullState,
  run: ActiveRun,
  background: Background
): Promise<void> {
  if (run.phase === 'await') {
    // A run that has failed midway, too, must take what it has landed out of a replay.
    if (!hasFailedToReplace(run)) return awaitBatches(runtime, state, run);
    return withAllowance(() => replaceFailed({ runtime, run }));
  }
  const pull = pullNamed(runtime.config, run.pull);
  if (pull === undefined || digestOfSettings(pull) !== run.settings) {
    throw new LakegateError('pull_changed', 'The settings changed during the run. Run it again.');
  }
  const overHttp = run.phase === 'land' ? landSome : fetchSome;
  const take = isFtp(pull.url) ? (await import('./ftp/poll.ts')).poll : overHttp;
  await withAllowance(() => take({ runtime, pull, state, run, background }));
}
