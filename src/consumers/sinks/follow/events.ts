import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Delivery } from '../../../operations/config/settings/sinks.ts';
import type { JournalEvent } from '../../../stream/event.ts';
import { CLOCK_SKEW_MS } from '../../../stream/journal.ts';
import { firstSegmentSince, newestSequence, readSegment } from '../../../stream/segments.ts';
import { isBefore, type Position, type Span } from '../parcel.ts';

const STEP_EVENTS = 200;
const STEP_SEGMENTS = 100;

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
  const entries: Entry[] = [];
  let at = span.from;
  while (at.segment < span.from.segment + STEP_SEGMENTS && isBefore(at, span.to)) {
    const segment = await readSegment(lake, stream, at.segment);
    if (segment === undefined) throw new RangeError('A journal segment has been deleted');
    for (const event of segment.events.slice(at.index)) {
      if (!isBefore(at, span.to)) return { entries, to: span.to };
      if (entries.length === STEP_EVENTS) return { entries, to: at };
      if (isWanted({ event, at })) entries.push({ event, at });
      at = { segment: at.segment, index: at.index + 1 };
    }
    at = { segment: at.segment + 1, index: 0 };
  }
  return { entries, to: isBefore(at, span.to) ? at : span.to };
}

export const startTimeOf = ({ from = 'beginning' }: Delivery): number =>
  from === 'beginning' ? Number.NEGATIVE_INFINITY : Date.parse(from);

/** Where a new sink starts: at the first segment that can hold an event of its time. */
export async function startOf(lake: Lake, stream: Stream, delivery: Delivery): Promise<Position> {
  const time = startTimeOf(delivery) - CLOCK_SKEW_MS;
  const newest = Number.isFinite(time) ? await newestSequence(lake, stream) : 0;
  return { segment: await firstSegmentSince(lake, stream, time, newest), index: 0 };
}
