import { expect, test } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { batchSettings } from '../../src/operations/config/settings/batches.ts';
import { advance } from '../../src/sources/batches/due.ts';
import { listMissed } from '../../src/sources/batches/missed.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { eventsIn } from '../support/journal.ts';
import { freshLake } from '../support/lake.ts';

test('a delivery that does not come within its grace is reported once', async () => {
  const { lake } = await freshLake();
  const due = { schedule: '06:00', timeZone: 'Europe/Paris', graceMinutes: 30 };
  const runtime = runtimeOn(lake, { due });
  const at = (time: string) => {
    runtime.clock.ahead = Date.parse(`2100-03-${time}Z`) - Date.now();
    return runtime.now();
  };
  const missedBy = async (time: string) => {
    await Promise.all([1, 2].map(() => at(time) && advance(runtime, STREAM, () => {})));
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

test('under a pattern, a stream is watched from its first batch, by the narrowest setting', async () => {
  const runtime = runtimeOn((await freshLake()).lake);
  const streams = {
    '*': { due: { schedule: '07:00' } },
    'vendor/*': { due: { schedule: '06:00', graceMinutes: 30 } },
  };
  runtime.config = configSchema.parse({ streams });
  const at = (time: string) => {
    runtime.clock.ahead = Date.parse(`2100-03-${time}Z`) - Date.now();
  };
  const missed = async () => (await listMissed(runtime.lake, STREAM, {})).items.length;
  at('01T05:00');
  await run(runtime, 'a.csv', 'a,b\n1,2\n');
  at('26T12:00');
  await advance(runtime, '*', () => {});
  expect(await missed()).toBe(0);
  expect(await advance(runtime, 'vendor/*', () => {})).toEqual({ done: false });
  const { waitMs } = await advance(runtime, 'vendor/*', () => {});
  expect(await missed()).toBe(25);
  expect(new Date(+runtime.now() + waitMs).toISOString()).toMatch(/^2100-03-27T06:30/);
  expect(await advance(runtime, 'no/longer', () => {})).toEqual({ done: true });
});

test('a schedule is a time or five cron fields', () => {
  const isValid = (schedule: string) => batchSettings.safeParse({ due: { schedule } }).success;
  expect(['6:00', '23:59', '0 6 * * MON-FRI'].filter(isValid)).toHaveLength(3);
  expect(['24:00', 'daily', '* * * * * *', '0 0 31 2 *', ''].filter(isValid)).toEqual([]);
});
