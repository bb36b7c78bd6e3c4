// Where the lake keeps a payload or a batch, as it was sent and as it landed.

import { hasCode } from '../../../base/errors/error.ts';
import { readJson } from '../../../lake/json-blob.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import { DROP } from '../../../lake/paths.ts';
import type { Stream } from '../../../lake/stream.ts';
import { REJECTED_PART } from '../../../pipeline/quarantine/rejected-part.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { storedIdsOf } from '../../../pipeline/stored-id.ts';
import type { Batch } from '../../../sources/batches/batch.ts';
import { BATCHES, readBatch } from '../../../sources/batches/log.ts';
import { batchIdOf, COPIES, type Copy } from '../../../sources/uploads/copy.ts';
import { uploadsOf } from '../../../sources/uploads/paths.ts';
import { blobsOfId, blobsUnder, originalsOf } from '../blobs.ts';
import type { ErasureRecord } from './record.ts';
import { rawPathsOf } from './scope.ts';

export async function findPayload(
  runtime: Runtime,
  { stream, id: given = '' }: ErasureRecord
): Promise<{ ids: string[]; blobs: BlobInfo[] }> {
  const storedIds = await storedIdsOf(runtime, stream, given);
  const found = await entriesReplayedTo(runtime.lake, stream, storedIds);
  const ids: string[] = [];
  for (const stored of storedIds) {
    for (let id = stored, depth = 0; ; id += REJECTED_PART, depth++) {
      const blobs = await blobsOfPayload(runtime.lake, stream, id);
      // Retention may have left nothing of the id itself, and its entry may have been deleted.
      if (blobs.length === 0 && depth >= 2) break;
      ids.push(id);
      found.push(...blobs);
    }
  }
  return { ids, blobs: found };
}

/** A webhook that lacked its id or type is in quarantine under stand-ins, also after its replay. */
async function entriesReplayedTo(
  lake: Lake,
  stream: Stream,
  ids: readonly string[]
): Promise<BlobInfo[]> {
  const paths = ids.flatMap((id) => rawPathsOf(stream, id));
  const prefix = `quarantine/${stream.split('/')[0]}/`;
  const found: BlobInfo[] = [];
  for await (const blob of everyItem((cursor) => lake.list(prefix, { cursor }))) {
    const { lacks, replayed_to: path = '' } = blob.metadata;
    if (lacks && paths.includes(path)) found.push(blob);
  }
  return found;
}

/** Quarantine comes first, so that it is removed first and no replay lands the payload again. */
async function blobsOfPayload(lake: Lake, stream: Stream, id: string): Promise<BlobInfo[]> {
  const found = await Promise.all([
    blobsOfId(lake, `quarantine/${stream}/`, id),
    ...rawPathsOf(stream, id).map((path) => lake.head(path)),
    originalsOf(lake, stream, id),
  ]);
  return found.flatMap((blobs) => blobs ?? []);
}

export async function blobsOfBatch(lake: Lake, stream: Stream, id: string): Promise<BlobInfo[]> {
  const batch = await readBatch(lake, id);
  // An archive holds a copy of each of its files.
  const archive = batch?.archive ? await readBatch(lake, batch.archive) : undefined;
  const found = await Promise.all([
    archive?.file && lake.head(archive.file.path),
    batch?.file && lake.head(batch.file.path),
    batch && asDelivered(lake, batch),
    blobsUnder(lake, `${uploadsOf(stream)}${id}.`),
    blobsUnder(lake, `raw/${stream}/${id}/`),
    blobsUnder(lake, `${BATCHES}rejected/${stream}/${id}/`),
  ]);
  return found.flatMap((blobs) => blobs ?? []);
}

/** The sender's own blob, which stays if it was refused, or until a copy that broke off is resumed. */
async function asDelivered(lake: Lake, { id, stream, name }: Batch): Promise<BlobInfo | undefined> {
  const claim = await readJson<Copy>(lake, COPIES + id);
  const path = claim?.value.source.path ?? `${DROP}${stream}/${name}`;
  const blob = await lake.head(path).catch((error) => {
    // A name that came another way need not be a legal path.
    if (!hasCode(error, 'invalid_path')) throw error;
    return undefined;
  });
  return blob && batchIdOf(blob) === id ? blob : undefined;
}
