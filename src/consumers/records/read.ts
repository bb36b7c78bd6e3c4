import { isUtf8 } from 'node:buffer';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { linesOf } from '../../canonical/bytes.ts';
import { WORKER_LIMITS } from '../../canonical/limits.ts';
import { digestOf } from '../../lake/digest.ts';
import { ifArchived } from '../../lake/errors.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import type { Batch } from '../../sources/batches/batch.ts';
import { readBatch } from '../../sources/batches/log.ts';
import { type JournalEvent, landingOf } from '../../stream/event.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { eventsIn } from '../../stream/events/segment.ts';
import { formOf } from './form.ts';
import { documentsIn, editsOf, isEmptied } from './gaps.ts';
import { openSegment } from './segments.ts';

/** A piece is at most this large, unless one record, a YAML payload or a segment is larger. */
export const PIECE_BYTES = 2 ** 20;
export const PIECE_RECORDS = 10_000;

/** Above any record that can land, so a longer one is damage. */
const MAX_RECORD_BYTES = WORKER_LIMITS.maxOutputBytes;
const DAMAGED = 'Its content does not match its digest.';

/**
 * The blob in `raw/` that records come from. For a batch's part, `id` is the batch. In a segment,
 * only `digest` and `path` are the blob's, and the rest is each event's own.
 */
export interface Origin {
  readonly id: string;
  readonly digest: string;
  readonly path: string;
  readonly received: string;
  readonly contract?: string | undefined;
  /** Those that were kept with a webhook. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
}

export interface LandedRecord extends Origin {
  /** Counted from 0 within the blob. */
  readonly ordinal: number;
  /** Canonical, on one line, with no line feed. */
  readonly json: Uint8Array;
}

/** A place among an event's records. It can be stored. */
export interface RecordPosition {
  readonly part: number;
  readonly offset: number;
  readonly ordinal: number;
  /** How often an erasure had rewritten the blob when `offset` was taken. */
  readonly edits?: number | undefined;
}

export interface Piece {
  readonly records: readonly LandedRecord[];
  /** Where to go on. A piece can be empty and still have one. */
  readonly next?: RecordPosition | undefined;
  /** The blob has been deleted, by retention or an erasure. */
  readonly isGone?: boolean;
  /** A blob that is not what was landed. The rest of it is passed over, so report it. */
  readonly unreadable?: { readonly path: string; readonly reason: string };
}

/** A piece of which at most `PIECE_BYTES` have been fetched, so that many can be opened at once. */
export interface OpenPiece {
  /** The most that `read` holds. */
  readonly bytes: number;
  /** What it holds until then. */
  readonly fetched: number;
  read(): Promise<Piece>;
}

type Blob = BlobInfo & { readonly bytes: Uint8Array };

export const START: RecordPosition = { part: 0, offset: 0, ordinal: 0 };

/** The batch that a blob in `raw/` is a part of. None for a payload or a segment. */
export const batchOfPart = (path: string): string | undefined =>
  isSegment(path) ? undefined : /^raw\/[^/]+\/[^/]+\/([^/]+)\//.exec(path)?.[1];

const ready = (piece: Piece): OpenPiece => ({ bytes: 0, fetched: 0, read: async () => piece });

export const NO_RECORDS = ready({ records: [] });

/**
 * An event's next records. There are none for a blob that has been erased or landed anew, for a
 * batch that is superseded or repeats another, and for other kinds of event.
 */
export async function openPiece(lake: Lake, event: JournalEvent, from = START): Promise<OpenPiece> {
  if (event.kind === 'payload.landed') {
    if (event.events === 0) return NO_RECORDS;
    const { id, digest, path, received, contract, headers } = event;
    return openAmong(lake, [{ id, digest, path, received, contract, headers }], from);
  }
  const batch = event.kind === 'batch.done' ? await readBatch(lake, event.subject) : undefined;
  return openAmong(lake, batch?.supersededBy ? [] : partsOf(batch), from);
}

/** The same for the records that a batch published before it was superseded. */
export async function openSuperseded(
  lake: Lake,
  id: string,
  from: RecordPosition
): Promise<OpenPiece> {
  return openAmong(lake, partsOf(await readBatch(lake, id)), from);
}

function partsOf(batch: Batch | undefined): Origin[] {
  if (batch === undefined || batch.duplicateOf) return [];
  const { id, contract, received = batch.created } = batch;
  return batch.outputs.map((path) => ({ id, digest: '', path, received, contract }));
}

