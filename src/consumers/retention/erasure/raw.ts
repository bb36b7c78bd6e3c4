// Edits the records in `raw/`. Each blob is written again in place, so its path stays taken.

import pMap from 'p-map';
import { claim, withMemory } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import { WORKER_LIMITS } from '../../../canonical/index.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import type { BlobInfo, Metadata, Page } from '../../../lake/lake.ts';
import { nextBlobs, resumeListing } from '../../../lake/pages.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import { withFormerDigest } from '../../../pipeline/retry/fingerprints.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { markErased } from '../../../sources/batches/log.ts';
import { relistPart } from '../../../sources/batches/manifest.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { pathsOfKeys } from '../../history/keys.ts';
import { formOf } from '../../records/form.ts';
import { editsOf } from '../../records/gaps.ts';
import { batchOfPart } from '../../records/read.ts';
import { withSegment } from '../../records/segments.ts';
import { AT_ONCE, isManifest } from '../blobs.ts';
import type { Edit } from './edit.ts';
import { logEdit } from './edit-log.ts';
import { type ErasureRecord, noted, type PhaseCursor } from './record.ts';
import { type Rewrite, rewriteOf, rewriteOfSegment } from './rewrite.ts';
import { keepKeys, lookOf, type Scan } from './scan.ts';
import { lastEventTime } from './scope.ts';

const BLOBS_A_STEP = 500;
const HEADS_A_STEP = 100;
const BYTES_A_STEP = 32 * MIB;
/** A segment's size does not tell what reading it takes. */
const BYTES_AN_EVENT = 200;
/** The events, those that are kept, and the new segment. */
const COPIES_OF_SEGMENT = 3;

export const scanRaw: Scan = async (runtime, record, edit) => {
  const listed = await nextInRaw(runtime, record, edit);
  if (listed === undefined) return { next: record.place };
  const { items, next } = listed;
  const blobs = items.filter((blob) => hasRecords(blob, record));
  const counts = await pMap(blobs, (blob) => editBlob(runtime, record, edit, blob), AT_ONCE);
  const rewritten = blobs.filter((_, index) => counts[index]).map(({ path }) => path);
  const change = {
    ...noted(record, { scanned: blobs.length, rewritten }),
    records: counts.reduce((sum, count) => sum + count, record.records ?? 0),
    hasEdited: record.hasEdited || rewritten.length > 0,
  };
  return { change, next };
};

/** Of all its blobs, or only of those that hold the keys. Undefined while the index catches up. */
async function nextInRaw(
  runtime: Runtime,
  { stream, place }: ErasureRecord,
  { onlyKeys }: Edit
): Promise<{ items: readonly BlobInfo[]; next: PhaseCursor | undefined } | undefined> {
  const { lake } = runtime;
  const sizeOf = ({ size, metadata }: BlobInfo): number =>
    size + BYTES_AN_EVENT * (Number(metadata.events) || 0);
  const paths = onlyKeys && !place.page ? await pathsOfKeys(runtime, stream, onlyKeys) : 'unknown';
  if (paths === 'behind') return undefined;
  if (paths === 'unknown') {
    const list = (cursor?: string): Promise<Page<BlobInfo>> =>
      resumeListing(lake, `raw/${stream}/`, { cursor, limit: BLOBS_A_STEP });
    const { items, cursor: page } = await nextBlobs(list, place.page, BYTES_A_STEP, sizeOf);
    return { items, next: page === undefined ? undefined : { page } };
  }
  const left = paths.filter((path) => path > (place.file ?? ''));
  const some = left.slice(0, HEADS_A_STEP);
  const present = (await pMap(some, (path) => lake.head(path), AT_ONCE)).flatMap((it) => it ?? []);
  const all = async (): Promise<Page<BlobInfo>> => ({ items: present, cursor: undefined });
  const { items, cursor } = await nextBlobs(all, undefined, BYTES_A_STEP, sizeOf);
  const file = (cursor === undefined ? some.at(-1) : items.at(-1)?.path) ?? '';
  return { items, next: left.some((path) => path > file) ? { file } : undefined };
}

/** What another program has put there has no digest. */
function hasRecords(blob: BlobInfo, record: ErasureRecord): boolean {
  const { digest, received = '' } = blob.metadata;
  const isLater = !isSegment(blob.path) && Date.parse(received) > lastEventTime(record);
  return !!digest && !isLater && !isManifest(blob) && blob.size <= WORKER_LIMITS.maxOutputBytes;
}

/** Gives the number of records that this look has changed in it, also in a step that broke off. */
async function editBlob(
  runtime: Runtime,
  record: ErasureRecord,
  edit: Edit,
  listed: BlobInfo
): Promise<number> {
  const { lake } = runtime;
  const { path, size } = listed;
  refuseNewer(path, listed.metadata.form);
  const carryOut = async (blob: BlobInfo, rewrite: Rewrite | undefined): Promise<number> => {
    if (record.dryRun) return rewrite?.records ?? 0;
    const [look, earlier] = blob.metadata.edited?.split(' ') ?? [];
    const records = (rewrite?.records ?? 0) + (look === lookOf(record) ? Number(earlier) : 0);
    if (rewrite) {
      await keepKeys(runtime, record, edit);
      await replace(runtime, record, blob, rewrite, `${lookOf(record)} ${records}`);
    }
    const batch = records > 0 && batchOfPart(path);
    if (batch) await relistPart(lake, { stream: record.stream, id: batch }, path);
    if (batch && !record.redacts) await markErased(runtime, batch, record.erasure, 'some');
    return records;
  };
  return withMemory(async () => {
    if (isSegment(path)) {
      const last = lastEventTime(record);
      const counted = await withSegment(
        lake,
        path,
        (segment) => carryOut(segment, rewriteOfSegment(segment, edit, last)),
        COPIES_OF_SEGMENT
      );
      return counted ?? 0;
    }
    await claim((await formOf(path)).workingBytes(size) + size);
    const blob = await lake.read(path);
    if (blob === undefined || !hasRecords(blob, record)) return 0;
    return carryOut(blob, blob.size > 0 ? await rewriteOf(blob, edit) : undefined);
  });
}

async function replace(
  runtime: Runtime,
  record: ErasureRecord,
  blob: BlobInfo,
  { gaps, content }: Rewrite,
  edited: string
): Promise<void> {
  const { path, contentType, etag } = blob;
  const { bytes, digest } = await content();
  const isPayload = !isSegment(path) && batchOfPart(path) === undefined;
  const { headers, ...facts } = isPayload ? withFormerDigest(runtime, blob) : blob.metadata;
  const metadata: Metadata = {
    ...facts,
    ...(headers && bytes.length > 0 && { headers }),
    ...{ digest, edited, edits: String((editsOf(blob) ?? 0) + 1) },
  };
  await logEdit(runtime.lake, record, {
    path,
    received: metadata.received,
    digest,
    gaps: [...gaps],
  });
  if (!(await runtime.lake.replace(path, bytes, { contentType, metadata }, etag))) {
    throw new BlobChanged();
  }
}
