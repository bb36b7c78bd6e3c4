import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Piece, RecordPosition } from '../records/read.ts';
import type { Column } from './columns/column.ts';

/** The next thing to read: a journal segment, an event in it, and a place among its records. */
export interface Cursor {
  readonly sequence: number;
  readonly index: number;
  readonly place?: RecordPosition | undefined;
}

/** The newest file of a date, which may take more rows. `step` is the one that created it. */
export interface Tail {
  readonly step: number;
  readonly bytes: number;
}

export type Tails = Readonly<Record<string, Tail>>;
export type Unreadable = NonNullable<Piece['unreadable']>;

/** Which files get the records from the cursor up to `to`. Stored before any of them is written. */
export interface Plan {
  readonly to: Cursor;
  readonly batch?: string | undefined;
  readonly eventTime?: string | undefined;
  /** By date, each as it will be afterwards. */
  readonly files: Tails;
  /** How many of the files are known to be written. */
  readonly written: number;
  readonly rows: number;
  readonly unreadable: readonly Unreadable[];
}

export interface Run {
  /** The latest request that this run answers. */
  readonly request: number;
  /** The journal segment at which it ends. Unset until the coordinator's flush is complete. */
  readonly target?: number | undefined;
}

export interface State {
  readonly format: 1;
  /** New whenever work was completed. A second instance sees by it that it has lost. */
  readonly turn: string;
  readonly updated?: string | undefined;
  readonly cursor: Cursor;
  /** The number of the stored plan, or else of the next. */
  readonly step: number;
  readonly plan?: Plan | undefined;
  readonly run?: Run | undefined;
  readonly served: number;
  readonly columns: readonly Column[];
  readonly tails: Tails;
  /** The same for the batch that the cursor is in. */
  readonly batchTails: Tails;
  readonly rows: number;
  readonly unreadableCount: number;
  readonly lastUnreadable: readonly Unreadable[];
}

export interface Stored {
  readonly state: State;
  readonly etag: string | undefined;
}

const FIRST: State = {
  format: 1,
  turn: '',
  cursor: { sequence: 1, index: 0 },
  step: 1,
  served: 0,
  columns: [],
  tails: {},
  batchTails: {},
  rows: 0,
  unreadableCount: 0,
  lastUnreadable: [],
};

export const systemFolder = (stream: Stream): string => `system/query/${stream}/`;
export const zoneFolder = (stream: Stream): string => `curated/${stream}/`;
export const statePath = (stream: Stream): string => `${systemFolder(stream)}state.json`;

export async function readState(lake: Lake, stream: Stream): Promise<Stored> {
  const stored = await readJson<State>(lake, statePath(stream));
  return { state: stored?.value ?? FIRST, etag: stored?.etag };
}

/** False when another runner has changed the state since it was read. */
export function writeState(
  { lake, now }: { lake: Lake; now: () => Date },
  stream: Stream,
  { state, etag }: Stored,
  change: Partial<State>
): Promise<boolean> {
  const next = { ...state, turn: crypto.randomUUID(), updated: now().toISOString(), ...change };
  return writeJson(lake, statePath(stream), next, etag);
}

/** Every record of the journal's segments up to this one is in the query zone, or was reported. */
export async function compactedThrough(lake: Lake, stream: Stream): Promise<number> {
  return (await readState(lake, stream)).state.cursor.sequence - 1;
}
