import type { Lake } from '../../../lake/lake.ts';
import { pullNamed } from '../../../operations/config/settings/pulls.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { lastAttemptOf } from '../../batches/log.ts';
import type { ActiveRun } from '../record.ts';
import { fetchesAll, openIfDue } from '../start.ts';
import { changeState, readState } from '../state.ts';
import { isOfSkipped } from './skipped.ts';

/** Hands a run's rows to the pulls that come after it, and starts them if it has succeeded. */
export async function notifyFollowers(runtime: Runtime, run: ActiveRun): Promise<void> {
  const { lake, config } = runtime;
  const { error, held = [] } = run;
  // The next run of such a pull has every row again.
  if (fetchesAll(config, pullNamed(config, run.pull)) && (error || held.length > 0)) return;
  for (const [name, pull] of Object.entries(config.pulls ?? {})) {
    if (pull.after !== run.pull) continue;
    const inputs = pull.parameters ? [...run.batches, ...(run.skipped ?? [])] : [];
    const late = inputs.filter((id) => error || held.includes(id));
    const ended = error ? new Map() : await endedOf(lake, (await readState(lake, name)).pending);
    await changeState(lake, name, (state) => {
      if (state.heard && state.heard.run >= run.id) return undefined;
      const left = (state.pending ?? []).filter((id) => !ended.has(id));
      const pending = [...new Set([...left, ...late])];
      if (error) return late.length > 0 ? { ...state, pending } : undefined;
      const batches = [...[...ended.values()].flat(), ...inputs.filter((id) => !late.includes(id))];
      const waiting = [...(state.waiting ?? []), ...batches];
      return { ...state, heard: { run: run.id, batches }, waiting, pending };
    });
    if (!error && (await openIfDue(runtime, { name, pull }, runtime.now()))) {
      await runtime.startJob('pull', name);
    }
  }
}

/** What has become of those that are no longer held, or failed and waiting for a replay. */
async function endedOf(
  lake: Lake,
  pending: readonly string[] = []
): Promise<Map<string, string[]>> {
  const ended = new Map<string, string[]>();
  for (const id of pending) {
    const batch = isOfSkipped(id) ? undefined : await lastAttemptOf(lake, id);
    if (batch === undefined || batch.state === 'done') ended.set(id, [batch?.id ?? id]);
    else if (batch.supersededBy || batch.decision?.action === 'discard') ended.set(id, []);
  }
  return ended;
}
