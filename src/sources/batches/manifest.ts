import { LakegateError } from '../../base/errors/error.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { canonicalize } from '../../canonical/index.ts';
import { digestOf } from '../../lake/digest.ts';
import { readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { parseRecord } from '../../lake/stored-format.ts';
import type { Batch, Rows } from './batch.ts';

export interface Part {
  readonly path: string;
  readonly size: number;
  /** Its lines, of which that of an erased record is empty. */
  readonly rows: number;
  readonly digest: string;
}

/** Written after every part, so whoever starts from it sees a whole batch. Only an erasure changes it. */
export interface Manifest {
  readonly format: 1;
  readonly batch: string;
  readonly stream: string;
  readonly name: string;
  readonly received: string;
  readonly file: NonNullable<Batch['file']>;
  readonly contract?: string | undefined;
  readonly rows: Rows;
  readonly supersedes: readonly string[];
  readonly replayOf?: string | undefined;
  readonly parts: readonly Part[];
}

type Named = Pick<Batch, 'stream' | 'id'>;

/** Spark and Hive skip a name that starts with an underscore. */
export const manifestPath = ({ stream, id }: Named): string => `raw/${stream}/${id}/_manifest.json`;

export const partPath = ({ stream, id }: Named, index: number): string =>
  `raw/${stream}/${id}/part-${String(index).padStart(5, '0')}.ndjson`;

export async function readManifest(lake: Lake, path: string): Promise<Manifest | undefined> {
  return (await readJson<Manifest>(lake, path))?.value;
}

/** A part's canonical records, about 8 MiB of them, checked against the manifest. */
export async function readPart(lake: Lake, { path, digest }: Part): Promise<Uint8Array> {
  const blob = await lake.read(path);
  if (blob === undefined) throw new LakegateError('not_found', `The lake no longer has ${path}.`);
  // An erasure rewrites a part before its manifest.
  if (digestOf(blob.bytes) === (blob.metadata.edits ? blob.metadata.digest : digest))
    return blob.bytes;
  throw new LakegateError('part_changed', `${path} is not what its manifest lists.`);
}

/** Lists a part as it is now that an erasure has rewritten it. */
export async function relistPart(lake: Lake, batch: Named, path: string): Promise<void> {
  await retryConflicts(async () => {
    const blob = await lake.read(manifestPath(batch));
    const now = await lake.head(path);
    if (blob === undefined || now === undefined) return undefined;
    const manifest = parseRecord<Manifest>(blob.path, new TextDecoder().decode(blob.bytes), 1);
    const listed = { size: now.size, digest: now.metadata.digest };
    const parts = manifest.parts.map((part) =>
      part.path === path ? { ...part, ...listed } : part
    );
    const bytes = canonicalize(JSON.stringify({ ...manifest, parts }));
    const options = { ...blob, metadata: { ...blob.metadata, digest: digestOf(bytes) } };
    return (await lake.replace(blob.path, bytes, options, blob.etag)) ? undefined : CONFLICT;
  });
}
