// A table as its readers need it: the columns and files of one version, and the newest rows.

import { hasCode } from '../../base/errors/error.ts';
import type { Background } from '../../base/invocation.ts';
import { withClaim } from '../../base/memory.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { type DataType, type Field, ownColumnsOf, type Schema } from './columns/schema.ts';
import { tableNameOf } from './ddl/names.ts';
import { type AddFile, rowCountOf, tableFolder } from './delta/actions.ts';
import { readSnapshot } from './delta/snapshot.ts';
import { inLake, lastSequenceIn, weightOfFile } from './files.ts';
import { readRows } from './parquet/read.ts';
import type { Row } from './row.ts';
import type { Column, ColumnType, RowPreview, TableLayout } from './shapes.ts';
import { FILE_WEIGHT } from './sizes.ts';
import { statusWithTable, type TableStatus } from './status.ts';
import { NO_COLUMNS, schemaOf, type Table } from './table.ts';

const PREVIEW_BYTES = 2000;

const rowsIn = (file: AddFile): number => rowCountOf(file) ?? 0;

export type TableDescription = TableLayout & Omit<TableStatus, 'files'> & { fileCount: number };

type Contents = Pick<TableLayout, 'columns' | 'files' | 'appendOnly'>;

export async function describeTable(
  runtime: Runtime,
  stream: Stream,
  container: string,
  background: Background
): Promise<TableDescription> {
  const { status, table } = await statusWithTable(runtime, stream);
  const contents = table
    ? await contentsOf(runtime, stream, table, background).catch(unlessChanged)
    : UNREADABLE;
  const address = { name: tableNameOf(stream), container, folder: tableFolder(stream) };
  return { ...status, fileCount: status.files, ...address, files: undefined, ...contents };
}

/** Another engine has changed the table, so its files might give wrong answers. */
const UNREADABLE: Contents = { columns: columnsOf(NO_COLUMNS), appendOnly: false };

function unlessChanged(thrown: unknown): Contents {
  if (hasCode(thrown, 'table_changed')) return UNREADABLE;
  throw thrown;
}

async function contentsOf(
  runtime: Runtime,
  stream: Stream,
  table: Table,
  background: Background
): Promise<Contents> {
  const { version } = table.snapshot;
  const files = [...table.snapshot.files.values()];
  const hasEveryRow = files.reduce((rows, file) => rows + rowsIn(file), 0) === table.sequence - 1;
  const { supersede, retention } = settingsOf(runtime.config, stream);
  const schema = version < 0 ? await plannedSchema(runtime, stream, background) : schemaOf(table);
  return {
    columns: columnsOf(schema),
    files: files.map((file) => inLake(stream, file)),
    appendOnly: hasEveryRow && table.notes.rewrites === 0 && !supersede && !retention?.table,
  };
}

/** What the contract will give a table that has no version yet. */
async function plannedSchema(
  runtime: Runtime,
  stream: Stream,
  background: Background
): Promise<Schema> {
  const { hintsOf } = await import('./columns/contract.ts');
  const { evolve } = await import('./columns/evolve.ts');
  try {
    return evolve(NO_COLUMNS, [], await hintsOf(runtime, stream, background)).schema;
  } catch (thrown) {
    // The table's state tells of that, and must not be hidden by it.
    if (hasCode(thrown, 'contract_unavailable')) return NO_COLUMNS;
    throw thrown;
  }
}

export function columnsOf({ fields, keyed }: Schema): Column[] {
  const own = ownColumnsOf({ keyed }).map(({ name, type }) => ({ name, ...columnTypeOf(type) }));
  return [...own, ...fields.map(columnOf)];
}

function columnOf({ name, type, keys }: Field): Column {
  return { name, ...columnTypeOf(type), property: keys[0], ...(keys.length > 1 && { keys }) };
}

function columnTypeOf(type: DataType): ColumnType {
  if (type.kind === 'struct') return { type: 'struct', fields: type.fields.map(columnOf) };
  if (type.kind === 'list') return { type: 'list', element: columnTypeOf(type.element) };
  if (type.kind === 'map') return { type: 'map', element: columnTypeOf(type.value) };
  return { type: type.kind };
}

/**
 * Newest first. Only the end of each file is read, so this can miss rows of a file that another
 * engine has put in an order of its own.
 */
export async function newestRows(lake: Lake, stream: Stream, limit: number): Promise<RowPreview[]> {
  const files = [...(await readSnapshot(lake, stream)).files.values()]
    .map((file) => ({ file, last: lastSequenceIn(file) }))
    .sort((a, b) => b.last - a.last);
  let newest: RowPreview[] = [];
  for (const { file, last } of files.slice(0, limit)) {
    if (last < (newest[limit - 1]?.sequence ?? 0)) break;
    await withClaim(2 * (weightOfFile(file) ?? FILE_WEIGHT), async () => {
      const skip = Math.max(0, rowsIn(file) - limit);
      for await (const rows of readRows(lake, inLake(stream, file), skip)) {
        newest = [...newest, ...rows.slice(-limit).map(previewOf)]
          .sort((a, b) => b.sequence - a.sequence)
          .slice(0, limit);
      }
    });
  }
  return newest;
}

function previewOf({ sequence, id, path, ordinal, received, json }: Row): RowPreview {
  // As a stream, the decoder leaves out a character that the cut has split.
  const record = new TextDecoder().decode(json.subarray(0, PREVIEW_BYTES), { stream: true });
  return { sequence, id, path, ordinal, received, record, isCut: json.length > PREVIEW_BYTES };
}
