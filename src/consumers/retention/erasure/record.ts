import { LakegateError } from '../../../base/errors/error.ts';
import { createJson, readJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import { checkId } from '../../../lake/paths.ts';
import { parseStream, type Stream } from '../../../lake/stream.ts';
import { checkEventId } from '../../../pipeline/events/identity.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { isAtRest } from '../../../sources/batches/batch.ts';
import { countdown, readBatch } from '../../../sources/batches/log.ts';
import { layoutPath } from '../../../stream/events/layout.ts';
import { auditFolder } from '../audit.ts';
import { blobsUnder } from '../blobs.ts';
import type { Erasure } from '../shapes.ts';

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
}

/** The audit record is the job's state too, so nothing is deleted that it does not name. */
export interface ErasureRecord extends Erasure {
  readonly format: 1;
  readonly stream: Stream;
  readonly place: PhaseCursor;
}

type Named = Pick<ErasureRecord, 'stream' | 'erasure'>;

export const recordPath = ({ stream, erasure }: Named): string =>
  `${auditFolder(stream, 'erasure')}${erasure}.json`;

export const markPath = ({ stream, erasure }: Named): string => `${OPEN}${stream}/${erasure}`;

const jobOf = ({ stream, erasure }: Named): string => `${stream} ${erasure}`;

export async function readErasure(
  lake: Lake,
  named: Named
): Promise<{ value: ErasureRecord; etag: string } | undefined> {
  return NAME.test(named.erasure) ? readJson(lake, recordPath(named)) : undefined;
}

export async function startErasure(
  runtime: Runtime,
  request: Pick<ErasureRecord, 'stream' | 'id' | 'by' | 'dryRun'>
): Promise<ErasureRecord> {
  const { lake } = runtime;
  const hasEvents = (await lake.head(layoutPath(request.stream))) !== undefined;
  const batch = await readBatch(lake, (hasEvents ? checkEventId : checkId)(request.id));
  if (batch?.stream === request.stream && !isAtRest(batch)) {
    throw new LakegateError('batch_not_ready', `Erase batch ${batch.id} when it has ended.`);
  }
  const requested = runtime.now().toISOString();
  const record: ErasureRecord = {
    format: 1,
    erasure: `${countdown(requested)}-${crypto.randomUUID().slice(0, 8)}`,
    ...{ ...request, requested, phase: 'batches', place: {} },
    ...{ ids: [], batches: [], blobs: [], spooled: 0, zoneRows: 0, sinkRecords: 0 },
  };
  // First, so that the daily check finds the erasure wherever this call breaks off.
  await createJson(lake, markPath(record), { format: 1 });
  await createJson(lake, recordPath(record), record);
  await runtime.startJob('erasure', jobOf(record));
  return record;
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
