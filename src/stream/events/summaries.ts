// The fingerprints of a stretch of a shard's segments. A lost index is rebuilt from these in few
// reads, and they outlast segments that retention deletes.

import { Buffer } from 'node:buffer';
import { bufferOf } from '../../canonical/bytes.ts';
import type { BlobInfo, Lake, ListOptions, Page } from '../../lake/lake.ts';
import { everyItem, resumeListing } from '../../lake/pages.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import { type ShardName, systemFolder } from './paths.ts';

/** Names count down, so the first of a listing is the newest. */
const LAST_NUMBER = 999_999_999_999;
/** Each segment's number, time and length in words are three doubles before its fingerprints. */
const HEAD_BYTES = 24;

export interface Fingerprinted {
  readonly number: number;
  readonly time: number;
  readonly fingerprints: Uint32Array;
}

/** A summary, by the last segment that it holds. */
export type Summary = Pick<Fingerprinted, 'number' | 'time'>;

const folderOf = ({ stream, generation, shard }: ShardName): string =>
  `${systemFolder(stream)}${generation}-${shard}/`;

export const summaryPath = (name: ShardName, last: number): string =>
  `${folderOf(name)}${String(LAST_NUMBER - last).padStart(12, '0')}.bin`;

export async function writeSummary(
  lake: Lake,
  name: ShardName,
  segments: readonly Fingerprinted[]
): Promise<void> {
  const { number: last, time: lastTime } = segments.at(-1) as Fingerprinted;
  const pieces = segments.flatMap(({ number, time, fingerprints }) => [
    new Uint8Array(Float64Array.of(number, time, fingerprints.length).buffer),
    new Uint8Array(fingerprints.buffer, fingerprints.byteOffset, fingerprints.byteLength),
  ]);
  await lake.create(summaryPath(name, last), Buffer.concat(pieces), {
    contentType: 'application/octet-stream',
    metadata: { format: '1', time: String(lastTime) },
  });
}

/** Empty for one that has been deleted. */
export async function readSummary(
  lake: Lake,
  name: ShardName,
  last: number
): Promise<Fingerprinted[]> {
  const blob = await lake.read(summaryPath(name, last));
  if (blob === undefined) return [];
  refuseNewer(blob.path, blob.metadata.format);
  const bytes = bufferOf(blob.bytes);
  const segments: Fingerprinted[] = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + HEAD_BYTES + 4 * bytes.readDoubleLE(at + 16);
    const fingerprints = new Uint32Array(
      new Uint8Array(bytes.subarray(at + HEAD_BYTES, end)).buffer
    );
    segments.push({
      number: bytes.readDoubleLE(at),
      time: bytes.readDoubleLE(at + 8),
      fingerprints,
    });
    at = end;
  }
  return segments;
}

/** Newest first. */
export async function summariesOf(
  lake: Lake,
  name: ShardName,
  options: ListOptions
): Promise<Page<Summary>> {
  const folder = folderOf(name);
  const summaryAt = ({ path, metadata }: BlobInfo): Summary => ({
    number: LAST_NUMBER - Number.parseInt(path.slice(folder.length), 10),
    time: Number(metadata.time),
  });
  const { items, cursor } = await resumeListing(lake, folder, options);
  return { items: items.map(summaryAt), cursor };
}

/** The last segment that a summary holds, or 0. Azure bills this listing as a write. */
export async function lastSummarized(lake: Lake, name: ShardName): Promise<number> {
  const summaries = everyItem((cursor) => summariesOf(lake, name, { cursor, limit: 1 }));
  for await (const { number } of summaries) return number;
  return 0;
}
