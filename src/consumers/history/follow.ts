import { hasCode } from '../../base/errors/error.ts';
import { Claim } from '../../base/memory.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { kindAt } from '../../canonical/walk.ts';
import { BlobArchived, ifArchived } from '../../lake/errors.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { VersionSettings } from '../../operations/config/schema.ts';
import { type KeyOf, keyReader } from '../../pipeline/key.ts';
import { readBatch } from '../../sources/batches/log.ts';
import { readManifest, readPart } from '../../sources/batches/manifest.ts';
import { type Entry, entriesFrom } from '../../stream/commits.ts';
import type { PayloadLanded } from '../../stream/event.ts';
import { Output } from '../diff/document/output.ts';
import { openAhead } from '../records/ahead.ts';
import { GAP } from '../records/gaps.ts';
import { NO_RECORDS, type OpenPiece, openPiece } from '../records/read.ts';
import { versionReader } from '../records/versions.ts';
import { entityOf, LISTS, lineOf, type Position } from './entry.ts';
import { type GoneBlob, GoneBlobs } from './gone.ts';

/** What a step may still take. It is counted down. */
export interface Allowance {
  reads: number;
  bytes: number;
  rows: number;
}

const isSpent = ({ reads, bytes, rows }: Allowance): boolean =>
  reads <= 0 || bytes <= 0 || rows <= 0;

const PART_BYTES = 16 * 2 ** 20;
/** Of one blob in one step, from the table. */
const TABLE_ROWS = 100_000;

/** Reads a stream's records from a position on, and makes the index's line for each that has a key. */
export class KeyedLines {
  readonly lines = new Output(Infinity);

  readonly #claim = new Claim();
  readonly #keyOf: KeyOf;
  readonly #versionOf: ReturnType<typeof versionReader>;
  readonly #gone: GoneBlobs;

  constructor(
    readonly lake: Lake,
    readonly stream: Stream,
    settings: VersionSettings,
    public next: Position,
    readonly left: Allowance
  ) {
    this.#gone = new GoneBlobs(lake, stream);
    this.#keyOf = keyReader(settings) as KeyOf;
    this.#versionOf = versionReader(settings);
  }

  /** True when it has reached the end of commit `newest`. */
  async readUpTo(newest: number): Promise<boolean> {
    const isComplete = await this.#events(newest);
    await this.#gone.read();
    return isComplete;
  }

  async #events(newest: number): Promise<boolean> {
    const [segment, index] = this.next;
    const entries = entriesFrom(this.lake, this.stream, { segment, index }, newest);
    const open = async ({ event }: Entry): Promise<OpenPiece> =>
      event.kind === 'payload.landed' ? openPiece(this.lake, event) : NO_RECORDS;
    for await (const { entry, piece } of openAhead(entries, open)) {
      const { event, at, after } = entry;
      if (isSpent(this.left)) return false;
      this.left.reads -= at.index === 0 ? 2 : 1;
      const isWhole =
        event.kind === 'payload.landed'
          ? await this.#payload(event, piece)
          : event.kind !== 'batch.done' || (await this.#batch(event.subject, event.data.manifest));
      if (!isWhole) return false;
      this.next = [after.segment, after.index, 0, 0];
    }
    return true;
  }

  /** A payload that was begun is read from its start again, since it is at most 64 MiB. */
  async #payload(event: PayloadLanded, first: OpenPiece): Promise<boolean> {
    for (let piece = first; ; this.left.reads--) {
      await this.#claim.growTo(piece.bytes);
      const { records, next, unreadable, isGone } = await piece.read();
      if (isGone) return this.#fromTable(event, 0);
      if (unreadable) this.#report(unreadable.path);
      for (const { json, received, ordinal } of records) {
        if (!this.#note(json, Date.parse(received), 0, ordinal)) return false;
      }
      if (next === undefined) return true;
      piece = await openPiece(this.lake, event, next);
    }
  }

