import type { Caller } from '../access/caller.ts';
import type { Outcome } from './tally.ts';

type Log = Readonly<Record<string, string | number | undefined>>;

const OUTCOME_OF_STATUS: Readonly<Record<string, Outcome>> = {
  created: 'created',
  already_exists: 'duplicate',
  quarantined: 'quarantined',
};

/** The stream that a request counts for. Only a sender who may write to a stream can name it. */
export function countedStream(log: Log, caller: Caller | undefined): string | undefined {
  const stream = log.stream as string | undefined;
  // Events and suppressed records have been counted one by one.
  if (log.outcome === 'suppressed') return undefined;
  if (log.outcome === 'events' && log.code === undefined) return undefined;
  if (log.method === 'POST' && /^\/(ingest|events|v1)\//.test(String(log.route))) {
    return stream && (log.outcome || caller?.may('write', stream)) ? stream : undefined;
  }
  if (log.route !== '/webhooks/{source}') return undefined;
  // A webhook has an outcome, or meets the lake or its stream, only once its signature has been verified.
  const isVerified = log.outcome || /^(lake|coordinator)_/.test(String(log.code));
  return isVerified ? (stream ?? `${log.source}/unidentified`) : undefined;
}

/** A spooled webhook counts as failed: it is safe, but the lake did not take it. */
export function outcomeOf(status: string | number | undefined): Outcome {
  return OUTCOME_OF_STATUS[status as string] ?? 'failed';
}
