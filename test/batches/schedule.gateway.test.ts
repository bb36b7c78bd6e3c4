import { expect, test } from 'vitest';
import { batchSettings } from '../../src/operations/config/settings/batches.ts';
import { listMissed } from '../../src/sources/batches/missed.ts';
import { tick } from '../../src/sources/batches/tick.ts';
import { deliver, finish, run, runtimeOn, STREAM } from '../support/batches.ts';
import { eventsIn } from '../support/journal.ts';
import { freshLake } from '../support/lake.ts';

test('only a batch that has stalled is started again', async () => {
  const runtime = runtimeOn((await freshLake()).lake);
  await run(runtime, 'done.csv', 'a,b\n1,2\n');
  const id = await deliver(runtime, 'open.csv', 'a,b\n1,3\n');
  const startedAfter = async (minutes: number) => {
    runtime.started.length = 0;
    await tick(runtime, new Date(Date.now() + minutes * 60_000), () => {});
    return [...runtime.started];
  };
  expect(await startedAfter(0)).toEqual([]);
  const first = await startedAfter(2.5);
  expect(first).toEqual([expect.stringContaining(id)]);
  expect(await startedAfter(3.5)).toEqual(first);
  await finish(runtime, id);
  expect(await startedAfter(60)).toEqual([]);
});

test('a delivery that does not come within its grace is reported once', async () => {
  const { lake } = await freshLake();
  const due = { schedule: '06:00', timeZone: 'Europe/Paris', graceMinutes: 30 };
  const runtime = runtimeOn(lake, { due });
  const at = (time: string) => {
    runtime.clock.ahead = Date.parse(`2100-03-${time}Z`) - Date.now();
    return runtime.now();
  };
  const missedBy = async (time: string) => {
    await Promise.all([1, 2].map(() => tick(runtime, at(time), () => {})));
    return (await listMissed(lake, STREAM, {})).items.map((missed) => missed.due.slice(8, 16));
  };
  const send = (time: string, row: string) => at(time) && run(runtime, 'a.csv', `a,b\n${row}\n`);

  expect(await missedBy('24T12:00')).toEqual([]);
  await send('25T05:20', '1,within the grace');
  expect(await missedBy('26T05:29')).toEqual([]);
  expect(await missedBy('26T05:30')).toEqual(['26T05:00']);
  await send('26T07:00', '2,late for the day before');
  expect(await missedBy('27T12:00')).toEqual(['27T05:00', '26T05:00']);
  await send('27T23:00', '3,the night before');
  await send('29T03:00', '3,the night before');
  // Summer time has begun, and the last file was an old one.
  const missed = ['30T04:00', '29T04:00', '27T05:00', '26T05:00'];
  expect(await missedBy('30T04:30')).toEqual(missed);
  const events = await eventsIn(lake, STREAM);
  expect(events.filter(({ kind }) => kind === 'delivery.missed')).toHaveLength(4);
});

test('a schedule is a time or five cron fields', () => {
  const isValid = (schedule: string) => batchSettings.safeParse({ due: { schedule } }).success;
  expect(['6:00', '23:59', '0 6 * * MON-FRI'].filter(isValid)).toHaveLength(3);
  expect(['24:00', 'daily', '* * * * * *', '0 0 31 2 *', ''].filter(isValid)).toEqual([]);
});
