import * as z from 'zod';
import { hasCode } from '../../base/errors/error.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { newestVersion } from '../../stream/commits.ts';
import { type AddFile, rowCountOf } from './delta/actions.ts';
import { sumOf, unfitIn, weightOfFile } from './files.ts';
import { positionAt } from './ranges.ts';
import { readRequests } from './requests.ts';
import { FILE_WEIGHT } from './sizes.ts';
import { currentState, type Rewrite, type RewriteCause, readState, type State } from './state.ts';
import { readChangedTable, readTable, type Table } from './table.ts';
import { unreadablePaths } from './unreadable.ts';

/** For one full file. The dollars are two writes, its reads and the job's time, at list prices. */
const A_FILE = { seconds: 2, dollars: 0.000_03 };
/** Azure's price for data that leaves it. */
const DOLLARS_A_BYTE = 0.087e-9;
/** Stands in for the weight of another engine's file. */
const USUAL_COMPRESSION = 4;

const REASONS: Record<RewriteCause, string> = {
  widening: 'A column needs a wider type. The events that need it wait, and others go on.',
  columns: 'The contract or query.nested has changed the columns.',
  key: 'key, newestBy or deletedWhen has changed.',
  eventTime: 'query.eventTime has changed.',
  rebuild: 'A rebuild was requested.',
};

export const tableStatusSchema = z.object({
  stream: z.string(),
  state: z.enum(['current', 'behind', 'widening', 'awaiting approval', 'stopped', 'failing']),
  reason: z.string().optional().describe('Why it is rewritten, stopped or failing'),
  error: z.object({ code: z.string(), reason: z.string().optional() }).optional(),
  rewrite: z
    .object({
      cause: z.enum(['widening', 'columns', 'key', 'eventTime', 'rebuild']),
      bytes: z.int().describe('Of the files that are left to rewrite'),
      seconds: z.int().describe('An estimate'),
      dollars: z.number().describe('An estimate at list prices'),
    })
    .optional(),
  version: z.int().optional().describe("The table's newest version, if it has one"),
  updated: z.string().optional().describe('When that was committed'),
  rows: z.int(),
  files: z.int(),
  bytes: z.int(),
  unfit: z.record(z.string(), z.int()).describe('For each column, the rows that name it in _unfit'),
  uncounted: z.int().describe("Other engines' files whose unfit values are not counted yet"),
  unreadable: z.object({
    count: z.int(),
    latest: z.array(z.object({ path: z.string(), reason: z.string() })),
  }),
  requested: z.int().describe('The number of the latest request'),
  served: z.int().describe('Every request up to this number has been carried out'),
  journal: z.int().describe("The journal's newest segment"),
  compacted: z.int().describe('The segment up to which the table is complete'),
});

export type TableStatus = z.infer<typeof tableStatusSchema>;

export interface TableGate {
  /** Every record of the journal's segments up to this one is in the table, or was reported. */
  readonly compacted: number;
  /** The paths that were passed over, and whose records are therefore not in the table. */
  readonly unreadable: Set<string>;
}

export const compactedIn = ({ position, notes }: Table): number =>
  positionAt(notes.waiting[0]?.[0] ?? position).segment - 1;

/** For retention and reconcile. A table that cannot be read has passed nothing. */
export async function tableGate(lake: Lake, stream: Stream): Promise<TableGate> {
  const table = await readTable(lake, stream).catch((thrown) => {
    if (!hasCode(thrown, 'table_changed')) throw thrown;
  });
  if (!table) return { compacted: 0, unreadable: new Set() };
  const unreadable = await unreadablePaths(lake, stream, table.notes);
  return { compacted: compactedIn(table), unreadable };
}

/** Whether the table may lack rows that its gate counts, and that only `raw/` can bring back. */
export async function needsMending(lake: Lake, stream: Stream): Promise<boolean> {
  const { trouble, rewrite } = (await readState(lake, stream)).state;
  return trouble?.code === 'state_unreadable' || rewrite?.cause === 'rebuild';
}

export async function tableStatus(
  runtime: Pick<Runtime, 'lake' | 'startJob'>,
  stream: Stream
): Promise<TableStatus> {
  return (await statusWithTable(runtime, stream)).status;
}

