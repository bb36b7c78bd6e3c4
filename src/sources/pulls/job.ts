import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { withAllowance } from '../../base/memory.ts';
import { pullNamed } from '../../operations/config/settings/pulls.ts';
import { isFtp } from '../../operations/config/settings/secure-url.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import type { Background } from '../../pipeline/submission.ts';
import { fetchSome } from './api/fetch.ts';
import { digestOfSettings } from './start.ts';
import { type ActiveRun, changeState, type PullState, readState } from './state.ts';
import { awaitBatches, close } from './steps/close.ts';
import { landSome } from './steps/land.ts';
import { setBack } from './steps/setback.ts';
import { Pause } from './steps/step.ts';

/** Takes a run one step: fetch (as often as it takes), land, await its batches, close. */
export const advance: Advance = async (runtime, job, background) => {
  const [name = '', id] = job.split(' ');
  const state = await readState(runtime.lake, name);
  const stored = state.run;
  if (stored === undefined || stored.id !== id) return { done: true };
  if (stored.phase === 'close') return close(runtime, stored).then(() => ({ done: true }));
  const waitMs = Date.parse(stored.waitsUntil ?? '') - +runtime.now();
  if (waitMs > 0) return { done: false, waitMs };

  const before = { ...stored, waitsUntil: undefined };
  const { landed = state.landed, ...run } = await afterStep(runtime, state, before, background);
  const next = { ...run, step: stored.step + 1, updated: runtime.now().toISOString() };
  let isFirst = false;
  await changeState(runtime.lake, name, (now) => {
    isFirst = now.run?.id === id && now.run?.step === stored.step;
    if (!isFirst) return undefined;
    const { cursor, covered } = next.cursor ? next : now;
    return { ...now, run: next, cursor, covered, landed: landed ?? undefined };
  });
  // Of two runners, the one that comes second leaves the run to the other.
  return { done: !isFirst };
};

/** Throws only while the lake or the isolate is unwell, so that the step is taken again. */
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
    if (isExpected && /^(lake_|overloaded$|state_unreadable$)/.test(thrown.code)) throw thrown;
    if (!isExpected) console.log(JSON.stringify({ pull: before.pull, ...loggable(thrown) }));
    const error = isExpected
      ? thrown
      : new LakegateError('internal_error', 'The gateway failed. Its log tells where.');
    // Only a fault of the source is sure to leave a draft whose work is stored.
    const run = error.code.startsWith('pull_') ? draft : structuredClone(before);
    setBack(run, error, pullNamed(runtime.config, run.pull)?.retrySeconds ?? 0, runtime.now());
    return run;
  }
}

async function takeStep(
  runtime: Runtime,
  state: PullState,
  run: ActiveRun,
  background: Background
): Promise<void> {
  if (run.phase === 'await') return awaitBatches(runtime, state, run);
  const pull = pullNamed(runtime.config, run.pull);
  if (pull === undefined || digestOfSettings(pull) !== run.settings) {
    throw new LakegateError('pull_changed', 'The settings changed during the run. Run it again.');
  }
  const overHttp = run.phase === 'land' ? landSome : fetchSome;
  const take = isFtp(pull.url) ? (await import('./ftp/poll.ts')).poll : overHttp;
  await withAllowance(() => take({ runtime, pull, state, run, background }));
}
