// Lakegate's own files carry their counts of unfit values as tags. Another engine's OPTIMIZE drops
// those, so its files are read and counted again.

import { inLake, sumOf, unfitIn, weightOf } from '../files.ts';
import { readRows } from '../parquet/read.ts';
import { writeParquet } from '../parquet/write.ts';
import { FILE_WEIGHT } from '../sizes.ts';
import { missing, withRoomFor } from './replace.ts';
import type { Step } from './step.ts';

/** Says what is left to do. */
export async function recountSome(step: Step): Promise<'nothing' | 'more' | 'memory'> {
  const { lake, stream, files, schema, eventTime } = step;
  const known = Object.entries(step.state.counted ?? {}).filter(([path]) => files.has(path));
  const counted = new Map(known);
  const isLeft = (path: string): boolean =>
    !counted.has(path) || counted.get(path)?.rows !== undefined;
  const file = [...files.values()].find((each) => isLeft(each.path) && !unfitIn(each));
  if (file === undefined) return 'nothing';
  const isCounted = await withRoomFor(FILE_WEIGHT / 4, async () => {
    let { unfit = {}, rows = 0 } = counted.get(file.path) ?? {};
    let weight = 0;
    try {
      for await (const chunk of readRows(lake, inLake(stream, file), rows)) {
        unfit = sumOf([unfit, writeParquet(chunk, schema, { eventTime }).unfit]);
        rows += chunk.length;
        weight += weightOf(chunk);
        if (weight >= FILE_WEIGHT) break;
      }
    } catch (thrown) {
      throw missing(step, file, thrown);
    }
    counted.set(file.path, { unfit, rows: weight >= FILE_WEIGHT ? rows : undefined });
  });
  await step.save({ counted: Object.fromEntries(counted) });
  return isCounted ? 'more' : 'memory';
}