  /** By its manifest, since the rows of a batch that is superseded by now were versions too. */
  async #batch(id: string, path: string | undefined): Promise<boolean> {
    if (path === undefined) return true;
    const manifest = await readManifest(this.lake, path).catch(ifArchived);
    if (manifest === 'archived') this.#report(path);
    if (typeof manifest !== 'object') return this.#deletedBatch(id);
    const time = Date.parse(manifest.received);
    for (const [index, part] of manifest.parts.entries()) {
      if (index < this.next[2]) continue;
      await this.#claim.growTo(PART_BYTES);
      this.left.reads--;
      const bytes = await readPart(this.lake, part).catch((thrown) => {
        const isLasting =
          thrown instanceof BlobArchived || hasCode(thrown, 'not_found', 'part_changed');
        if (!isLasting) throw thrown;
        this.#report(part.path);
        return undefined;
      });
      if (bytes === undefined) {
        if (await this.#fromTable({ ...part, received: manifest.received }, index)) continue;
        return false;
      }
      const records = bufferOf(bytes);
      for (let row = 0, start = 0; start < records.length; row++) {
        const end = records.indexOf(LINE_FEED, start);
        if (!this.#note(bytes.subarray(start, end), time, index, row)) return false;
        start = end + 1;
      }
    }
    return true;
  }

  async #deletedBatch(id: string): Promise<boolean> {
    const batch = await readBatch(this.lake, id);
    if (batch === undefined || batch.duplicateOf) return true;
    const { outputs, received = batch.created } = batch;
    for (const [index, path] of outputs.entries()) {
      if (index < this.next[2]) continue;
      if (!(await this.#fromTable({ path, received }, index))) return false;
    }
    return true;
  }

  /** As many of a blob's rows as the step has room for. False when some are left. */
  async #fromTable(blob: GoneBlob, part: number): Promise<boolean> {
    const [segment, event, nextPart, nextRow] = this.next;
    const from = part === nextPart ? nextRow : 0;
    this.next = [segment, event, part, from];
    if (this.left.rows <= 0 || this.left.reads < 0) return false;
    let to = Infinity;
    let isWhole = true;
    const rows = await this.#gone.add(blob, segment, ({ json, received, ordinal }) => {
      if (ordinal >= to) isWhole = false;
      else if (ordinal >= from)
        this.#add(json, Date.parse(received), [segment, event, part, ordinal]);
    });
    this.left.reads--;
    this.left.rows -= rows;
    // Otherwise the step has room for all the rows of the files, and reads them at its end.
    if (this.left.rows <= 0) {
      to = from + TABLE_ROWS;
      await this.#gone.read();
    }
    this.next = isWhole ? [segment, event, part + 1, 0] : [segment, event, part, to];
    return isWhole;
  }

  /** False when the record must wait for the next step. */
  #note(record: Uint8Array, time: number, part: number, row: number): boolean {
    const [segment, event, nextPart, nextRow] = this.next;
    if (part === nextPart && row < nextRow) return true;
    if (this.left.rows <= 0 || this.left.bytes <= 0) return false;
    this.left.rows--;
    this.left.bytes -= record.length;
    this.#add(record, time, [segment, event, part, row]);
    this.next = [segment, event, part, row + 1];
    return true;
  }

  #add(json: Uint8Array, time: number, at: Position): void {
    // Its place is the entry's to keep.
    const read = this.#versionOf({ json, id: '', path: '', received: '', ordinal: 0 });
    const version = typeof read === 'string' ? undefined : read;
    const key = version?.key ?? this.#keyOf(json) ?? (kindAt(json) === 'array' ? LISTS : undefined);
    if (key === undefined) return;
    this.lines.text(
      lineOf(entityOf(this.stream, key), key === LISTS ? GAP : json, version, time, at)
    );
  }

  #report(path: string): void {
    console.log(JSON.stringify({ task: 'history', stream: this.stream, unreadable: path }));
  }
}