/** With the version that the status is of, unless another engine has changed the table. */
export async function statusWithTable(
  { lake, startJob }: Pick<Runtime, 'lake' | 'startJob'>,
  stream: Stream
): Promise<{ status: TableStatus; table: Table | undefined }> {
  const [{ state: stored }, { count, rebuild }, journal] = await Promise.all([
    readState(lake, stream),
    readRequests(lake, stream),
    newestVersion(lake, stream),
  ]);
  let { trouble } = stored;
  const sound = await readTable(lake, stream).catch((thrown) => {
    if (!hasCode(thrown, 'table_changed')) throw thrown;
    if (rebuild <= stored.served)
      trouble = { code: thrown.code, reason: thrown.message, since: '' };
    return undefined;
  });
  const table = sound ?? (await readChangedTable(lake, stream));
  const { snapshot, notes } = table;
  const state = currentState({ ...stored, trouble }, table);
  const files = [...snapshot.files.values()];
  const contents = contentsOf(files, state);
  // Another engine's commit wakes nothing.
  if (contents.uncounted > 0) await startJob('table', stream);
  const compacted = compactedIn(table);
  const status = {
    ...{ stream, requested: count, served: stored.served, journal },
    ...standingOf(state, compacted < journal || state.served < count),
    rewrite: state.rewrite && estimateOf(state.rewrite, files),
    ...(snapshot.version >= 0 && {
      version: snapshot.version,
      updated: new Date(snapshot.time).toISOString(),
    }),
    ...contents,
    unreadable: { count: notes.unreadable.count, latest: [...notes.unreadable.latest] },
    compacted,
  };
  return { status, table: sound };
}

function standingOf(
  { trouble, rewrite }: State,
  isBehind: boolean
): Pick<TableStatus, 'state' | 'reason' | 'error'> {
  // The approval is then what a lost file waits for.
  const isMending = rewrite?.cause === 'rebuild' && !rewrite.isStarted;
  if (trouble && !(isMending && trouble.code === 'state_unreadable')) {
    const { code, reason } = trouble;
    const state = code === 'table_changed' ? 'stopped' : 'failing';
    return { state, reason: reason ?? code, error: { code, reason } };
  }
  if (rewrite === undefined) return { state: isBehind ? 'behind' : 'current' };
  const state = rewrite.isStarted ? 'widening' : 'awaiting approval';
  return { state, reason: REASONS[rewrite.cause] };
}

function contentsOf(
  files: readonly AddFile[],
  { counted }: State
): Pick<TableStatus, 'rows' | 'files' | 'bytes' | 'unfit' | 'uncounted'> {
  const unfit = files.map((file) => {
    const read = counted?.[file.path];
    return unfitIn(file) ?? (read?.rows === undefined ? read?.unfit : undefined);
  });
  return {
    rows: files.reduce((sum, file) => sum + (rowCountOf(file) ?? 0), 0),
    files: files.length,
    bytes: bytesOf(files),
    unfit: sumOf(unfit.filter((counts) => counts !== undefined)),
    uncounted: unfit.filter((counts) => counts === undefined).length,
  };
}

export const bytesOf = (files: readonly AddFile[]): number =>
  files.reduce((sum, { size }) => sum + size, 0);

function estimateOf(
  { cause, replacement }: Rewrite,
  files: readonly AddFile[]
): TableStatus['rewrite'] {
  const done = new Set(replacement.groups.flatMap(({ sources }) => sources));
  const left = files.filter(({ path }) => !done.has(path));
  const weights = left.map((file) => weightOfFile(file) ?? USUAL_COMPRESSION * file.size);
  const fullFiles = Math.ceil(weights.reduce((sum, weight) => sum + weight, 0) / FILE_WEIGHT);
  const bytes = bytesOf(left);
  const dollars = fullFiles * A_FILE.dollars + bytes * DOLLARS_A_BYTE;
  return {
    cause,
    bytes,
    seconds: fullFiles * A_FILE.seconds,
    dollars: Math.ceil(100 * dollars) / 100,
  };
}
