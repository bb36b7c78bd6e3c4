import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../src/base/units.ts';
import { capacityAlert } from '../../src/stream/events/capacity.ts';
import { placeOf } from '../../src/stream/events/paths.ts';
import { lastSummarized } from '../../src/stream/events/summaries.ts';
import { alarmStorage } from '../support/alarms.ts';
import { STREAM } from '../support/batches.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { eventsIn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { down, gatewayOn, tally } from './shard-support.ts';
import { idsLanded, landed, numbered } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

async function isSummarized(lake, path: string) {
  const { shard, number } = placeOf(path);
  return number <= (await lastSummarized(lake, shard));
}

test('requests that wait together share one write, and a repeat in flight waits for it', async () => {
  const { send, paths } = gatewayOn();
  await send(numbered(0, 1));
  const answers = await Promise.all([1, 1, 2, 2, 3].map((from) => send(numbered(from, 1))));
  expect(answers.filter(({ created }) => created)).toHaveLength(3);
  expect(paths('raw/').length).toBeLessThanOrEqual(3);
});

test('a write whose answer was lost is found before its ids are stored again', async () => {
  const { lake, runtime, send } = gatewayOn();
  await send(numbered(0, 1));
  const { create } = lake;
  lake.create = async (...args) => {
    lake.create = create;
    await create(...args);
    throw down();
  };
  await expect(send(numbered(1, 2))).rejects.toMatchObject({ code: 'lake_unavailable' });
  expect(tally(await send(numbered(2, 2)))).toEqual([1, 1, 0]);
  expect(await idsLanded(lake, STREAM)).toEqual(['e0', 'e1', 'e2', 'e3']);
  await runtime.journal.flush(STREAM);
  expect(await eventsIn(lake, STREAM)).toHaveLength(3);
});

test('ids outlast lost storage and deleted segments, and are forgotten after the window', async () => {
  const { lake, runtime, send, wait, wipe, paths, storages } = gatewayOn();
  await send(numbered(0, 2));
  const [first] = paths('raw/');
  expect(await isSummarized(lake, first)).toBe(false);
  await wait(HOUR_MS + MINUTE_MS);
  expect(await isSummarized(lake, first)).toBe(true);
  await lake.remove(first);
  await wait(6 * DAY_MS);
  await send(numbered(2, 1));
  wipe();
  expect(tally(await send([...numbered(0, 4), { id: 'e1' }]))).toEqual([1, 3, 1]);
  expect(await runtime.events.locate(STREAM, 'e1')).toEqual({ path: first, ordinal: 1 });

  for (let day = 0; day < 10; day++) await wait(DAY_MS);
  expect([...storages.values()].map(({ alarm, rows }) => [alarm, rows.size])).toEqual([[null, 0]]);
  expect(paths(`system/events/${STREAM}/1-0/`)).toHaveLength(1);
  wipe();
  expect(tally(await send(numbered(0, 1)))).toEqual([1, 0, 0]);
  expect((await landed(lake, STREAM)).at(-1).path).toMatch(/1-0-0+4\./);
});

test('a shard that lost its storage and gets no more events writes its summary when asked', async () => {
  const { lake, runtime, send, wait, wipe, paths } = gatewayOn();
  await send(numbered(0, 2));
  wipe();
  await runtime.events.summarize(paths('raw/')[0]);
  await wait(0);
  expect(await isSummarized(lake, paths('raw/')[0])).toBe(true);
});

test('isolates with old and new numbers of shards agree, and do not undo the change', async () => {
  const { lake, isolate, send: old, wait, paths } = gatewayOn();
  const generations = () =>
    new Set(paths('raw/').map((path) => path.match(/events\/(\d+)/)[1])).size;
  await old(numbered(0, 20));
  const wide = isolate({ shards: 3 });
  expect(tally(await wide(numbered(10, 20)))).toEqual([10, 10, 0]);
  expect(tally(await old(numbered(0, 40)))).toEqual([10, 30, 0]);
  expect(generations()).toBe(2);
  await wait(20 * MINUTE_MS);
  expect(tally(await old([...numbered(0, 41), { id: 'e25' }]))).toEqual([1, 40, 1]);
  expect(generations()).toBe(3);
  expect(await idsLanded(lake, STREAM)).toHaveLength(41);
});

test('a closed shard judges only the ids that it holds', async () => {
  const { isolate, send } = gatewayOn();
  await send(numbered(0, 1));
  const resharded = isolate({ shards: 2 });
  const [stored, other] = [
    { id: 'e1', n: 1 },
    { id: 'e1', n: 2 },
  ];
  await resharded([stored]);
  const { duplicates, rejected } = await resharded([other, stored, other]);
  expect([duplicates, rejected.map(({ line }) => line)]).toEqual([1, [1, 3]]);
});

test('a shard that catches up passes over no segment that is written meanwhile', async () => {
  const { lake, isolate, send } = gatewayOn();
  await send(numbered(0, 1));
  const { read } = lake;
  let writing: Promise<unknown> | undefined;
  // The read of the second segment comes too early for it, and that of the third comes late.
  lake.read = async (path, ...rest) => {
    if (path.endsWith('003.ndjson.gz')) {
      writing ??= setImmediate().then(async () => {
        for (const from of [1, 2]) await send(numbered(from, 1));
      });
      await writing;
    }
    return read(path, ...rest);
  };
  const secondInstance = isolate({}, { running: new Map(), storages: new Map() });
  expect(tally(await secondInstance(numbered(1, 1)))).toEqual([0, 1, 0]);
  expect(await idsLanded(lake, STREAM)).toEqual(['e0', 'e1', 'e2']);
});

