import { LakegateError } from '../../../base/errors/error.ts';
import { tokensOf } from '../../../canonical/pointer.ts';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import { checkId } from '../../../lake/paths.ts';
import { parseStream, type Stream } from '../../../lake/stream.ts';
import { checkEventId } from '../../../pipeline/events/identity.ts';
import { redactorOf } from '../../../pipeline/redaction/index.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { isAtRest } from '../../../sources/batches/batch.ts';
import { countdown, readBatch } from '../../../sources/batches/log.ts';
import { layoutPath } from '../../../stream/events/layout.ts';
import { auditFolder } from '../audit.ts';
import { blobsUnder } from '../blobs.ts';
import type { Erasure, Tally, Where } from '../shapes.ts';
import { type Subject, subjectsOf } from './subjects.ts';
import { changeWork } from './work.ts';

/** A mark for each erasure that has work left. */
const OPEN = 'system/erasures/';
const NAME = /^\d{13}-[0-9a-f]{8}$/;

/** Where the present phase stands. */
export interface PhaseCursor {
  readonly page?: string | undefined;
  readonly removed?: number;
  /** The marks of the replays that may have read a blob before it was removed. */
  readonly replays?: readonly string[];
  /** This pass through the quarantine has found the event. */
  readonly hasFound?: boolean;
  /** The table is dealt with, and the files that its upgrade set aside are next. */
  readonly isAside?: boolean;
  /** In a dry run, the last of the table's files that was counted. */
  readonly file?: string;
  /** The sinks that are dealt with. */
  readonly sinks?: readonly string[];
  /** When the deliveries to the next can have no more effect, in milliseconds. */
  readonly quiet?: number;
  /** The blobs that the record has named, and that are yet to be changed. */
  readonly pending?: readonly string[];
  /** Which of its places a phase has come to, counted from 0. */
  readonly stage?: number;
  /** Which of the scans the search for keys has come to. */
  readonly scan?: number;
  /** How many rows of the present file have been read. */
  readonly rows?: number;
}

/** The audit record is the job's state too, so nothing is deleted that it does not name. */
export interface ErasureRecord extends Erasure {
  /** 2 for one that edits records, which a reader of format 1 would take for one by id. */
  readonly format: 1 | 2;
  readonly stream: Stream;
  readonly place: PhaseCursor;
  /** How many keys the suppression had when it was last added to. */
  readonly suppressedKeys?: number | undefined;
  /** The present look has found something, so another must follow. */
  readonly hasFound?: boolean | undefined;
  /** It was in `raw/`, so followers may have read it. */
  readonly hasEdited?: boolean | undefined;
}

export const FORMAT = 2;
const PATHS_NAMED = 100;

/** Whether it goes through the records with an `Edit`, and not by an id. */
export const editsRecords = ({ id }: Erasure): boolean => id === undefined;

function withPaths(tally: Tally | undefined, paths: readonly string[]): Tally {
  const { count = 0, paths: named = [] } = tally ?? {};
  const more = [...new Set(paths)].filter((path) => !named.includes(path));
  return { count: count + more.length, paths: [...named, ...more].slice(0, PATHS_NAMED) };
}

/** What a step adds to the record: the blobs that it has read, rewritten, and removed whole. */
export function noted(
  record: ErasureRecord,
  step: { scanned?: number; rewritten?: readonly string[]; removed?: readonly string[] }
): Partial<ErasureRecord> {
  const { scanned = 0, rewritten = [], removed = [] } = step;
  return {
    scanned: (record.scanned ?? 0) + scanned,
    rewritten: withPaths(record.rewritten, rewritten),
    removed: withPaths(record.removed, removed),
    hasFound: record.hasFound || rewritten.length + removed.length > 0,
  };
}

export type Named = Pick<ErasureRecord, 'stream' | 'erasure'>;

export const recordPath = ({ stream, erasure }: Named): string =>
  `${auditFolder(stream, 'erasure')}${erasure}.json`;

