import type { KeyValues } from '../operations/jobs/alarm.ts';
import { EVENT_ID_LENGTH, segmentNamedBy } from './event.ts';

/** Ascending, with both ends included. */
type Ranges = readonly (readonly [first: number, last: number])[];

interface OfShard {
  readonly epoch: number;
  readonly ranges: Ranges;
}

/**
 * The ids of a journal's events. An `epoch` tells them from those of an index that was given up. A
 * shard's segments are numbered without a gap, so they take one row however many there are.
 */
export class CommittedEvents {
  constructor(readonly kv: KeyValues) {}

  has(id: string, epoch: number | undefined): boolean {
    const segment = segmentNamedBy(id);
    if (segment === undefined) return this.kv.get(`event ${id}`) === epoch;
    const { shard, number } = segment;
    return this.#rangesOf(shard, epoch).some(([first, last]) => first <= number && number <= last);
  }

  /** `ids` are joined. */
  add(ids: string, epoch: number): void {
    const added = new Map<string, [number, number][]>();
    for (let at = 0; at < ids.length; at += EVENT_ID_LENGTH) {
      const id = ids.slice(at, at + EVENT_ID_LENGTH);
      const segment = segmentNamedBy(id);
      if (segment === undefined) this.kv.put(`event ${id}`, epoch);
      else {
        const ranges = added.get(segment.shard) ?? [];
        ranges.push([segment.number, segment.number]);
        added.set(segment.shard, ranges);
      }
    }
    for (const [shard, more] of added) {
      const ranges = merged([...this.#rangesOf(shard, epoch), ...more]);
      this.kv.put(`shard ${shard}`, { epoch, ranges } satisfies OfShard);
    }
  }

  #rangesOf(shard: string, epoch: number | undefined): Ranges {
    const stored = this.kv.get<OfShard>(`shard ${shard}`);
    return stored !== undefined && stored.epoch === epoch ? stored.ranges : [];
  }
}

function merged(ranges: Ranges): Ranges {
  const apart: [number, number][] = [];
  for (const [first, last] of ranges.toSorted(([one], [other]) => one - other)) {
    const before = apart.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else apart.push([first, last]);
  }
  return apart;
}
