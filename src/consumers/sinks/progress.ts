import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import { eventName, type Outline, outlineOf, touches } from './backlog.ts';
import { type Cursor, FIRST_CURSOR, readCursor } from './cursor.ts';
import { type ListedLetter, listLetters } from './letters.ts';
import { type Target, targetsOf } from './target.ts';

export interface SinkProgress {
  readonly sink: string;
  /** Nothing is owed of the journal's segments up to this one. Zero for none. */
  readonly through: number;
  readonly cursor: Cursor;
  /** The open dead letters. */
  readonly letters: readonly ListedLetter[];
  /**
   * Of the event at this index of a segment. `delivered` also where there was nothing to send, and
   * `dead` where any of its records is in a dead letter.
   */
  stateOf(segment: number, index: number): 'delivered' | 'pending' | 'dead';
}

/** How far each sink of a stream has got. Empty for a stream with no deliveries. */
export function deliveryProgress(
  { lake, config }: { lake: Lake; config: Config },
  stream: Stream
): Promise<SinkProgress[]> {
  return Promise.all(targetsOf(config, stream).map((target) => progressOf(lake, target)));
}

async function progressOf(lake: Lake, target: Target): Promise<SinkProgress> {
  for (let cursor = (await readCursor(lake, target)) ?? FIRST_CURSOR; ; ) {
    const letters: ListedLetter[] = [];
    for await (const letter of everyItem((cursor) => listLetters(lake, target, { cursor }))) {
      letters.push(letter);
    }
    // A letter that moved into the cursor between the two reads would be in neither.
    const after = (await readCursor(lake, target)) ?? FIRST_CURSOR;
    if (after.resent === cursor.resent) return summed(target.sink, cursor, letters);
    cursor = after;
  }
}

function summed(sink: string, cursor: Cursor, letters: ListedLetter[]): SinkProgress {
  const ahead = { from: cursor.next, to: { segment: Number.MAX_SAFE_INTEGER, index: 0 } };
  const pending = owed([{ events: [], span: ahead }, ...cursor.retries.map(outlineOf)]);
  const dead = owed(letters.map(({ outline }) => outline));
  return {
    sink,
    through: Math.min(pending.first, dead.first) - 1,
    cursor,
    letters,
    stateOf(segment, index) {
      if (dead.has(segment, index)) return 'dead';
      return pending.has(segment, index) ? 'pending' : 'delivered';
    },
  };
}

function owed(outlines: readonly Outline[]): {
  first: number;
  has(segment: number, index: number): boolean;
} {
  const events = new Set(outlines.flatMap((outline) => outline.events));
  const spans = outlines.flatMap(({ span }) => span ?? []);
  const segments = [
    ...Array.from(events, (name) => Number.parseInt(name, 10)),
    ...spans.map(({ from }) => from.segment),
  ];
  return {
    first: segments.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY),
    has: (segment, index) =>
      events.has(eventName({ segment, index })) ||
      spans.some((span) => touches(span, { segment, index })),
  };
}
