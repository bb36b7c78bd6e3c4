import { Claim, withMemory } from '../../../base/memory.ts';
import type { Stream } from '../../../lake/stream.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyFields } from '../../../pipeline/key.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { openAhead } from '../../records/ahead.ts';
import { type LandedRecord, type OpenPiece, openPiece, START } from '../../records/read.ts';
import { NO_CHANGE } from '../../records/versions.ts';
import { isBefore, itemName, type Position, type Span } from '../backlog.ts';
import { type Row, rowMaker } from '../records/row.ts';
import type { RecordItem } from '../records/upsert.ts';
import { filterOf, joined, type RefillRequest } from '../refill/request.ts';
import { CONCURRENCY } from '../sending.ts';
import type { Entry } from './events.ts';
import { isWithdrawn, openWithSuperseded } from './superseded.ts';

export const STEP_RECORDS = 1000;
export const STEP_BYTES = 2 ** 20;
/** A record is held as bytes, as text and as a row. */
const ROW_GROWTH = 6;

export interface Unreadable extends Span {
  readonly path: string;
  readonly reason: string;
}

export interface Load {
  readonly items: RecordItem[];
  readonly unreadable: Unreadable[];
  bytes: number;
  to: Position;
  /** What these items cannot bring about by themselves. */
  wanted?: RefillRequest | undefined;
}

interface Options {
  /** Picks by `itemName`. */
  readonly only?: ReadonlySet<string> | undefined;
  readonly limit?: number;
  /** Whether a correction is followed by the records that it removes. */
  readonly withdraws?: boolean;
}

/** The records of these events, up to `to` or until a step is full. */
export function loadRecords(
  { lake, config }: Runtime,
  stream: Stream,
  { entries, to }: { entries: readonly Entry[]; to: Position },
  { only, limit = STEP_RECORDS, withdraws = true }: Options
): Promise<Load> {
  const load: Load = { items: [], unreadable: [], bytes: 0, to };
  const settings = settingsOf(config, stream);
  const rowOf = rowMaker(settings);
  // A removal needs no rank, and its row may be older than the setting.
  const withdrawnRowOf = rowMaker({ ...settings, newestBy: undefined });
  // A list of items was one step's before, so it needs no limit, and must be read to its end.
  const isFull = (): boolean => !only && (load.items.length >= limit || load.bytes >= STEP_BYTES);
  const isKeyed = keyFields(settings).length > 0;
  const openEvent = withdraws ? openWithSuperseded : openPiece;
  const open = (entry: Entry, place = START): Promise<OpenPiece> =>
    openEvent(lake, entry.event, place.offset === 0 ? { ...place, ordinal: 0 } : place);

  /** Gives the position of the first record that it left, if any. */
  const take = (records: readonly LandedRecord[], at: Position): Position | undefined => {
    const { part, ordinal: first, offset: start } = at.place ?? START;
    let offset = start;
    for (const record of records) {
      const { ordinal, path, json } = record;
      // Only NDJSON can be entered at an offset. The documents of a YAML payload, and events, are counted off.
      const here = { ...at, place: { part, ordinal, offset } };
      if (path.endsWith('.ndjson')) offset += json.length + 1;
      if (ordinal < first) continue;
      if (isFull() || !isBefore(here, to)) return here;
      const name = itemName(at, part, ordinal);
      if (only && !only.has(name)) continue;
      const row = isWithdrawn(here.place) ? withdrawnRowOf(record) : rowOf(record);
      load.bytes += typeof row === 'string' ? STEP_BYTES / STEP_RECORDS : json.length;
      const item = { name, about: `${path}#${ordinal}`, row, isWithdrawn: isWithdrawn(here.place) };
      // A record that could have no row has none to be removed.
      if (typeof row !== 'string' || !(item.isWithdrawn || row === NO_CHANGE))
        load.items.push(item);
    }
    return undefined;
  };

  const want = (request: RefillRequest): void => {
    load.wanted = joined(load.wanted, request);
  };

  return withMemory(async () => {
    const held = new Claim();
    const opened = openAhead(entries, (entry) => open(entry, entry.at.place), CONCURRENCY);
    for await (const { entry, piece: first } of opened) {
      const after = { segment: entry.at.segment, index: entry.at.index + 1 };
      for (let at = entry.at; at !== after; ) {
        if (!isBefore(at, to)) return load;
        if (isFull()) return { ...load, to: at };
        const piece = at === entry.at ? first : await open(entry, at.place);
        await held.growTo(
          piece.bytes + ROW_GROWTH * Math.min(load.bytes + piece.bytes, STEP_BYTES)
        );
        const { records, next, unreadable, isGone } = await piece.read();
        const taken = load.items.length;
        const left = take(records, at);
        if (isWithdrawn(at.place ?? START)) {
          const keys = load.items.slice(taken).map(({ row }) => (row as Row).key);
          const except = entry.event.kind === 'batch.done' ? entry.event.subject : undefined;
          // With its part gone, only the store can tell which rows it gave.
          if (isGone || unreadable) want({ except, sweeps: true });
          else if (isKeyed && keys.length > 0) want({ except, keys: filterOf(keys) });
        } else if (isGone) want({});
        if (left) return { ...load, to: left };
        const from = at;
        at = next ? { ...at, place: next } : after;
        if (unreadable) load.unreadable.push({ ...unreadable, from, to: at });
        // Reading counts too, so that a step over blobs that give no record still ends.
        if (records.length === 0) load.bytes += STEP_BYTES / STEP_RECORDS;
      }
    }
    return load;
  });
}
