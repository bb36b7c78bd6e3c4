import pMap from 'p-map';
import { sha256 } from '../../lake/digest.ts';
import { createJson, readJson } from '../../lake/json-blob.ts';
import type { BlobInfo, Lake, Page } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { AT_ONCE, blobsUnder } from './blobs.ts';
import type { AuditedBlob, Deletion } from './shapes.ts';

const RECORDS_A_PAGE = 20;
/** That of an erasure by person. */
const NEWEST_FORMAT = 2;

export const auditFolder = (stream: Stream, kind: 'retention' | 'erasure'): string =>
  `system/audit/${stream}/${kind}/`;

export const segmentName = (segment: number): string => String(segment).padStart(12, '0');

const prefixOf = (stream: Stream, segment: number): string =>
  `${auditFolder(stream, 'retention')}${segmentName(segment)}-`;

/** Named by its journal segment, to be found from there, and by its blobs, to be written once. */
export async function recordDeletion(
  lake: Lake,
  stream: Stream,
  record: Deletion & { segment: number }
): Promise<void> {
  const name = sha256(JSON.stringify(record.blobs)).slice(0, 16);
  await createJson(lake, `${prefixOf(stream, record.segment)}${name}.json`, record);
}

/** What retention has deleted of a segment's events, or is about to. */
export async function deletedIn(
  lake: Lake,
  stream: Stream,
  segment: number
): Promise<AuditedBlob[]> {
  const records = await readAll<Deletion>(lake, await blobsUnder(lake, prefixOf(stream, segment)));
  return records.flatMap(({ blobs }) => blobs);
}

export async function auditPage<Record>(
  lake: Lake,
  folder: string,
  cursor: string | undefined
): Promise<Page<Record>> {
  const page = await lake.list(folder, { cursor, limit: RECORDS_A_PAGE });
  return { items: await readAll<Record>(lake, page.items), cursor: page.cursor };
}

export async function readAll<Value>(lake: Lake, blobs: readonly BlobInfo[]): Promise<Value[]> {
  const stored = await pMap(
    blobs,
    ({ path }) => readJson<Value>(lake, path, NEWEST_FORMAT),
    AT_ONCE
  );
  return stored.flatMap((each) => (each ? [each.value] : []));
}
