import { expect, it } from 'vitest';
import { DAY_MS, MINUTE_MS } from '../../../src/base/units.ts';
import { BusyTable } from './busy-table.ts';
import { dataFiles, LOG, namesIn, useClock } from './support.ts';

const wait = useClock();

it('a commit costs the same after 10,000 commits as after 100', async () => {
  const table = new BusyTable(() => wait(1000));
  await table.run(100);
  const early = await table.run(100);
  const earlyStart = await table.coldStart();
  await table.run(9800);
  const late = await table.run(100);
  expect(late.requests).toBe(early.requests);
  expect(late.requests).toBeLessThan(5.1);
  expect(late.bytes).toBeLessThan(1.15 * early.bytes);
  expect(await table.coldStart()).toBe(earlyStart);
  expect(table.snapshot.log.tombstones.size).toBe(500);
});

it('a table that has outlived its retention pays two deletions a commit, and stops growing', async () => {
  const everyMs = 4 * MINUTE_MS;
  const commitsADay = DAY_MS / everyMs;
  const table = new BusyTable(() => wait(everyMs));
  await table.run(10 * commitsADay);
  const { requests } = await table.run(4 * commitsADay);
  expect(requests).toBeGreaterThan(7);
  expect(requests).toBeLessThan(7.25);
  expect(namesIn(table.lake, LOG).length).toBeLessThan(8.5 * commitsADay);
  expect(dataFiles(table.lake).length).toBeLessThan(9.5 * commitsADay);
  expect(table.snapshot.log.tombstones.size).toBeLessThan(550);
});
