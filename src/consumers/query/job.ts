import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../base/invocation.ts';
import { Claim } from '../../base/memory.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { DEFAULT_EVERY_MINUTES } from '../../operations/config/settings/query.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Progress } from '../../operations/jobs/job.ts';
import { type Follow, wakeRetention } from '../followers.ts';
import { currentColumns } from './columns/from-contract.ts';
import { changeRequests, readRequests } from './requests.ts';
import { type Run, readState, type State, type Stored, writeState } from './state.ts';
import { carryOut } from './steps/carry-out.ts';
import { gather } from './steps/gather.ts';
import { planOf } from './steps/plan.ts';
import type { Step } from './steps/step.ts';
import { removeSuperseded } from './steps/supersede.ts';

export const follow: Follow = async (runtime, { stream, newest, background }) => {
  const { lake } = runtime;
  const step = { runtime, stream, held: new Claim() };
  const before = await readState(lake, stream);
  const due = await nextStep(step, before.state, newest);
  if (due.done || due.waitMs) return due;
  try {
    await work(step, before, newest, background);
  } catch (thrown) {
    const { code = '', reason } = loggable(thrown);
    const failure = { turn: before.state.turn, code, reason };
    // The lake itself may be what failed, and the first error is the one to report.
    await changeRequests(lake, stream, (old) => ({ ...old, failure })).catch(() => undefined);
    throw thrown;
  }
  return nextStep(step, (await readState(lake, stream)).state, newest);
};

/** A run that is under way or was asked for goes on at once. Others keep their pause. */
async function nextStep(
  { runtime, stream }: Step,
  state: State,
  newest: number
): Promise<Progress> {
  if (state.run || (await readRequests(runtime.lake, stream)).count > state.served) {
    return { done: false };
  }
  const { enabled = true, everyMinutes = DEFAULT_EVERY_MINUTES } =
    settingsOf(runtime.config, stream).query ?? {};
  if (!enabled || newest < state.cursor.sequence) return { done: true };
  const due = new Date(state.updated ?? 0).getTime() + everyMinutes * MINUTE_MS;
  return { done: false, waitMs: Math.max(0, due - runtime.now().getTime()) };
}

async function work(
  step: Step,
  stored: Stored,
  newest: number,
  background: Background
): Promise<void> {
  const { runtime, stream } = step;
  const { state } = stored;
  if (state.run?.target === undefined) {
    return commit(step, stored, { run: await begin(step, state, newest) });
  }
  if (state.plan) return commit(step, stored, await carryOut(step, stored));
  if (!(await removeSuperseded(step, state.cursor))) return commit(step, stored, {});

  const eventTime = settingsOf(runtime.config, stream).query?.eventTime;
  const columns = await currentColumns(runtime, stream, state.columns, background);
  const end = { sequence: state.run.target + 1, index: 0 };
  const gathered = await gather(step, { from: state.cursor, end, repeat: false }, eventTime);
  const plan = planOf(state, gathered, eventTime);
  if (!(await writeState(runtime, stream, stored, { plan, columns, turn: state.turn }))) return;
  const planned = await readState(runtime.lake, stream);
  if (planned.state.turn !== state.turn) return;
  await commit(step, planned, await carryOut(step, planned, gathered));
}

/** A run that was asked for takes in every payload that was acknowledged before the request. */
async function begin({ runtime, stream }: Step, state: State, newest: number): Promise<Run> {
  const request = state.run?.request ?? (await readRequests(runtime.lake, stream)).count;
  if (request === state.served) return { request, target: newest };
  const { version, isComplete } = await runtime.journal.flush(stream);
  return { request, target: isComplete ? version : undefined };
}

async function commit(step: Step, stored: Stored, change?: Partial<State>): Promise<void> {
  if (change === undefined) return;
  const { run, cursor } = { ...stored.state, ...change };
  const isOver = run?.target !== undefined && cursor.sequence > run.target;
  const ending = isOver && { run: undefined, served: run.request };
  await writeState(step.runtime, step.stream, stored, { ...change, ...ending });
  if (isOver && run.request > stored.state.served) await wakeRetention(step.runtime, step.stream);
}
