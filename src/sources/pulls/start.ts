import { LakegateError } from '../../base/errors/error.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Config } from '../../operations/config/schema.ts';
import { cronOf } from '../../operations/config/settings/batches.ts';
import type { Pull } from '../../operations/config/settings/pulls.ts';
import { pullNamed } from '../../operations/config/settings/pulls.ts';
import { isFtp } from '../../operations/config/settings/secure-url.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { newBatchId } from '../batches/batch.ts';
import { readLoggedRun } from './history.ts';
import type { ActiveRun, PullState } from './record.ts';
import type { RunRequest } from './run.ts';
import { changeState } from './state.ts';

export interface Named {
  readonly name: string;
  readonly pull: Pull;
}

/** A run that is neither a trial, a backfill nor a repeat. */
const isRegular = ({ dryRun, from, retry }: RunRequest): boolean => !dryRun && !from && !retry;

/** A dry run goes ahead, so that a mended setting can be tried before the pull is resumed. */
export const isHeldBack = ({ paused }: PullState, run: ActiveRun): boolean =>
  paused !== undefined && run.phase === 'fetch' && !run.dryRun;

export function digestOfSettings(pull: Pull): string {
  const { stream, url, query, records, paging, incremental, parameters } = pull;
  const deciding = [stream, url, query, records, paging, incremental, parameters];
  // Only where it is set, so that a run goes on after an upgrade.
  const posted = pull.body ? [pull.body] : [];
  return sha256(JSON.stringify([...deciding, ...posted])).slice(0, 16);
}

export function nextRunOf({ schedule, timeZone }: Pull, after: Date): Date | undefined {
  return (schedule && cronOf({ schedule, timeZone }).nextRun(after)) || undefined;
}

/** A regular run that is under way stands for another that is asked for. */
export async function startOnRequest(
  runtime: Runtime,
  named: Named,
  request: RunRequest,
  keyName: string
): Promise<ActiveRun> {
  const asked = await withDeadLetter(runtime, named, request);
  checkRange(named.pull, asked);
  const fresh = { ...newRun(runtime, named, `key:${keyName}`), ...asked };
  // Should this call break off below, the job would sleep on beside a stored run.
  await runtime.startJob('pull', named.name, new Date(+runtime.now() + MINUTE_MS));
  const state = await changeState(runtime.lake, named.name, (now) =>
    now.run || isHeldBack(now, fresh) ? undefined : withRun(now, fresh)
  );
  if (isHeldBack(state, fresh) && state.run?.id !== fresh.id) {
    const message = `The pull is paused. Run "lakegate pull resume ${named.name}" first.`;
    throw new LakegateError('pull_paused', message);
  }
  const run = state.run as ActiveRun;
  if (run.id !== fresh.id && !(isRegular(run) && isRegular(request))) {
    throw new LakegateError('pull_running', `Wait for the run ${run.id} to end.`);
  }
  await runtime.startJob('pull', named.name);
  return run;
}

/** Stores a run if the schedule, and the pull before this one, call for it. True if there is a run. */
export async function openIfDue(runtime: Runtime, named: Named, time: Date): Promise<boolean> {
  const { schedule, after } = named.pull;
  const fresh = newRun(runtime, named, schedule ? 'schedule' : `after:${after}`);
  const { run } = await changeState(runtime.lake, named.name, (state) => {
    const scheduled = schedule && (state.scheduled ?? new Date(+time - MINUTE_MS).toISOString());
    const next = scheduled ? nextRunOf(named.pull, new Date(scheduled)) : undefined;
    const isTime = schedule ? next !== undefined && next <= time : after !== undefined;
    if (state.run || state.paused || !isTime || (after && !state.waiting)) {
      return scheduled === state.scheduled ? undefined : { ...state, scheduled };
    }
    return { ...withRun(state, fresh), scheduled: schedule && time.toISOString() };
  });
  return run !== undefined;
}

function withRun(state: PullState, run: ActiveRun): PullState {
  const inputs = run.inputs ?? state.waiting ?? state.heard?.batches;
  return { ...state, run: { ...run, inputs }, waiting: isRegular(run) ? undefined : state.waiting };
}

function newRun(runtime: Runtime, { name, pull }: Named, trigger: string): ActiveRun {
  const now = runtime.now();
  return {
    ...{ id: newBatchId(now), pull: name, stream: pull.stream, trigger, state: 'running' },
    ...{ started: now.toISOString(), updated: now.toISOString() },
    counts: { requests: 0, retries: 0, pages: 0, records: 0, files: 0, bytes: 0, skipped: 0 },
    ...{ batches: [], rows: { accepted: 0, rejected: 0 }, settings: digestOfSettings(pull) },
    ...{ phase: 'fetch', step: 0, failures: 0, pauses: 0, ended: 0 },
  };
}

async function withDeadLetter(
  { lake, config }: Runtime,
  { name, pull }: Named,
  request: RunRequest
): Promise<RunRequest & Pick<ActiveRun, 'inputs'>> {
  if (request.retry === undefined) return request;
  if (request.from || request.to) throw invalid('A dead letter brings its own range.');
  const letter = await readLoggedRun(lake, name, 'dead-letters', request.retry);
  if (letter === undefined) throw new LakegateError('not_found', 'There is no such dead letter.');
  // A run that stands for the whole source must not have the parameters of long ago.
  const inputs = fetchesAll(config, pull) ? undefined : letter.inputs;
  return { ...request, from: letter.from, to: letter.to, inputs };
}

function checkRange({ incremental }: Pull, { from, to }: RunRequest): void {
  if (!from && !to) return;
  if (!from) throw invalid('A backfill needs "from".');
  if (!incremental) throw invalid('A backfill needs the setting incremental.param.');
  if (to && Date.parse(to) <= Date.parse(from)) throw invalid('"to" must come after "from".');
  if (to && !incremental.until && incremental.field === undefined) {
    throw invalid('"to" needs the setting incremental.until or incremental.field.');
  }
}

const invalid = (message: string): LakegateError => new LakegateError('invalid_request', message);

/** Whether each run gets all that the source has. One with parameters gets what the other names. */
export function fetchesAll(config: Config, pull: Pull | undefined): boolean {
  if (pull === undefined || pull.incremental || isFtp(pull.url)) return false;
  return !pull.parameters || fetchesAll(config, pullNamed(config, pull.after as string));
}

/** Whether a run replaces the last. One that gets only some of the records never may. */
export const isSnapshot = (config: Config, pull: Pull): boolean =>
  settingsOf(config, pull.stream).supersede === true && fetchesAll(config, pull);
