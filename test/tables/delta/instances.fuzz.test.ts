import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DAY_MS } from '../../../src/base/units.ts';
import { writeCheckpoint } from '../../../src/consumers/tables/delta/checkpoint.ts';
import { commit } from '../../../src/consumers/tables/delta/commit.ts';
import { readSnapshot } from '../../../src/consumers/tables/delta/snapshot.ts';
import { totalRows } from '../../../src/consumers/tables/delta/statistics.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import {
  appending,
  emptyFile,
  FOLDER,
  maintainAll,
  merging,
  purgeAll,
  STREAM,
  type TestLake,
  useClock,
} from './support.ts';

const wait = useClock();

/** Each gives the position that it was told it has committed, if any. */
const WORK = {
  async append(lake: TestLake) {
    const base = await readSnapshot(lake, STREAM);
    const position = (base.transactions.get('position') ?? 0) + 1;
    const change = { ...appending(await emptyFile(lake)), transactions: { position } };
    return (await commit(lake, STREAM, base, change)) && position;
  },
  async merge(lake: TestLake) {
    const base = await readSnapshot(lake, STREAM);
    const merged = await emptyFile(lake, totalRows(base.files.values()));
    await commit(lake, STREAM, base, merging(base.files.keys(), merged));
  },
  checkpoint: async (lake: TestLake) =>
    writeCheckpoint(lake, STREAM, await readSnapshot(lake, STREAM)),
  maintain: async (lake: TestLake) => void (await maintainAll(lake)),
  purge: (lake: TestLake) => purgeAll(lake),
};

const work = fc.constantFrom('append', 'append', ...Object.keys(WORK));
const instance = fc.record({
  work: fc.array(work, { minLength: 1, maxLength: 5 }),
  isRestarted: fc.boolean(),
  /** By request, over and over: how long it takes, where -1 fails. */
  delays: fc.array(fc.constantFrom(0, 0, 0, 0, 0, 0, 1, 1, 3, 10, 40, -1), { minLength: 11 }),
});
const round = fc.record({
  days: fc.constantFrom(0, 0, 9),
  instances: fc.tuple(instance, instance, instance),
});

it('instances that overlap, stall and fail never lose a row, double one or stop the table', () =>
  fc.assert(
    fc.asyncProperty(fc.array(round, { minLength: 3, maxLength: 6 }), async (rounds) => {
      const first = memoryLake();
      await WORK.append(first);
      const delaysOf: number[][] = [];
      const start = (index: number): TestLake => {
        const lake = memoryLake(first.blobs, async () => {
          const delay = delaysOf[index].shift() ?? 0;
          wait(1);
          for (let left = delay; left >= 0; left--) await setImmediate();
          lake.fails = () => delay < 0;
        });
        return lake;
      };
      const lakes = [0, 1, 2].map(start);
      const acknowledged = [1];
      for (const { days, instances } of rounds) {
        wait(days * DAY_MS);
        const running = instances.map(async ({ work, isRestarted, delays }, index) => {
          delaysOf[index] = [...delays, ...delays, ...delays];
          if (isRestarted) lakes[index] = start(index);
          for (const name of work) {
            const position = await WORK[name](lakes[index]).catch((error) => {
              if (error.code !== 'lake_unavailable') throw error;
            });
            if (position) acknowledged.push(position);
          }
        });
        await Promise.all(running);
        const { files, transactions } = await readSnapshot(memoryLake(first.blobs), STREAM);
        expect(totalRows(files.values())).toBe(transactions.get('position'));
        expect([...files.keys()].filter((path) => !first.blobs.has(FOLDER + path))).toEqual([]);
        expect(new Set(acknowledged).size).toBe(acknowledged.length);
        expect(transactions.get('position')).toBeGreaterThanOrEqual(Math.max(...acknowledged));
      }
    }),
    { ...fuzzing(25), endOnFailure: true }
  ));
