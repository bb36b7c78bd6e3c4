import { LakegateError } from '../../../base/errors/error.ts';
import { claim } from '../../../base/memory.ts';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import { canonicalize } from '../../../canonical/index.ts';
import type { Lake } from '../../../lake/lake.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { eventsIn } from '../../../stream/events/segment.ts';
import { onOneLine } from '../../records/lines.ts';
import { withSegment } from '../../records/segments.ts';
import type { Side } from './compare.ts';
import { WORKER_DIFF_LIMITS } from './limits.ts';
import { storedSide } from './sides.ts';

/** A record's indented copy, and the kernel's. */
const GROWTH = 6;

/** One line, YAML document or event of a blob, counted from 0. */
export async function recordSide(lake: Lake, path: string, ordinal: number): Promise<Side> {
  const json = await (isSegment(path) ? eventAt : recordAt)(lake, path, ordinal);
  if (json === undefined) throw new LakegateError('not_found', `${path} has no record ${ordinal}.`);
  await claim(Math.min(GROWTH * json.length, 2 * WORKER_DIFF_LIMITS.bytes));
  const value = canonicalize(json, { maxOutputBytes: WORKER_DIFF_LIMITS.bytes });
  return { name: path, extension: 'json', stored: value, value };
}

function eventAt(lake: Lake, path: string, ordinal: number): Promise<Uint8Array | undefined> {
  return withSegment(lake, path, ({ bytes }) => {
    const event = eventsIn(bytes).find((each) => each.ordinal === ordinal);
    return event && new Uint8Array(event.json);
  });
}

async function recordAt(
  lake: Lake,
  path: string,
  ordinal: number
): Promise<Uint8Array | undefined> {
  const { value, extension } = await storedSide(lake, path);
  if (extension !== 'ndjson') return onOneLine(value)[ordinal];
  for (let start = 0, row = 0; start < value.length; row++) {
    const end = value.indexOf(LINE_FEED, start);
    if (row === ordinal) return value.subarray(start, end);
    start = end + 1;
  }
  return undefined;
}
