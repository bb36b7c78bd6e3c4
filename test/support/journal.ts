import type { Lake } from '../../src/lake/lake.ts';
import { parseStream } from '../../src/lake/stream.ts';
import type { JournalEvent } from '../../src/stream/event.ts';
import { readSegment } from '../../src/stream/segments.ts';

export async function eventsIn(lake: Lake, stream: string) {
  const events: JournalEvent[] = [];
  for (let sequence = 1; ; sequence++) {
    const segment = await readSegment(lake, parseStream(stream), sequence);
    if (segment === undefined) return events;
    events.push(...segment.events);
  }
}
