import { MINUTE_MS } from '../../base/units.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { changeState } from './state.ts';

/** A step that is under way ends as it would have. To pause again changes nothing. */
export async function pausePull(runtime: Runtime, name: string, by: string): Promise<void> {
  const paused = { since: runtime.now().toISOString(), by };
  await changeState(runtime.lake, name, (state) =>
    state.paused ? undefined : { ...state, paused }
  );
}

export async function resumePull(runtime: Runtime, name: string): Promise<void> {
  // Should this call break off below, the job would sleep on.
  await runtime.startJob('pull', name, new Date(+runtime.now() + MINUTE_MS));
  await changeState(runtime.lake, name, (state) => state.paused && { ...state, paused: undefined });
  await runtime.startJob('pull', name);
}
