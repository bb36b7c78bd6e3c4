// After a rebuild every event is read again, and adds only the rows that the table lacks.

import { withClaim } from '../../../base/memory.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { type LandedRecord, PIECE_BYTES } from '../../records/read.ts';
import { inLake, mayHold } from '../files.ts';
import { readOrigins } from '../parquet/read.ts';
import type { Gathered } from './gather.ts';
import { missing } from './replace.ts';
import type { Step } from './step.ts';

/** An id can land again after erasure, so the time received is part of what tells a payload. */
const blobOf = ({ path, received }: Pick<LandedRecord, 'path' | 'received'>): string =>
  isSegment(path) ? path : `${path} ${Date.parse(received)}`;

export async function withoutKnownRows(step: Step, all: readonly Gathered[]): Promise<Gathered[]> {
  const { notes, position } = step.table;
  if (!notes.isRepairing || all.every(({ range }) => range[0] >= position)) return [...all];
  const blobs = new Map<
    string,
    { path: string; from: number; to: number; ordinals: Set<number> }
  >();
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
