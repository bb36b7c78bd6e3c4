import { DAY_MS } from '../../base/units.ts';
import type { KeyValues } from '../../operations/jobs/alarm.ts';
import type { Occurrence } from '../event.ts';
import { countOf } from './group.ts';
import type { Fingerprinted } from './summaries.ts';

/** A shard closes at this size. Its Durable Object holds 10 GB, and merging needs room. */
export const SHARD_BYTES = 8e9;
const BYTES = { anId: 36, aSegment: 40 };
/** Ids are forgotten in runs, each up to a quarter of the window long. */
const WINDOWS_HELD = 1.25;
/** The rate is taken over this much, so that a short burst raises no alarm. */
const SAMPLE_BYTES = SHARD_BYTES / 40;
/** SQLite leaves part of each page empty, so a shard can be fuller than its ids suggest. */
const NEARLY_FULL_BYTES = 0.9 * SHARD_BYTES;

interface Sample {
  readonly since: number;
  readonly bytes: number;
}

/** Notes these segments. Gives an alert if the shard is nearly full, or at this rate soon will be. */
export function capacityAlert(
  kv: KeyValues,
  segments: readonly Fingerprinted[],
  { shards, windowMs, sizeBytes }: { shards: number; windowMs: number; sizeBytes: number }
): Occurrence | undefined {
  const [first, last] = [segments[0], segments.at(-1)];
  if (first === undefined || last === undefined) return undefined;
  const { since, bytes: before } = kv.get<Sample>('sample') ?? { since: first.time, bytes: 0 };
  const bytes = segments.reduce(
    (sum, each) => sum + BYTES.aSegment + BYTES.anId * countOf(each),
    before
  );
  const isTaken = bytes >= SAMPLE_BYTES;
  kv.put('sample', isTaken ? { since: last.time, bytes: 0 } : { since, bytes });
  const rate = isTaken ? bytes / Math.max(last.time - since, 1) : 0;
  const load = Math.max(
    (rate * WINDOWS_HELD * windowMs) / SHARD_BYTES,
    sizeBytes / NEARLY_FULL_BYTES
  );
  if (load <= 1) return undefined;
  return {
    kind: 'events.capacity',
    // One a day for all of a stream's shards.
    subject: `${shards} ${Math.floor(last.time / DAY_MS)}`,
    time: new Date(last.time).toISOString(),
    data: { shards, shardsNeeded: Math.ceil(shards * load) },
  };
}
