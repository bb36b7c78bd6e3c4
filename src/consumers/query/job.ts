import { loggable } from '../../base/errors/loggable.ts';
import { Claim, withMemory } from '../../base/memory.ts';
import { parseStream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Advance } from '../../pipeline/runtime.ts';
import type { Background } from '../../pipeline/submission.ts';
import { newestSequence } from '../../stream/segments.ts';
import { sweepStream } from '../../stream/sweep/lot.ts';
import { currentColumns } from './columns/from-contract.ts';
import { changeRequests, readRequests } from './requests.ts';
import { type Run, readState, type State, type Stored, writeState } from './state.ts';
import { carryOut } from './steps/carry-out.ts';
import { gather } from './steps/gather.ts';
import { planOf } from './steps/plan.ts';
import type { Step } from './steps/step.ts';
import { removeSuperseded } from './steps/supersede.ts';

export const advance: Advance = async (runtime, id, background) => {
  const { lake } = runtime;
  const stream = parseStream(id);
  const before = await readState(lake, stream);
  try {
    await withMemory(() => work({ runtime, stream, held: new Claim() }, before, background));
  } catch (thrown) {
    const { code = '', reason } = loggable(thrown);
    const failure = { turn: before.state.turn, code, reason };
    // The lake itself may be what failed, and the first error is the one to report.
    await changeRequests(lake, stream, (old) => ({ ...old, failure })).catch(() => undefined);
    throw thrown;
  }
  const { state } = await readState(lake, stream);
  const isAsked = state.run || (await readRequests(lake, stream)).count > state.served;
  return isAsked ? { done: false } : { done: true };
};

async function work(step: Step, stored: Stored, background: Background): Promise<void> {
  const { runtime, stream } = step;
  const { state } = stored;
  if (state.run?.target === undefined) {
    const run = await begin(step, state);
    const isIdle = run.request === state.served && (run.target as number) < state.cursor.sequence;
    if (!isIdle) await commit(step, stored, { run });
    return;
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

/** A run that was asked for first sweeps `raw/`, since the latest hints may still be on their way. */
async function begin({ runtime, stream }: Step, state: State): Promise<Run> {
  const request = state.run?.request ?? (await readRequests(runtime.lake, stream)).count;
  if (request > state.served) {
    const sweepCursor = await sweepStream(runtime.journal, stream, state.run?.sweepCursor);
    if (sweepCursor !== undefined) return { request, sweepCursor };
  }
  return { request, target: await newestSequence(runtime.lake, stream) };
}

async function commit(step: Step, stored: Stored, change?: Partial<State>): Promise<void> {
  if (change === undefined) return;
  const { run, cursor } = { ...stored.state, ...change };
  const isOver = run?.target !== undefined && cursor.sequence > run.target;
  const ending = isOver && { run: undefined, served: run.request };
  await writeState(step.runtime, step.stream, stored, { ...change, ...ending });
}
