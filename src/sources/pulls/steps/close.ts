import { parseStream } from '../../../lake/stream.ts';
import { pullNamed } from '../../../operations/config/settings/pulls.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { cleanLater } from '../../../pipeline/suppression/effects.ts';
import { isAtRest, isHeld } from '../../batches/batch.ts';
import { readBatch } from '../../batches/log.ts';
import { removeScratch } from '../api/pieces.ts';
import { notifyFollowers } from '../followers/notify.ts';
import { removeSkipped } from '../followers/skipped.ts';
import { logRun, removeDeadLetter } from '../history.ts';
import type { ActiveRun, PullState } from '../record.ts';
import { shown } from '../run.ts';
import { openIfDue } from '../start.ts';
import { changeState } from '../state.ts';
import { replaceAdded } from './replace-added.ts';
import { note, Pause } from './step.ts';

const MIN_POLL_MS = 300;
const MAX_POLL_MS = 30_000;

/** A run has succeeded only when its rows are published, or wait for a person's decision. */
export async function awaitBatches(
  runtime: Runtime,
  state: PullState,
  run: ActiveRun
): Promise<void> {
  for (const id of run.batches.slice(run.ended)) {
    const batch = await readBatch(runtime.lake, id);
    if (batch && !isAtRest(batch)) {
      const now = +runtime.now();
      const age = now - Date.parse(batch.created);
      throw new Pause(now + Math.min(MIN_POLL_MS + age / 4, MAX_POLL_MS));
    }
    run.ended++;
    if (batch?.state === 'done') {
      run.rows.accepted += batch.rows.accepted;
      run.rows.rejected += batch.rows.rejected;
    } else if (batch && isHeld(batch)) {
      run.held = [...(run.held ?? []), id];
      note(
        run,
        `The batch ${id} is held, and has published nothing. Run "lakegate batch show ${id}".`
      );
    } else {
      const message = `The batch ${id} failed (${batch?.error?.code}). Its file is in the lake: mend the cause, then run "lakegate batch replay ${id}".`;
      run.error ??= { code: 'pull_batch_failed', message };
    }
  }
  if (!run.replaces || (await replaceAdded({ runtime, run }, state))) run.phase = 'close';
}

/** Reports a run, and makes room for the next. Every part of this can be repeated. */
export async function close(runtime: Runtime, active: ActiveRun): Promise<void> {
  const { lake } = runtime;
  const { id, pull: name, error, dryRun, updated: finished } = active;
  const run: ActiveRun = { ...active, state: error ? 'failed' : 'done', finished };
  await removeScratch(lake, run);
  if (!dryRun) {
    if (error) await reportFailure(runtime, run);
    await notifyFollowers(runtime, run);
    if (run.retry) await removeDeadLetter(lake, name, run.retry);
    await removeSkipped(lake, run);
    await cleanLater(runtime, parseStream(run.stream), `landing/${run.stream}/pages/${id}/`);
  }
  await logRun(lake, 'runs', run);
  await changeState(lake, name, (state) =>
    state.run?.id === id ? { ...state, run: undefined, lastRun: shown(run) } : undefined
  );
  const { stream, state, counts } = run;
  console.log(JSON.stringify({ pull: name, run: id, stream, state, ...counts, code: error?.code }));
  const pull = pullNamed(runtime.config, name);
  // Whoever waits for the end of this run then finds the one that was queued behind it.
  if (pull?.after && !pull.schedule) await openIfDue(runtime, { name, pull }, runtime.now());
}

async function reportFailure({ lake, journal }: Runtime, run: ActiveRun): Promise<void> {
  const { id, pull, counts, updated: time } = run;
  // To fetch again what a failed batch holds would land it twice.
  if (run.error?.code !== 'pull_batch_failed') await logRun(lake, 'dead-letters', run);
  const data = { pull, run: id, code: run.error?.code, counts };
  const event = { kind: 'pull.failed', subject: id, time, data } as const;
  await journal.append(parseStream(run.stream), [event]);
}
