import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Delivery } from '../../../operations/config/settings/sinks.ts';
import { CLOCK_SKEW_MS, entriesFrom, firstVersionSince } from '../../../stream/commits.ts';
import type { JournalEvent } from '../../../stream/event.ts';
import { isBefore, lastSegmentOf, type Position, type Span } from '../backlog.ts';
import type { Target } from '../target.ts';

const STEP_EVENTS = 200;
const STEP_COMMITS = 200;

export interface Entry {
  readonly event: JournalEvent;
  readonly at: Position;
}

/** The wanted events at the start of a span, as many as one step takes, and where they end. */
export async function nextEvents(
  lake: Lake,
  stream: Stream,
  span: Span,
  isWanted: (entry: Entry) => boolean
): Promise<{ entries: Entry[]; to: Position }> {
  const { from } = span;
  const last = Math.min(lastSegmentOf(span), from.segment + STEP_COMMITS - 1);
  const entries: Entry[] = [];
  for await (const { event, at: start } of entriesFrom(lake, stream, from, last)) {
    // The span may begin among the records of its first event.
    const at = isBefore(start, from) ? from : start;
    if (!isBefore(at, span.to)) break;
    if (entries.length === STEP_EVENTS) return { entries, to: at };
    if (isWanted({ event, at })) entries.push({ event, at });
  }
  const end = { segment: last + 1, index: 0 };
  return { entries, to: isBefore(end, span.to) ? end : span.to };
}

export const startTimeOf = ({ from = 'beginning' }: Delivery): number =>
  from === 'beginning' ? Number.NEGATIVE_INFINITY : Date.parse(from);

/** Where a new sink starts: at the first commit that can hold an event of its time. */
export async function startOf(
  lake: Lake,
  target: Target & Delivery,
  newest: number
): Promise<Position> {
  const time = startTimeOf(target) - CLOCK_SKEW_MS;
  const segment = Number.isFinite(time)
    ? await firstVersionSince(lake, target.stream, time, newest)
    : 1;
  return { segment, index: 0 };
}
