// What others ask of a table's job. It is apart from the job's state, so that a request does not
// cost a running step its work.

import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { changeJson, createJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { isSegment } from '../../stream/events/paths.ts';
import type { Scope } from '../retention/erasure/scope.ts';
import type { EventPlace } from '../retention/shapes.ts';
import { currentState, readState } from './state.ts';
import { readChangedTable, readTable, schemaOf, systemFolder } from './table.ts';

export interface Requests {
  readonly format: 1;
  /** The number of the latest request. */
  readonly count: number;
  /** That of the latest one for a rebuild. */
  readonly rebuild: number;
  /** The rewrite, counted from 1, that may go ahead whatever its size. */
  readonly approved: number;
  /** The latest request for a pass of retention's rule. */
  readonly expiry?: { readonly request: number; readonly by: string };
  /** Those that are not done, by their id. */
  readonly erasures: Readonly<Record<string, Scope>>;
}

export interface Erased {
  readonly rows: number;
  /** The places of those that were events. */
  readonly events?: readonly EventPlace[] | undefined;
}

type Asking = Pick<Runtime, 'lake' | 'startJob'>;

const NONE: Requests = { format: 1, count: 0, rebuild: 0, approved: 0, erasures: {} };

const requestsPath = (stream: Stream): string => `${systemFolder(stream)}requests.json`;
const resultPath = (stream: Stream, erasure: string): string =>
  `${systemFolder(stream)}erasures/${erasure}.json`;

export async function readRequests(lake: Lake, stream: Stream): Promise<Requests> {
  return (await readJson<Requests>(lake, requestsPath(stream)))?.value ?? NONE;
}

export async function changeRequests(
  lake: Lake,
  stream: Stream,
  change: (requests: Requests) => Partial<Requests>
): Promise<Requests> {
  const changed = (old = NONE): Requests => ({ ...old, ...change(old) });
  return (await changeJson(lake, requestsPath(stream), changed)) as Requests;
}

async function addRequest(
  { lake, startJob }: Asking,
  stream: Stream,
  more: (request: number) => Partial<Requests>
): Promise<number> {
  const { count } = await changeRequests(lake, stream, (old) => ({
    count: old.count + 1,
    ...more(old.count + 1),
  }));
  await startJob('table', stream);
  return count;
}

/** Gives the request's number. Once it is served, all that was acknowledged before is in the table. */
export function requestCommit(runtime: Asking, stream: Stream): Promise<number> {
  return addRequest(runtime, stream, () => ({}));
}

/** The same, after the columns are derived anew and the rows that are missing are read again. */
export function requestRebuild(runtime: Asking, stream: Stream): Promise<number> {
  return addRequest(runtime, stream, (rebuild) => ({ rebuild }));
}

/** The same, and retention's rule then makes a pass. */
export function requestExpiry(runtime: Asking, stream: Stream, by: string): Promise<number> {
  return addRequest(runtime, stream, (request) => ({ expiry: { request, by } }));
}

/** The same, after the rewrite that awaits approval. Undefined when none does. */
export async function approveRewrite(runtime: Asking, stream: Stream): Promise<number | undefined> {
  const { state } = await readState(runtime.lake, stream);
  const table = await readChangedTable(runtime.lake, stream);
  if (currentState(state, table).rewrite?.isStarted !== false) return undefined;
  return addRequest(runtime, stream, () => ({ approved: table.notes.rewrites + 1 }));
}

/**
 * Has the table's job take these rows out of the table, its old files and its log. Call it until it
 * gives a result. Remove their blobs from `raw/` first, so that nothing brings them back.
 */
export async function eraseFromTable(
  runtime: Runtime,
  stream: Stream,
  erasure: string,
  { ids, batches, events, upTo, edits }: Scope
): Promise<Erased | undefined> {
  const { lake } = runtime;
  const isAsked = Object.hasOwn((await readRequests(lake, stream)).erasures, erasure);
  if (isAsked) {
    await runtime.resumeJob('table', stream);
    await refuseHeldUp(lake, stream);
    return undefined;
  }
  const result = await readJson<Erased>(lake, resultPath(stream, erasure));
  if (result) return { rows: result.value.rows, events: result.value.events };
  // A step that has lost its runner may hold the records, and could write them after the purge.
  if ((await runtime.awaitStep('table', stream)) > runtime.now()) return undefined;
  await changeRequests(lake, stream, ({ erasures }) => ({
    erasures: { ...erasures, [erasure]: { ids, batches, events, upTo, edits } },
  }));
  await runtime.startJob('table', stream);
  return undefined;
}

/** Throws what an erasure waits for, if that takes a person. */
async function refuseHeldUp(lake: Lake, stream: Stream): Promise<void> {
  const { trouble, rewrite } = (await readState(lake, stream)).state;
  if (trouble?.code === 'table_changed' || trouble?.code === 'state_unreadable') {
    throw new LakegateError(trouble.code, trouble.reason ?? 'The table is stopped.');
  }
  if (rewrite?.cause !== 'rebuild' || rewrite.isStarted) return;
  await readTable(lake, stream)
    .then(schemaOf)
    .catch((thrown) => {
      if (!hasCode(thrown, 'table_changed')) throw thrown;
      const message = `The table is stopped until its rebuild is approved. Run "lakegate rebuild ${stream} --approve".`;
      throw new LakegateError('table_changed', message);
    });
}

/** What an erased row is counted under. An event's tells its place, which nothing else may know. */
export const erasedKey = (erasure: string, { path, ordinal }: EventPlace): string =>
  isSegment(path) ? `${erasure} ${path} ${ordinal}` : erasure;

/** For the job, with the rows that were taken out, by `erasedKey`. */
export async function completeErasures(
  lake: Lake,
  stream: Stream,
  erased: Readonly<Record<string, number>>
): Promise<Requests> {
  const results = new Map<string, { rows: number; events?: EventPlace[] }>();
  for (const [key, rows] of Object.entries(erased)) {
    const [erasure = '', path, ordinal] = key.split(' ');
    const result = results.get(erasure) ?? { rows: 0 };
    result.rows += rows;
    if (path) result.events = [...(result.events ?? []), { path, ordinal: Number(ordinal) }];
    results.set(erasure, result);
  }
  for (const [erasure, result] of results) {
    await createJson(lake, resultPath(stream, erasure), { format: 1, ...result });
  }
  return changeRequests(lake, stream, ({ erasures }) => ({
    erasures: Object.fromEntries(
      Object.entries(erasures).filter(([id]) => !Object.hasOwn(erased, id))
    ),
  }));
}
