import { expect, test } from 'vitest';
import { FILE_WEIGHT } from '../../src/consumers/tables/sizes.ts';
import { filesToMerge } from '../../src/consumers/tables/steps/merge.ts';

const MINUTES_A_YEAR = 525_600;

/** The policy alone, on the files' weights: a record's bytes and 256. */
function yearOf(weightAt: (minute: number) => number) {
  const open = new Set();
  const weightOf = ({ tags }) => Number(tags['lakegate.weight']);
  let [full, most, appended, written] = [0, 0, 0, 0];
  const add = (weight: number) => {
    written += weight;
    const file = {
      path: '',
      size: 0,
      modificationTime: 0,
      tags: { 'lakegate.weight': `${weight}` },
    };
    if (weight > FILE_WEIGHT) throw new Error('A file is too large');
    // No merge takes these, and leaving them out keeps the simulation quick.
    if (weight > FILE_WEIGHT / 2) full++;
    else open.add(file);
  };
  for (let minute = 0; minute < MINUTES_A_YEAR; minute++) {
    appended += weightAt(minute);
    add(weightAt(minute));
    most = Math.max(most, full + open.size);
    for (let files = filesToMerge(open); files.length > 0; files = filesToMerge(open)) {
      for (const file of files) open.delete(file);
      add(files.reduce((sum, file) => sum + weightOf(file), 0));
    }
  }
  return { most, writes: written / appended };
}

test.each([
  ['300 bytes', () => 556],
  ['16 kB', () => 16_256],
  ['up to 30 kB', (minute: number) => 256 + ((minute * 7919) % 30_000)],
])('a year of one payload of %s a minute never has 1,000 files', (_, weightAt) => {
  const { most, writes } = yearOf(weightAt);
  expect(most).toBeLessThan(1000);
  // Its append and five merges.
  expect(writes).toBeLessThanOrEqual(6);
});
