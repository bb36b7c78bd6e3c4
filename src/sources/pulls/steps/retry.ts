import { LakegateError } from '../../../base/errors/error.ts';
import type { ActiveRun } from '../record.ts';

const RETRIES = 3;
const BACK_OFF = 4;
/** A source that names its pause has not failed, but cannot hold a run for ever either. */
const MAX_PAUSES = 10;

const PASSING = ['pull_source_failed', 'pull_bad_response', 'pull_throttled', 'internal_error'];

export function isLastTry({ pauses, failures }: ActiveRun, { code }: LakegateError): boolean {
  if (code === 'pull_throttled') return pauses >= MAX_PAUSES;
  return !PASSING.includes(code) || failures >= RETRIES;
}

/** Has the run try again later, or ends it. */
export function retryOrFail(
  run: ActiveRun,
  error: LakegateError,
  retrySeconds: number,
  now: Date
): void {
  const { code, message } = error;
  const isPause = code === 'pull_throttled';
  if (isLastTry(run, error)) {
    run.error = { code, message };
    run.phase = run.phase === 'await' ? 'close' : 'await';
    return;
  }
  run[isPause ? 'pauses' : 'failures']++;
  const backOff = isPause ? 0 : retrySeconds * 1000 * BACK_OFF ** (run.failures - 1);
  run.counts.retries++;
  run.lastError = { code, message };
  run.waitsUntil = new Date(+now + backOff).toISOString();
}

export const sourceFailed = (message: string): LakegateError =>
  new LakegateError('pull_source_failed', message);

export const badResponse = (message: string): LakegateError =>
  new LakegateError('pull_bad_response', message);
