import { CARRIAGE_RETURN, LINE_FEED } from '../../../../canonical/ascii.ts';
import { type Expected, ItemSplitter } from '../../../../formats/records/json-items.ts';
import { MAX_RECORD_BYTES, recordTooLarge } from '../../../../formats/records/window.ts';
import { isBlank } from '../../../client/events/line.ts';
import type { JsonContent } from './content.ts';

/** An event as it is written, which the gateway has yet to check. */
export interface FoundEvent {
  readonly json: Uint8Array;
  /** The line of the file on which it starts. */
  readonly line: number;
}

/** Yields the whole events in some bytes, and returns how many of the bytes it is done with. */
type Split = (bytes: Buffer, isLast: boolean) => Generator<FoundEvent, number>;

/** Holds one chunk at a time, and an event that goes on in the next. */
export async function* eventsIn({
  layout,
  chunks,
  start,
}: JsonContent): AsyncGenerator<FoundEvent> {
  const split = layout === 'ndjson' ? lineSplitter() : itemSplitter();
  let held = Buffer.alloc(0);
  let skipped = 0;
  try {
    for (let isLast = false; !isLast; ) {
      const chunk = await chunks.next();
      isLast = chunk === undefined;
      if (chunk) {
        held = Buffer.concat([held, chunk.subarray(Math.max(0, start - skipped))]);
        skipped += chunk.length;
      }
      const events = split(held, isLast);
      let step = events.next();
      for (; !step.done; step = events.next()) yield step.value;
      held = held.subarray(step.value);
    }
  } finally {
    chunks.close?.();
  }
}

/** Lines end as they do at the gateway: with LF, CR or both. */
function lineSplitter(): Split {
  let line = 1;
  let isAfterReturn = false;
  return function* (bytes, isLast) {
    let start = 0;
    let [feed, carriage] = [-1, -1];
    const find = (byte: number): number => bytes.indexOf(byte, start) >>> 0;
    while (start < bytes.length) {
      if (isAfterReturn && bytes[start] === LINE_FEED) start++;
      isAfterReturn = false;
      if (feed < start) feed = find(LINE_FEED);
      if (carriage < start) carriage = find(CARRIAGE_RETURN);
      const end = Math.min(feed, carriage, bytes.length);
      if (end - start > MAX_RECORD_BYTES) throw recordTooLarge(line);
      if (end === bytes.length && !isLast) break;
      const json = bytes.subarray(start, end);
      if (!isBlank(json)) yield { json, line };
      line++;
      isAfterReturn = end === carriage;
      start = end + 1;
    }
    return start;
  };
}

function itemSplitter(): Split {
  let expected: Expected = 'start';
  let line = 1;
  return function* (bytes, isLast) {
    const items = new ItemSplitter(bytes, expected, line);
    try {
      items.split();
    } finally {
      // Also before a fault, so that everything above the line that it names is sent.
      let start = 0;
      for (const itemLine of items.itemLines) {
        const end = items.out.indexOf(LINE_FEED, start);
        yield { json: items.out.subarray(start, end), line: itemLine };
        start = end + 1;
      }
    }
    ({ expected, line } = items);
    const isWhole = items.at === bytes.length && (expected === 'nothing' || expected === 'objects');
    if (isLast && !isWhole) throw items.fault('The JSON is cut short, in or before the item');
    return items.at;
  };
}