test('a full shard closes, and still answers for its ids', async () => {
  const { lake, send, storages } = gatewayOn();
  await send(numbered(0, 2));
  storages.get(`${STREAM} 1-0`).sizeBytes = () => 9e9;
  expect(tally(await send(numbered(1, 2)))).toEqual([1, 1, 0]);
  expect((await landed(lake, STREAM)).at(-1).path).toMatch(/2-0-0+1\./);
});

test('events that a restored lake has lost land again, and no number is used twice', async () => {
  const { lake, runtime, send, running, paths } = gatewayOn();
  for (const from of [0, 1, 2]) await send(numbered(from, 1));
  await runtime.journal.flush(STREAM);
  for (const path of paths('raw/').slice(1)) await lake.remove(path);
  running.clear();
  expect(tally(await send(numbered(0, 3)))).toEqual([2, 1, 0]);
  await runtime.journal.flush(STREAM);
  expect((await eventsIn(lake, STREAM)).at(-1)).toMatchObject({
    id: '2-0-000000000001',
    events: 2,
  });
});

test('at a stalled lake, a shard refuses what it cannot hold', async () => {
  let resume = () => {};
  const stall = { until: Promise.resolve() };
  const { send } = gatewayOn(memoryLake(new Map(), () => stall.until));
  await send(numbered(0, 1));
  stall.until = new Promise((resolve) => {
    resume = resolve;
  });
  const large = (id: number) =>
    send([{ id, text: 'x'.repeat(2_900_000) }]).then(tally, ({ code }) => code);
  const answers = Array.from({ length: 8 }, (_, id) => large(id));
  expect(await Promise.race(answers)).toBe('overloaded');
  resume();
  expect((await Promise.all(answers)).filter((answer) => answer !== 'overloaded')).toHaveLength(7);
});

test('a rate that the window cannot hold raises an alert long before the shard is full', () => {
  const alertAt = (aSecond: number) => {
    const { kv } = alarmStorage();
    const fingerprints = new Uint32Array(6 * 10_000);
    for (let number = 1; number < 1000; number++) {
      const segment = { number, time: (1e7 * number) / aSecond, fingerprints };
      const alert = capacityAlert(kv, [segment], { shards: 2, windowMs: 7 * DAY_MS, sizeBytes: 0 });
      if (alert) return alert.data;
    }
  };
  expect(alertAt(250)).toBeUndefined();
  expect(alertAt(1000)).toEqual({ shards: 2, shardsNeeded: 7 });
});

test('a shard that is nearly full raises the alert whatever its rate', async () => {
  const { lake, send, storages, wait } = gatewayOn();
  await send(numbered(0, 1));
  storages.get(`${STREAM} 1-0`).sizeBytes = () => 7.5e9;
  await wait(HOUR_MS + MINUTE_MS);
  const alerts = (await eventsIn(lake, STREAM)).filter(({ kind }) => kind === 'events.capacity');
  expect(alerts).toMatchObject([{ data: { shards: 1, shardsNeeded: 2 } }]);
});

test('under any faults, each acknowledged id is in the lake and in the journal once', async () => {
  const sending = fc.record({
    from: fc.nat(30),
    count: fc.integer({ min: 1, max: 8 }),
    by: fc.nat(3),
  });
  const step = fc.record({
    requests: fc.array(sending, { minLength: 1, maxLength: 3 }),
    fault: fc.constantFrom('none', 'restart', 'wipe', 'hour', 'refused', 'unanswered', 'late'),
    at: fc.nat(2),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 10 }), async (steps) => {
      const { lake, runtime, running, isolate, wait, wipe } = gatewayOn();
      const twin = { running: new Map(), storages: new Map() };
      const senders = [
        isolate(),
        isolate({ shards: 2 }),
        isolate({}, twin),
        isolate({ shards: 3 }),
      ];
      const acknowledged = new Set<string>();
      const late: (() => unknown)[] = [];
      const { create } = lake;
      for (const { requests, fault, at } of steps) {
        if (fault === 'restart') running.clear();
        if (fault === 'wipe') wipe();
        if (fault === 'hour') await wait(HOUR_MS + MINUTE_MS);
        let writes = 0;
        lake.create = async (...args) => {
          if (!args[0].startsWith('raw/') || writes++ !== at) return create(...args);
          await late.shift()?.();
          if (fault === 'unanswered') await create(...args);
          if (fault === 'late') late.push(() => create(...args));
          if (['refused', 'unanswered', 'late'].includes(fault)) throw down();
          return create(...args);
        };
        const sendOne = async ({ from, count, by }) => {
          const events = numbered(from, count);
          const receipt = await senders[by](events).catch((error) => {
            if (error.code !== 'lake_unavailable') throw error;
          });
          if (receipt === undefined) return;
          expect(receipt.created + receipt.duplicates).toBe(count);
          for (const { id } of events) acknowledged.add(id);
        };
        await Promise.all(requests.map(sendOne));
        lake.create = create;
      }
      for (const write of late) await write();
      const events = await landed(lake, STREAM);
      expect(new Set(events.map(({ id }) => id)).size).toBe(events.length);
      await runtime.journal.flush(STREAM);
      const committed = (await eventsIn(lake, STREAM)).map(({ path }) => path);
      expect(new Set(committed).size).toBe(committed.length);
      const followed = events.filter(({ path }) => committed.includes(path)).map(({ id }) => id);
      expect([...acknowledged].filter((id) => !followed.includes(id))).toEqual([]);
    }),
    fuzzing(60)
  );
});
