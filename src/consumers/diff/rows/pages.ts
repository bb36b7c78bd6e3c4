import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import { claim, withMemory } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Lake } from '../../../lake/lake.ts';
import { type KeyOf, keyReader } from '../../../pipeline/key.ts';
import { withReplayMark } from '../../../pipeline/replay-marks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Batch } from '../../../sources/batches/batch.ts';
import { type Part, readManifest, readPart } from '../../../sources/batches/manifest.ts';
import { withoutGaps } from '../../records/gaps.ts';
import { tooLarge, WORKER_DIFF_LIMITS } from '../document/limits.ts';
import type { ReadRange } from '../slots.ts';
import {
  BUCKET,
  bucketCount,
  type Extent,
  readBucket,
  requireSomeKey,
  runByKey,
} from './buckets.ts';
import { type Cursor, cursorOf, encodeCursor } from './cursor.ts';
import { join, jsonOfChange, type RowChange } from './join.ts';
import { LIFETIME_MS, Spill } from './spill.ts';

/** Each bucket takes two requests for each part. */
const MAX_PARTS = 512;
const PARTS_A_REQUEST = 6;
const PAGE: Extent = { size: MIB, rows: 1000 };
const WORKING_BYTES = 90 * MIB;
const NO_ROWS = new Uint8Array();
const COMMA = Buffer.from(',');

export interface RowQuery {
  readonly from: Batch;
  readonly to: Batch;
  readonly key: string[];
  readonly cursor?: string | undefined;
}

type Host = Pick<Runtime, 'startJob' | 'lake' | 'now'>;

interface Job {
  readonly lake: Lake;
  readonly spill: Spill;
  readonly sides: readonly (readonly Part[])[];
  readonly keyOf: KeyOf;
  readonly bucket: Extent;
  readonly bucketCount: number;
}

/** Does a bounded share of the work, and gives `{"rows":[…],"counts":…,"cursor":…}`. */
export function nextPage(host: Host, query: RowQuery, bucket = BUCKET): Promise<Uint8Array> {
  // The working files copy rows, which an erasure must be able to wait for.
  return withReplayMark(host, (underMark) => underMark(() => pageAt(host, query, bucket)));
}

async function pageAt(
  { lake, now, startJob }: Host,
  query: RowQuery,
  bucket: Extent
): Promise<Uint8Array> {
  const keyOf = keyReader(query);
  if (!keyOf) {
    const message = 'The stream has no `key` setting, so name the key fields with ?key= or --key.';
    throw new LakegateError('no_record_key', message);
  }
  const sides = [await partsOf(lake, query.from), await partsOf(lake, query.to)];
  const parts = sides.flat();
  if (parts.length > MAX_PARTS) {
    throw tooLarge(`The two batches have more than ${MAX_PARTS} parts.`, MAX_PARTS);
  }
  const subject = sha256(JSON.stringify([sides, query.key])).slice(0, 32);
  const at = cursorOf(query.cursor, subject, now().getTime());
  await startJob('spills', '', new Date(at.began + LIFETIME_MS + 1000));
  const spill = new Spill(lake, at, [query.from.stream, query.to.stream]);
  const job = { lake, spill, sides, keyOf, bucket, bucketCount: bucketCount(parts, bucket) };

  const rows = await withMemory(async () => {
    if (at.page < at.pages) return spill.read(`page-${at.buckets - 1}-${at.page++}`);
    const need = parts.reduce((sum, part) => sum + 6 * part.size + 200 * part.rows, 0);
    await claim(Math.min(need, WORKING_BYTES));
    if (job.bucketCount > 1 && at.runs < parts.length) return writeRuns(job, at);
    return at.buckets < job.bucketCount ? compareBucket(job, at) : NO_ROWS;
  });
  const isDone = at.buckets >= job.bucketCount && at.page >= at.pages;
  const end = { counts: isDone ? at.counts : null, cursor: isDone ? null : encodeCursor(at) };
  const tail = `],${JSON.stringify(end).slice(1)}`;
  return Buffer.concat([Buffer.from('{"rows":['), rows, Buffer.from(tail)]);
}

async function partsOf(lake: Lake, { id, manifest }: Batch): Promise<readonly Part[]> {
  const parts = manifest && (await readManifest(lake, manifest))?.parts;
  if (parts) return parts;
  throw new LakegateError('not_comparable', `The batch ${id} has no published rows.`);
}

async function read({ lake, sides, keyOf }: Job, part: Part): Promise<Uint8Array> {
  const records = withoutGaps(await readPart(lake, part));
  if (sides.some(([first]) => first === part)) requireSomeKey(records, keyOf);
  return records;
}

async function writeRuns(job: Job, at: Cursor): Promise<Uint8Array> {
  const { spill, sides } = job;
  for (const part of sides.flat().slice(at.runs, at.runs + PARTS_A_REQUEST)) {
    await spill.write(`run-${at.runs++}`, runByKey(await read(job, part), job.keyOf));
  }
  return NO_ROWS;
}

/** Gives the bucket's first page and stores the others, so that no page compares it again. */
async function compareBucket(job: Job, at: Cursor): Promise<Uint8Array> {
  const [from = NO_ROWS, to = NO_ROWS] = await recordsOf(job, at.buckets);
  let first: Uint8Array = NO_ROWS;
  let count = 0;
  for (const page of pagesOf(join(from, to, job.keyOf, at.counts, WORKER_DIFF_LIMITS))) {
    if (count === 0) first = page;
    else await job.spill.write(`page-${at.buckets}-${count}`, page);
    count++;
  }
  Object.assign(at, { buckets: at.buckets + 1, page: 1, pages: count });
  return first;
}

function recordsOf(job: Job, index: number): Promise<Uint8Array[]> {
  const { spill, sides, bucket, bucketCount } = job;
  if (bucketCount === 1) {
    const whole = async (parts: readonly Part[]): Promise<Uint8Array> =>
      Buffer.concat(await pMap(parts, (part) => read(job, part), { concurrency: 3 }));
    return Promise.all(sides.map(whole));
  }
  let runs = 0;
  const nextRun = (): ReadRange => {
    const name = `run-${runs++}`;
    return (offset, length) => spill.read(name, { offset, length });
  };
  return readBucket(
    sides.map((parts) => parts.map(nextRun)),
    index,
    bucketCount,
    bucket
  );
}

function* pagesOf(changes: Iterable<RowChange>): Generator<Uint8Array> {
  let pieces: Uint8Array[] = [];
  let size = 0;
  for (const change of changes) {
    const json = jsonOfChange(change);
    pieces.push(COMMA, json);
    size += json.length;
    if (size < PAGE.size && pieces.length < 2 * PAGE.rows) continue;
    yield Buffer.concat(pieces.slice(1));
    pieces = [];
    size = 0;
  }
  if (size > 0) yield Buffer.concat(pieces.slice(1));
}
