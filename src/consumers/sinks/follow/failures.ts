import { sha256 } from '../../../lake/digest.ts';
import { MAX_DELAY_SECONDS } from '../../../operations/config/settings/sinks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { type Backlog, isBefore, type Span } from '../backlog.ts';
import type { Retry } from '../cursor.ts';
import { SinkFailure } from '../failure.ts';
import { keepLetter } from '../letters.ts';
import type { Item } from '../sending.ts';
import { sinkOf, type Target } from '../target.ts';
import type { Attempt } from './attempt.ts';

const DEFAULT_RETRY_SECONDS = [10, 60, 300];
/** A sink that asks for more pauses in a row than this, and takes nothing, is failing. */
const MAX_PAUSES = 20;

/** Writes the dead letters that an attempt leaves, and gives what is to be tried later. */
export async function recordFailures(
  { lake, config, now }: Runtime,
  target: Target,
  backlog: Retry,
  { span, items, unreadable, tally, down }: Attempt
): Promise<Retry[]> {
  const idFor = (...role: unknown[]): string =>
    sha256(JSON.stringify([backlog.id, ...role])).slice(0, 32);
  const listOf = (some: readonly Item[]): Backlog['some'] =>
    some.length > 0 ? { ...span, items: some.map(({ name }) => name) } : undefined;
  const deadLetter = (
    dead: Backlog,
    reason: string,
    example: string | undefined,
    attempts: number
  ): Promise<void> =>
    keepLetter(lake, target, dead, {
      id: idFor(dead.some, dead.all),
      created: now().toISOString(),
      reason,
      example,
      attempts,
    });

  for (const { path, reason, ...all } of unreadable) {
    await deadLetter({ all }, `The blob cannot be read. ${reason}`, path, 1);
  }
  for (const reason of new Set(tally.refused.values())) {
    const refused = items.filter((item) => tally.refused.get(item) === reason);
    await deadLetter({ some: listOf(refused) }, reason, refused[0]?.about, 1);
  }

  const open = items.filter(tally.isOpen);
  const rest = restOf(backlog, span);
  const retries: Retry[] = [];
  const time = now().getTime();
  const pauseMs = down instanceof SinkFailure ? down.pauseMs : undefined;
  // Behind a sink that takes nothing, the backlog shares the retries of the first few.
  const isStopped = down !== undefined && (pauseMs !== undefined || tally.delivered.size === 0);
  const failed = { some: listOf(open), all: isStopped ? rest : undefined };
  if (rest && !isStopped)
    retries.push({ id: idFor('rest'), all: rest, failures: 0, pauses: 0, due: time });
  if (!failed.some && !failed.all) return retries;

  const reason = down?.message ?? (tally.reason as string);

  // A sink that broke off after taking some gets its retries afresh.
  const before = down && tally.delivered.size > 0 ? { failures: 0, pauses: 0 } : backlog;
  const isPause = pauseMs !== undefined && before.pauses < MAX_PAUSES;
  const failures = before.failures + Number(!isPause);
  const { retrySeconds = DEFAULT_RETRY_SECONDS } = sinkOf(config, target);
  const { stream, sink } = target;
  console.log(JSON.stringify({ event: 'sink_failed', stream, sink, failures, reason }));
  if (failures > retrySeconds.length) {
    await deadLetter(failed, reason, open[0]?.about, failures);
    return retries;
  }
  const backOffMs = isPause ? 0 : (retrySeconds[failures - 1] as number) * 1000;
  const due = time + Math.min(Math.max(backOffMs, pauseMs ?? 0), MAX_DELAY_SECONDS * 1000);
  const pauses = before.pauses + Number(isPause);
  return [
    {
      ...failed,
      id: idFor('again'),
      failures,
      pauses,
      due,
      reason,
      isDown: isPause || !!failed.all,
    },
    ...retries,
  ];
}

function restOf({ some, all }: Backlog, tried: Span): Span | undefined {
  if (some || !all) return all;
  return isBefore(tried.to, all.to) ? { from: tried.to, to: all.to } : undefined;
}
