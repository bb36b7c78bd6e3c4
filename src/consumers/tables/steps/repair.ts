// After a rebuild every event is read again, and adds only the rows that the table lacks.

import { withClaim } from '../../../base/memory.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { blobDigest } from '../../records/landing.ts';
import { type LandedRecord, PIECE_BYTES } from '../../records/read.ts';
import { expiredBetween } from '../expiry/expired.ts';
import { inLake, mayHold } from '../files.ts';
import { readOrigins } from '../parquet/read.ts';
import type { Gathered } from './gather.ts';
import { missing } from './replace.ts';
import type { Step } from './step.ts';

/** Records of one blob, and when the first and the last were received. */
interface Wanted {
  readonly path: string;
  from: number;
  to: number;
  readonly ordinals: Set<number>;
}

/** An id can land again after erasure, so the time received is part of what tells a payload. */
const blobOf = ({ path, received }: Pick<LandedRecord, 'path' | 'received'>): string =>
  isSegment(path) ? path : `${path} ${Date.parse(received)}`;

export async function withoutKnownRows(step: Step, all: readonly Gathered[]): Promise<Gathered[]> {
  const { notes, position } = step.table;
  if (!notes.isRepairing || all.every(({ range }) => range[0] >= position)) return [...all];
  const blobs = new Map<string, Wanted>();
  for (const record of all.flatMap(({ records }) => records)) {
    const key = blobOf(record);
    const time = Date.parse(record.received);
    const blob = blobs.get(key) ?? { path: record.path, from: time, to: time, ordinals: new Set() };
    blobs.set(key, blob);
    blob.from = Math.min(blob.from, time);
    blob.to = Math.max(blob.to, time);
    blob.ordinals.add(record.ordinal);
  }
  const wanted = [...blobs.values()];
  await dropExpired(step, wanted);
  for (const file of step.files.values()) {
    const isCandidate = wanted.some(
      ({ path, from, to, ordinals }) => ordinals.size > 0 && mayHold(file, path, from, to)
    );
    if (!isCandidate) continue;
    await withClaim(4 * PIECE_BYTES, async () => {
      for await (const rows of readOrigins(step.lake, inLake(step.stream, file))) {
        for (const row of rows) blobs.get(blobOf(row))?.ordinals.delete(row.ordinal);
      }
    }).catch((thrown) => Promise.reject(missing(step, file, thrown)));
  }
  const isLacking = (record: LandedRecord): boolean =>
    blobs.get(blobOf(record))?.ordinals.has(record.ordinal) === true;
  return all.map((each) => ({ ...each, records: each.records.filter(isLacking) }));
}

/** The rows that retention has taken out are not lacking. */
async function dropExpired({ lake, stream }: Step, wanted: readonly Wanted[]): Promise<void> {
  const byDigest = new Map(
    wanted.map(({ path, from, ordinals }) => [
      blobDigest({ path, received: new Date(from).toISOString() }),
      ordinals,
    ])
  );
  const from = wanted.reduce((first, blob) => Math.min(first, blob.from), Infinity);
  const to = wanted.reduce((last, blob) => Math.max(last, blob.to), 0);
  for await (const expired of expiredBetween(lake, stream, from, to)) {
    for (const { blob, runs } of expired) {
      const ordinals = byDigest.get(blob);
      for (let at = 0; ordinals && at < runs.length; at += 2) {
        const [first = 0, count = 0] = runs.slice(at, at + 2);
        for (let ordinal = first; ordinal < first + count; ordinal++) ordinals.delete(ordinal);
      }
    }
  }
}
