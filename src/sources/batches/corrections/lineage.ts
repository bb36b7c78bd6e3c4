// A series is a delivery with its repeats and corrections. Only the rows of its latest file count.

import { DAY_MS } from '../../../base/units.ts';
import type { Lake } from '../../../lake/lake.ts';
import { readBatch } from '../log.ts';
import type { LoggedBatch } from '../record.ts';
import { type FileName, hasLaterDate, parseFileName } from './file-name.ts';

/** A date that is further ahead is a typing error, and would outrank every file until then. */
const MAX_AHEAD_MS = 35 * DAY_MS;

export interface Lineage {
  /** The batch, then the one that it replays or corrects, and so on. */
  readonly batches: readonly LoggedBatch[];
  /** The last of those: the delivery that all are a version of. */
  readonly root: LoggedBatch;
  /** Known once any of them has been published, or was a duplicate. */
  readonly series: string | undefined;
}

export async function lineageOf(lake: Lake, batch: LoggedBatch): Promise<Lineage> {
  const batches = [batch];
  for (let root = batch; ; ) {
    const linkedId = root.decision?.action === 'add' ? undefined : (root.corrects ?? root.replayOf);
    const linked = linkedId && (await readBatch(lake, linkedId));
    if (!linked || batches.some(({ id }) => id === linked.id)) {
      return { batches, root, series: batches.find(({ series }) => series)?.series };
    }
    batches.push(linked);
    root = linked;
  }
}

/** Goes on from a root that is a retry, since a correction may name any batch of a delivery. */
export async function pastRetries(lake: Lake, lineage: Lineage): Promise<Lineage> {
  const { batches, root, series } = lineage;
  const first = root.duplicateOf && (await readBatch(lake, root.duplicateOf));
  if (!first || first.series !== root.series || batches.some(({ id }) => id === first.id)) {
    return lineage;
  }
  const rest = await lineageOf(lake, first);
  return pastRetries(lake, { batches: [...batches, ...rest.batches], root: rest.root, series });
}

/**
 * Orders deliveries by the dates in their names and then by their arrival, and the versions of one
 * delivery by theirs. So a correction of yesterday's snapshot never replaces today's.
 */
export function isOlder(a: Lineage, b: Lineage): boolean {
  const [nameA, nameB] = [datedNameOf(a), datedNameOf(b)];
  if (nameA && nameB && hasLaterDate(nameA, nameB)) return false;
  if (nameA && nameB && hasLaterDate(nameB, nameA)) return true;
  return arrivalOf(a) < arrivalOf(b);
}

/** The root's, unless a later snapshot of the same feed was made to replace it. */
function datedNameOf({ batches }: Lineage): FileName | undefined {
  const names = batches.map(({ name, received = '' }) => {
    const parsed = parseFileName(name, received);
    const isDated = parsed.date && parsed.date.time < Date.parse(received) + MAX_AHEAD_MS;
    return isDated ? parsed : undefined;
  });
  return names.reduceRight((latest, name) =>
    latest && name?.looselyUndated === latest.looselyUndated && hasLaterDate(name, latest)
      ? name
      : latest
  );
}

function arrivalOf(lineage: Lineage): string {
  const { restores, corrects, created, received, name } = sentOf(lineage);
  // A restored file counts from when someone asked for it in another's place.
  const time = restores && corrects ? created : received;
  // The lake times a dropped file only to the second.
  return [lineage.root.received, time, name, lineage.batches[0]?.id].join('\n');
}

/** The batch that someone sent or decided on, of which the first is at most a replay. */
export function sentOf({ batches, root }: Lineage): LoggedBatch {
  return batches.find(({ corrects }) => corrects) ?? root;
}