export const markPath = ({ stream, erasure }: Named): string => `${OPEN}${stream}/${erasure}`;

const jobOf = ({ stream, erasure }: Named): string => `${stream} ${erasure}`;

export async function readErasure(
  lake: Lake,
  named: Named
): Promise<{ value: ErasureRecord; etag: string } | undefined> {
  return NAME.test(named.erasure) ? readJson(lake, recordPath(named), FORMAT) : undefined;
}

/** With one of `id`, `where`, `redacts` and `cleans`. */
export interface ErasureRequest
  extends Pick<ErasureRecord, 'stream' | 'id' | 'by' | 'dryRun' | 'suppress' | 'redacts'> {
  readonly where?: Where | undefined;
  readonly suppressIn?: string | undefined;
  readonly cleans?: string;
  readonly fields?: string[];
}

export async function startErasure(
  runtime: Runtime,
  { where, ...request }: ErasureRequest
): Promise<ErasureRecord> {
  const { lake } = runtime;
  const { stream, id } = request;
  if (id !== undefined) await refuseId(lake, stream, id);
  const subjects = where && subjectsOf(where);
  const requested = runtime.now().toISOString();
  const record: ErasureRecord = {
    format: id === undefined ? FORMAT : 1,
    erasure: `${countdown(requested)}-${crypto.randomUUID().slice(0, 8)}`,
    ...{ ...request, requested, phase: request.cleans ? 'landing' : 'batches', place: {} },
    ...{ ids: [], batches: [], blobs: [], spooled: 0, zoneRows: 0, sinkRecords: 0 },
    ...(id === undefined && { look: 1, records: 0, upTo: requested }),
    ...(subjects && {
      fields: [...new Set(subjects.flatMap(Object.keys))],
      subjects: subjects.length,
      warnings: unfindable(runtime, stream, subjects),
    }),
  };
  // First, so that the daily check finds the erasure wherever this call breaks off.
  await createJson(lake, markPath(record), { format: 1 });
  if (subjects) await changeWork(runtime, record, () => ({ subjects, keys: [] }));
  await createJson(lake, recordPath(record), record);
  await runtime.startJob('erasure', jobOf(record));
  return record;
}

/** A warning for each field of which the stored records keep nothing to compare. */
function unfindable(runtime: Runtime, stream: Stream, subjects: readonly Subject[]): string[] {
  const redactor = redactorOf(runtime, stream);
  return [...new Set(subjects.flatMap(Object.keys))].flatMap((pointer) => {
    const field = redactor?.fieldAround(pointer);
    const action = redactor?.rulesFor('json')(false).at(tokensOf(pointer))?.action;
    if (field === undefined || (field === pointer && action !== 'drop')) return [];
    return `${stream} does not keep ${pointer}, since ${field} is sensitive. Its stored records can be found only by another field.`;
  });
}

async function refuseId(lake: Lake, stream: Stream, id: string): Promise<void> {
  const hasEvents = (await lake.head(layoutPath(stream))) !== undefined;
  const batch = await readBatch(lake, (hasEvents ? checkEventId : checkId)(id));
  if (batch?.stream === stream && !isAtRest(batch)) {
    throw new LakegateError('batch_not_ready', `Erase batch ${batch.id} when it has ended.`);
  }
}

export async function resumeErasures(runtime: Runtime): Promise<void> {
  for (const mark of await blobsUnder(runtime.lake, OPEN)) {
    const [source, type, erasure = ''] = mark.path.slice(OPEN.length).split('/');
    const named = { stream: parseStream(`${source}/${type}`), erasure };
    await runtime.startJob('erasure', jobOf(named));
  }
}

/** Undefined when the phase has to wait. */
export type Change = Partial<ErasureRecord> | undefined;

/** One bounded step, which can be repeated. In a dry run, it only counts. */
export type Phase = (runtime: Runtime, record: ErasureRecord) => Promise<Change>;

export type Phases = Partial<Record<ErasureRecord['phase'], Phase>>;