async function openAmong(
  lake: Lake,
  origins: readonly Origin[],
  from: RecordPosition
): Promise<OpenPiece> {
  const listed = origins[from.part];
  if (listed === undefined) return NO_RECORDS;
  const { path } = listed;
  const next = from.part + 1 < origins.length ? { ...START, part: from.part + 1 } : undefined;
  const unreadable = (reason: string): Piece => ({
    records: [],
    next,
    unreadable: { path, reason },
  });

  const head = await readHead(lake, path, from).catch(ifArchived);
  if (head === 'archived') return ready(unreadable('It is in the archive tier.'));
  if (head === undefined) return ready({ records: [], next, isGone: true });
  if (batchOfPart(path) === undefined) {
    const landed = landingOf(head);
    if (landed === undefined) return ready(unreadable('Another program has overwritten it.'));
    // No other segment ever takes its path.
    if (isSegment(path)) return openEvents(lake, head, from);
    if (landed.received !== listed.received) return ready({ records: [], isGone: true });
  }
  if (isEmptied(head)) return ready({ records: [], next });
  const edits = editsOf(head);
  if (from.offset > 0 && from.edits !== edits) {
    return openAmong(lake, origins, { ...from, edits, offset: await offsetOf(lake, head, from) });
  }
  const origin = { ...listed, digest: head.metadata.digest ?? listed.digest };
  const length = await lengthOfPiece(lake, head, from.offset);
  if (length > MAX_RECORD_BYTES) return ready(unreadable('It is larger than a record can be.'));
  const form = await formOf(path);

  const read = async (): Promise<Piece> => {
    const range = { offset: from.offset, length, ifMatch: head.etag };
    const blob = length > head.bytes.length ? ((await lake.read(path, range)) as Blob) : head;
    const bytes = blob.bytes.subarray(0, length);
    const value = form.jsonOf(bytes);
    const isWhole = length === head.size && head.metadata.digest !== undefined;
    if (value === undefined || (isWhole ? digestOf(value) !== origin.digest : !isUtf8(value))) {
      return unreadable(DAMAGED);
    }
    const lines = path.endsWith('.ndjson')
      ? linesOf(value, PIECE_RECORDS)
      : documentsIn(blob, value);
    const all = lines.map((json, index) => ({ ...origin, ordinal: from.ordinal + index, json }));
    const records = edits ? all.filter(({ json }) => json.length > 0) : all;
    const offset = lines.reduce((sum, line) => sum + line.length + 1, from.offset);
    const goesOn = path.endsWith('.ndjson') && offset < head.size;
    const ordinal = from.ordinal + lines.length;
    return {
      records,
      next: goesOn ? { part: from.part, offset, ordinal, ...(edits && { edits }) } : next,
    };
  };
  return { bytes: form.workingBytes(length), fetched: head.bytes.length, read };
}

/** Where a line begins, now that an erasure has moved it. */
async function offsetOf(lake: Lake, blob: BlobInfo, { ordinal }: RecordPosition): Promise<number> {
  let left = ordinal;
  for (let offset = 0; offset < blob.size; offset += PIECE_BYTES) {
    const range = { offset, length: PIECE_BYTES, ifMatch: blob.etag };
    const { bytes } = (await lake.read(blob.path, range)) as Blob;
    for (let at = bytes.indexOf(LINE_FEED); at >= 0; at = bytes.indexOf(LINE_FEED, at + 1)) {
      if (--left === 0) return offset + at + 1;
    }
  }
  return blob.size;
}

/** A segment is one piece. */
async function openEvents(lake: Lake, head: Blob, from: RecordPosition): Promise<OpenPiece> {
  const { path } = head;
  const digest = head.metadata.digest as string;
  const opened = await openSegment(lake, head);
  const read = async (): Promise<Piece> => {
    const segment = await opened.read();
    if (segment === undefined) return { records: [], unreadable: { path, reason: DAMAGED } };
    const records: LandedRecord[] = [];
    for (const { id, received, contract, headers, ordinal, json } of eventsIn(segment.bytes)) {
      if (ordinal < from.ordinal) continue;
      records.push({ id, digest, path, received, contract, headers, ordinal, json });
    }
    return { records };
  };
  return { bytes: opened.bytes, fetched: head.bytes.length, read };
}

/**
 * What a piece will likely hold, judged by the lines before it. Of short lines it takes far less than
 * `PIECE_BYTES`, and the rest would be fetched again for the next.
 */
async function readHead(
  lake: Lake,
  path: string,
  { offset, ordinal }: RecordPosition
): Promise<Blob | undefined> {
  const likely = offset > 0 ? Math.floor((offset / ordinal) * PIECE_RECORDS) : PIECE_BYTES;
  if (likely < PIECE_BYTES) {
    const head = await lake.read(path, { offset, length: likely });
    // Otherwise the line is far longer than those before.
    if (!head || head.bytes.length < likely || head.bytes.includes(LINE_FEED)) return head;
  }
  return lake.read(path, { offset, length: PIECE_BYTES });
}

/** All of a document; of NDJSON, the whole lines at hand, or else the one long line. */
async function lengthOfPiece(lake: Lake, head: Blob, offset: number): Promise<number> {
  const rest = head.size - offset;
  if (!head.path.endsWith('.ndjson') || rest <= head.bytes.length) return rest;
  const whole = head.bytes.lastIndexOf(LINE_FEED) + 1;
  if (whole > 0) return whole;
  for (let seen = PIECE_BYTES; seen < Math.min(rest, MAX_RECORD_BYTES); seen += PIECE_BYTES) {
    const range = { offset: offset + seen, length: PIECE_BYTES, ifMatch: head.etag };
    const end = ((await lake.read(head.path, range)) as Blob).bytes.indexOf(LINE_FEED);
    if (end >= 0) return seen + end + 1;
  }
  return rest;
}
