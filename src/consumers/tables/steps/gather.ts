// Reads the records of the journal's next events, up to what one file holds.

import { hasCode } from '../../../base/errors/error.ts';
import { Claim, withScratch } from '../../../base/memory.ts';
import { entriesFrom } from '../../../stream/commits.ts';
import type { JournalEvent } from '../../../stream/event.ts';
import { openAhead } from '../../records/ahead.ts';
import { MAX_ROW_BYTES } from '../../records/lines.ts';
import {
  type LandedRecord,
  type OpenPiece,
  openPiece,
  openSuperseded,
  PIECE_BYTES,
  type RecordPosition,
} from '../../records/read.ts';
import { weightOf } from '../files.ts';
import { offsetOf, positionAt, type Range } from '../ranges.ts';
import { FILE_WEIGHT } from '../sizes.ts';
import type { Unreadable } from '../table.ts';
import type { Step } from './step.ts';

const TOO_LONG = `It has a record of over ${MAX_ROW_BYTES / 2 ** 20} MiB on one line.`;

export interface Entry {
  readonly event: JournalEvent;
  readonly range: Range;
  /** Where to begin among its records. A batch that has one is read even if it is superseded. */
  readonly place?: RecordPosition | undefined;
}

/** `place` is where to go on, if records are left. */
export interface Gathered extends Entry {
  readonly records: readonly LandedRecord[];
  readonly unreadable: readonly Unreadable[];
}

export const supersededBy = (event: JournalEvent): readonly string[] =>
  (event.kind === 'batch.done' && event.data.supersedes) || [];

/** The events in these ranges, and no more than so many. A segment counts as one more. */
export async function* entriesIn(
  { lake, stream }: Step,
  ranges: readonly Range[],
  most: number
): AsyncGenerator<Entry> {
  const lastOf = ([, to]: Range): number => positionAt(to - 1).segment;
  let left = most;
  for (let at = 0; at < ranges.length; ) {
    // Ranges in the same or neighbouring segments are read in one pass.
    let end = at + 1;
    const isNear = (next?: Range): boolean =>
      next !== undefined && positionAt(next[0]).segment <= lastOf(ranges[end - 1] as Range) + 1;
    while (isNear(ranges[end])) end++;
    const first = positionAt((ranges[at] as Range)[0]);
    for await (const entry of entriesFrom(lake, stream, first, lastOf(ranges[end - 1] as Range))) {
      const range: Range = [offsetOf(entry.at), offsetOf(entry.after)];
      while (at < end && (ranges[at] as Range)[1] <= range[0]) at++;
      if (at === end) break;
      if (entry.at.index === 0) left--;
      if (range[0] < (ranges[at] as Range)[0]) continue;
      yield { event: entry.event, range };
      if (--left <= 0) return;
    }
    at = end;
  }
}

/**
 * Whole events, or else the start of one that is too large, with the `place` to go on from. The
 * records' memory stays claimed.
 */
export function gather(
  step: Step,
  entries: Iterable<Entry> | AsyncIterable<Entry>,
  maxReads: number
): Promise<Gathered[]> {
  return withScratch(
    async () => {
      const all: Gathered[] = [];
      try {
        await readInto(all, step, entries, maxReads);
      } catch (thrown) {
        // A lake that fails now and then may never serve a whole step, so what it did serve is kept.
        if (all.length === 0 || !hasCode(thrown, 'lake_unavailable')) throw thrown;
      }
      return all.length > 1 && all.at(-1)?.place ? all.slice(0, -1) : all;
    },
    (all) => all.reduce((sum, { records }) => sum + weightOf(records), 0)
  );
}

async function readInto(
  all: Gathered[],
  { lake }: Step,
  entries: Iterable<Entry> | AsyncIterable<Entry>,
  maxReads: number
): Promise<void> {
  const held = new Claim();
  let weight = 0;
  let reads = 0;
  const open = ({ event, place }: Entry): Promise<OpenPiece> =>
    event.kind === 'batch.done' && place
      ? openSuperseded(lake, event.subject, place)
      : openPiece(lake, event, place);

  for await (const { entry, piece: first } of openAhead(entries, open)) {
    const records: LandedRecord[] = [];
    const unreadable: Unreadable[] = [];
    const index = all.length;
    for (let piece = first; ; ) {
      // A large piece gets a step of its own, so that no other records are held beside it.
      const isFull = weight > 0 && weight + Math.max(piece.bytes, PIECE_BYTES) > FILE_WEIGHT;
      if (isFull || reads >= maxReads) return;
      await held.growTo(weight + 1.5 * piece.bytes);
      const read = await piece.read();
      reads += entry.event.kind === 'batch.done' ? 2 : 1;
      weight += weightOf(read.records);
      if (read.unreadable) unreadable.push(read.unreadable);
      for (const record of read.records) {
        // Writing holds a record three times: by itself, in its page and in the file.
        if (record.json.length <= MAX_ROW_BYTES) records.push(record);
        else unreadable.push({ path: record.path, reason: TOO_LONG });
      }
      all[index] = { ...entry, place: read.next, records, unreadable };
      if (read.next === undefined) break;
      piece = await open({ ...entry, place: read.next });
    }
  }
}
