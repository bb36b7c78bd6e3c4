// A table's newest version, with what Lakegate commits beside the rows: `txn` actions hold its
// position in the journal, the next `_sequence`, and the name of a record of notes.

import { randomInt } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { LakegateError } from '../../base/errors/error.ts';
import { counted } from '../../base/memory-budget.ts';
import { createJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Piece } from '../records/read.ts';
import { fromDelta, toDelta } from './columns/delta-schema.ts';
import type { Schema } from './columns/schema.ts';
import type { AddFile, Snapshot } from './delta/actions.ts';
import { commit } from './delta/commit.ts';
import { readSnapshot, readUnchecked } from './delta/snapshot.ts';
import { type Range, startOf } from './ranges.ts';

const POSITION = 'lakegate.position';
const SEQUENCE = 'lakegate.sequence';
const NOTES = 'lakegate.notes';

export type Unreadable = NonNullable<Piece['unreadable']>;

/** Written once under a new name for each change, so that it changes with a commit or not at all. */
export interface Notes {
  readonly format: 1;
  /** As the live files were written. Until it is set, the stream's settings stand for it. */
  readonly settings?: { readonly eventTime?: string | undefined } | undefined;
  /** The events before the position that have yet to enter. */
  readonly waiting: readonly Range[];
  /** After a rebuild, the waiting events add only the rows that the table lacks. */
  readonly isRepairing: boolean;
  /** For a correction that has not entered, the batches whose rows it would have removed. */
  readonly unapplied: Readonly<Record<string, readonly string[]>>;
  /** How often all files were rewritten, and how often rows were erased. */
  readonly rewrites: number;
  readonly erasures: number;
  /** The rows that the last commit of erasures took out, by erasure. */
  readonly erased: Readonly<Record<string, number>>;
  /** The request for which the table was last rebuilt. */
  readonly rebuilt: number;
  readonly unreadable: { readonly count: number; readonly latest: readonly Unreadable[] };
}

export interface Table {
  readonly snapshot: Snapshot;
  /** The offset of the next event. */
  readonly position: number;
  /** That of the next row. */
  readonly sequence: number;
  readonly notesId: number;
  readonly notes: Notes;
}

export interface TableChange {
  readonly operation: string;
  readonly dataChange: boolean;
  readonly schema?: Schema | undefined;
  readonly add?: readonly AddFile[];
  readonly remove?: readonly string[];
  readonly position?: number;
  readonly sequence?: number;
  readonly notes?: Partial<Notes>;
  /** Ends the stop of a table whose rows another engine has changed. */
  readonly repairs?: boolean;
}

export const NO_COLUMNS: Schema = { fields: [] };

export const NO_NOTES: Notes = {
  format: 1,
  waiting: [],
  isRepairing: false,
  unapplied: {},
  rewrites: 0,
  erasures: 0,
  erased: {},
  rebuilt: 0,
  unreadable: { count: 0, latest: [] },
};

const CACHE = { maxSize: 2 ** 20 };
const knownNotes = counted(
  new LRUCache<string, Notes>({
    ...CACHE,
    sizeCalculation: (notes) => JSON.stringify(notes).length,
  })
);
const knownSchemas = counted(
  new LRUCache<string, Schema>({
    ...CACHE,
    sizeCalculation: (_, text) => text.length,
  })
);

export const systemFolder = (stream: Stream): string => `system/tables/${stream}/`;

const notesPath = (stream: Stream, id: number): string => `${systemFolder(stream)}notes/${id}.json`;

/** Throws `table_changed` at a table that Lakegate must not go on with. */
export async function readTable(lake: Lake, stream: Stream): Promise<Table> {
  for (let missed: string | undefined; ; ) {
    const snapshot = await readSnapshot(lake, stream);
    const notes = await notesOf(lake, stream, snapshot);
    if (notes) return tableOf(stream, snapshot, notes);
    // A commit removes the notes that it replaces, so there may be a newer one.
    const path = notesPath(stream, snapshot.transactions.get(NOTES) ?? 0);
    if (path === missed) {
      const message = `${path} has been deleted. Restore it, or run "lakegate rebuild ${stream}".`;
      throw new LakegateError('table_changed', message);
    }
    missed = path;
  }
}

/** Whatever has been done to it: to show it, or to rebuild it. */
export async function readChangedTable(lake: Lake, stream: Stream): Promise<Table> {
  const snapshot = await readUnchecked(lake, stream);
  return tableOf(stream, snapshot, (await notesOf(lake, stream, snapshot)) ?? NO_NOTES);
}

async function notesOf(lake: Lake, stream: Stream, snapshot: Snapshot): Promise<Notes | undefined> {
  const id = snapshot.transactions.get(NOTES);
  if (!id) return NO_NOTES;
  const path = notesPath(stream, id);
  return knownNotes.get(path) ?? (await readJson<Notes>(lake, path))?.value;
}

function tableOf(stream: Stream, snapshot: Snapshot, notes: Notes): Table {
  const { transactions } = snapshot;
  const notesId = transactions.get(NOTES) ?? 0;
  if (notes !== NO_NOTES) knownNotes.set(notesPath(stream, notesId), notes);
  const position = transactions.get(POSITION) ?? startOf(1);
  return { snapshot, position, sequence: transactions.get(SEQUENCE) ?? 1, notesId, notes };
}

/** The same object for the same text, since much is cached by a schema's identity. */
export function parseSchema(text: string): Schema {
  const schema = knownSchemas.get(text) ?? fromDelta(text);
  knownSchemas.set(text, schema);
  return schema;
}

/** Throws `table_changed` when another engine has changed the columns. */
export const schemaOf = ({ snapshot }: Table): Schema =>
  snapshot.version < 0 ? NO_COLUMNS : parseSchema(snapshot.schemaString);

/** Undefined when another commit came first. */
export async function commitTable(
  lake: Lake,
  stream: Stream,
  table: Table,
  change: TableChange
): Promise<Table | undefined> {
  const { snapshot } = table;
  const { operation, dataChange, add, remove, repairs } = change;
  const { position = table.position, sequence = table.sequence } = change;
  const notes = { ...table.notes, ...change.notes };
  const hasNewNotes = change.notes && JSON.stringify(notes) !== JSON.stringify(table.notes);
  // Two instances may each write notes for the same version.
  const notesId = hasNewNotes ? randomInt(1, 2 ** 47) : table.notesId;
  if (hasNewNotes) await createJson(lake, notesPath(stream, notesId), notes);

  const schema = change.schema ?? (snapshot.version < 0 ? NO_COLUMNS : undefined);
  const isKnown = schema === undefined || schema === knownSchemas.get(snapshot.schemaString);
  const committed = await commit(lake, stream, snapshot, {
    ...{ operation, dataChange, add, remove, repairs },
    schemaString: isKnown ? undefined : toDelta(schema),
    transactions: { [POSITION]: position, [SEQUENCE]: sequence, [NOTES]: notesId },
  });
  if (committed === undefined) return undefined;
  if (hasNewNotes && table.notesId !== 0) await lake.remove(notesPath(stream, table.notesId));
  return tableOf(stream, committed, notes);
}
