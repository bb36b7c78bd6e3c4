// Merges small files by tiers of size. A row is written again once for each tier that it climbs, so
// at most five times, and no more than 60 files are under half full.

import type { AddFile } from '../delta/actions.ts';
import { weightOfFile } from '../files.ts';
import { FILE_WEIGHT } from '../sizes.ts';
import { rowsOf, sourcesOf, thatFit, weightOfFiles, withRoomFor } from './replace.ts';
import type { Step } from './step.ts';

/** A tier's files are this many times larger than those of the tier below, and merge at this count. */
const FAN_IN = 8;
/** Heavier files are the top tier. They are packed into full ones, which never merge again. */
const TOP_TIER_WEIGHT = FILE_WEIGHT / 32;

/** The next files to merge, if any. Other engines' files are left to them. */
export function filesToMerge(files: Iterable<AddFile>): AddFile[] {
  const tiers: AddFile[][] = [];
  for (const file of files) {
    const weight = weightOfFile(file) ?? Infinity;
    if (weight > FILE_WEIGHT / 2) continue;
    const tier = Math.max(0, Math.ceil(Math.log(TOP_TIER_WEIGHT / weight) / Math.log(FAN_IN)));
    tiers[tier] ??= [];
    tiers[tier].push(file);
  }
  const isDue = (tier: AddFile[] = [], index: number): boolean =>
    index === 0 ? weightOfFiles(tier) > FILE_WEIGHT : tier.length >= FAN_IN;
  return thatFit(tiers.findLast((tier, index) => isDue(tier, index)) ?? []);
}

/** One merge, in a commit of its own, which streaming readers skip. Says what is left to do. */
export async function mergeSome(step: Step): Promise<'nothing' | 'more' | 'memory'> {
  const { rewrite, erasing } = step.state;
  const replacements = [rewrite, erasing].flatMap((work) => work?.replacement ?? []);
  // Their staged copies would be lost.
  const busy = new Set(replacements.flatMap(sourcesOf));
  const next = (): AddFile[] =>
    filesToMerge([...step.files.values()].filter(({ path }) => !busy.has(path)));
  const files = next();
  if (files.length === 0) return 'nothing';
  const isMerged = await withRoomFor(weightOfFiles(files), async () => {
    const { schema, eventTime } = step;
    const add = [await step.write(await rowsOf(step, files), schema, { eventTime })];
    const remove = files.map(({ path }) => path);
    await step.commit({ operation: 'OPTIMIZE', dataChange: false, add, remove });
  });
  if (!isMerged) return 'memory';
  return next().length > 0 ? 'more' : 'nothing';
}
