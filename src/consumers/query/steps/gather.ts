import { hasCode } from '../../../base/errors/error.ts';
import { entriesFrom } from '../../../stream/commits.ts';
import type { JournalEvent } from '../../../stream/event.ts';
import { openAhead } from '../../records/ahead.ts';
import { MAX_ROW_BYTES } from '../../records/lines.ts';
import { type LandedRecord, type OpenPiece, openPiece, PIECE_BYTES } from '../../records/read.ts';
import { dateOf } from '../partition.ts';
import type { Cursor, Unreadable } from '../state.ts';
import { STEP_BYTES, type Step, weightOf } from './step.ts';

/** A piece is one storage request, or two for a batch, and a segment is one. */
const MAX_READS = 2000;
const MAX_DATES = 1000;
const TOO_LONG = `It has a record of over ${MAX_ROW_BYTES / 2 ** 20} MiB on one line.`;

export interface Gathered {
  readonly byDate: Map<string, LandedRecord[]>;
  readonly unreadable: Unreadable[];
  to: Cursor;
  /** Set when the records are a batch's, which share no file with others. */
  batch?: string;
}

interface Range {
  readonly from: Cursor;
  readonly end: Cursor;
  readonly repeat: boolean;
}

interface Entry {
  readonly event: JournalEvent;
  readonly at: Cursor;
  readonly after: Cursor;
}

function isBefore(a: Cursor, b: Cursor): boolean {
  const rank = ({ sequence, index, place }: Cursor): number[] => [
    ...[sequence, index],
    ...[place?.part ?? 0, place?.offset ?? 0],
  ];
  const other = rank(b);
  const differences = rank(a).map((value, index) => value - (other[index] as number));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

/**
 * Reads a step's records: payloads, or else one batch. To `repeat` a plan's reading is to go on to
 * its end, whatever the limits have since become.
 */
export async function gather(
  step: Step,
  range: Range,
  eventTime: string | undefined
): Promise<Gathered> {
  const gathered: Gathered = { byDate: new Map(), unreadable: [], to: range.from };
  try {
    await readInto(gathered, step, range, eventTime);
  } catch (thrown) {
    // A lake that fails now and then may never serve a whole step, so what it did serve is kept.
    const canEndHere = !range.repeat && isBefore(range.from, gathered.to);
    if (!canEndHere || !hasCode(thrown, 'lake_unavailable')) throw thrown;
  }
  return gathered;
}

async function readInto(
  gathered: Gathered,
  step: Step,
  range: Range,
  eventTime: string | undefined
): Promise<void> {
  const { lake } = step.runtime;
  let weight = 0;
  let reads = 0;
  const isFull = (coming: number): boolean =>
    !range.repeat &&
    (reads >= MAX_READS ||
      gathered.byDate.size >= MAX_DATES ||
      (weight > 0 && weight + Math.max(coming, PIECE_BYTES) > STEP_BYTES));

  const open = async ({ event, at }: Entry, { place } = at): Promise<OpenPiece> =>
    openPiece(lake, event, place);
  for await (const { entry, piece: first } of openAhead(entriesIn(step, range), open)) {
    if (entry.event.kind === 'batch.done') gathered.batch = entry.event.subject;
    if (entry.at.index === 0) reads++;
    for (let piece = first; ; ) {
      // A large piece gets a step of its own, so that no other records are held beside it.
      if (isFull(piece.bytes)) return;
      await step.held.growTo(weight + 1.5 * piece.bytes);
      const { records, next, unreadable } = await piece.read();
      reads++;
      weight += weightOf(records);
      if (unreadable) gathered.unreadable.push(unreadable);
      for (const record of records) {
        // Writing holds a record three times: by itself, in its page and in the file.
        if (record.json.length > MAX_ROW_BYTES) {
          gathered.unreadable.push({ path: record.path, reason: TOO_LONG });
          continue;
        }
        const date = dateOf(record, eventTime);
        const group = gathered.byDate.get(date);
        if (group) group.push(record);
        else gathered.byDate.set(date, [record]);
      }
      gathered.to = next ? { ...entry.at, place: next } : entry.after;
      if (next === undefined) break;
      if (!isBefore(gathered.to, range.end)) return;
      piece = await open(entry, gathered.to);
    }
  }
}

/** The events of a range, and no more than a step could read. A batch comes alone. */
async function* entriesIn(step: Step, { from, end, repeat }: Range): AsyncGenerator<Entry> {
  let readsLeft = repeat ? Number.POSITIVE_INFINITY : MAX_READS;
  const start = { segment: from.sequence, index: from.index };
  const last = end.sequence - Number(end.index === 0 && end.place === undefined);
  let at = from;
  for await (const entry of entriesFrom(step.runtime.lake, step.stream, start, last)) {
    const { event } = entry;
    const isBatch = event.kind === 'batch.done';
    if (!isBefore(at, end) || (isBatch && at !== from)) return;
    const after = { sequence: entry.after.segment, index: entry.after.index };
    yield { event, at, after };
    readsLeft -= at.index === 0 ? 2 : 1;
    if (isBatch || readsLeft <= 0) return;
    at = after;
  }
}
