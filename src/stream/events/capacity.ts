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

interface Sample {
  readonly since: number;
  readonly bytes: number;
}

/** Notes these segments. Gives an alert if, at the present rate, the shard fills within its window. */
export function capacityAlert(
  kv: KeyValues,
  segments: readonly Fingerprinted[],
  { shards, windowMs }: { shards: number; windowMs: number }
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
  const needed = (bytes / Math.max(last.time - since, 1)) * WINDOWS_HELD * windowMs;
  if (!isTaken || needed <= SHARD_BYTES) return undefined;
  return {
    kind: 'events.capacity',
    // One a day for all of a stream's shards.
    subject: `${shards} ${Math.floor(last.time / DAY_MS)}`,
    time: new Date(last.time).toISOString(),
    data: { shards, shardsNeeded: Math.ceil((shards * needed) / SHARD_BYTES) },
  };
}
