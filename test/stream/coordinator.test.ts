import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { DAY_MS, MINUTE_MS } from '../../src/base/units.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { Catalog } from '../../src/stream/catalog.ts';
import { Coordinator } from '../../src/stream/coordinator.ts';
import { landingOf } from '../../src/stream/event.ts';
import { writeSummary } from '../../src/stream/summaries.ts';
import { alarmStorage } from '../support/alarms.ts';
import { eventsIn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';

const STREAM = parseStream('shop/orders');
const SINK = { kind: 'sink', id: `${STREAM} out`, delayMs: 0, settings: 'a' };
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);
const occurrence = (n: number) => ({ kind: 'batch.done', subject: `${n}`, time: '', data: {} });

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['Date'] });
  vi.spyOn(console, 'log').mockImplementation(() => {});
});
afterEach(() => void vi.useRealTimers());

function instanceOn(lake, storage = alarmStorage()) {
  const started = [];
  const startJob = async (...job) => void started.push(job);
  const surroundings = { lake, followers: [SINK], startJob };
  const coordinator = new Coordinator(STREAM, storage, () => surroundings);
  /** Rings each alarm that falls within so long from now. */
  const runFor = async (ms: number) => {
    const end = Date.now() + ms;
    while (storage.alarm !== null && storage.alarm <= end) {
      vi.setSystemTime(Math.max(Date.now(), storage.alarm));
      storage.alarm = null;
      await coordinator.alarm();
    }
    vi.setSystemTime(end);
  };
  return { coordinator, storage, started, surroundings, runFor };
}

const writeOf = (id: string) => ({
  path: `raw/${STREAM}/${id}.json`,
  received: new Date().toISOString(),
});

async function store(lake, { path, received }) {
  const metadata = { id: /(\w+)\.json/.exec(path)[1], digest: 'sha256:0', received };
  const creation = await lake.create(path, Buffer.from('1'), { contentType: '', metadata });
  return landingOf(creation.existing ?? { path, metadata });
}

const namesIn = async (lake) => (await eventsIn(lake, STREAM)).map((e) => e.id ?? e.subject);

test('commits a confirmed write with one request, wakes its followers, and then rests', async () => {
  const lake = memoryLake();
  const { coordinator, storage, started, runFor } = instanceOn(lake);
  await coordinator.flush();
  const write = writeOf('a');
  const [ticket, event] = [await coordinator.expect(write), await store(lake, write)];
  lake.requests.length = 0;
  await coordinator.confirm([{ ticket, event }]);
  await runFor(DAY_MS);
  expect([lake.requests.length, storage.alarm]).toEqual([1, null]);
  expect(await namesIn(lake)).toEqual(['a']);
  expect(started).toEqual([['sink', SINK.id, expect.any(Date)]]);
});

test('finds a write that nobody confirms within seconds, and a slow one for a day', async () => {
  const lake = memoryLake();
  const { coordinator, storage, runFor } = instanceOn(lake);
  await coordinator.flush();
  const [quick, slow, never] = ['quick', 'slow', 'never'].map(writeOf);
  for (const write of [quick, slow, never]) await coordinator.expect(write);
  await store(lake, quick);
  await runFor(3000);
  expect(await namesIn(lake)).toEqual(['quick']);
  await runFor(DAY_MS - MINUTE_MS);
  await store(lake, slow);
  await runFor(DAY_MS);
  expect([await namesIn(lake), storage.alarm]).toEqual([['quick', 'slow'], null]);
  expect(lake.requests.filter((path) => path === never.path).length).toBeLessThan(30);
});

test('goes on expecting a write while its path still holds an earlier one', async () => {
  const lake = memoryLake();
  const { coordinator, runFor } = instanceOn(lake);
  await store(lake, writeOf('a'));
  await runFor(1000);
  const second = writeOf('a');
  await coordinator.expect(second);
  await runFor(3000);
  await lake.remove(second.path);
  await store(lake, second);
  await runFor(3000);
  expect(await namesIn(lake)).toEqual(['a', 'a']);
});

test('holds each event once when ten instances race with overlapping events', async () => {
  const lake = memoryLake();
  const appends = range(0, 10).map((n) =>
    instanceOn(lake).coordinator.append(range(n * 200, n * 200 + 1200).map(occurrence))
  );
  await Promise.all(appends);
  expect((await namesIn(lake)).map(Number).sort((a, b) => a - b)).toEqual(range(0, 3000));
});

test('rebuilds a lost index from summaries, and from commits where there is none', async () => {
  const lake = memoryLake();
  const first = instanceOn(lake);
  for (const n of range(0, 390)) await first.coordinator.append([occurrence(n)]);
  const summaries = first.started.filter(([kind]) => kind === 'summary').map(([, id]) => id);
  expect(summaries).toEqual([128, 256, 384].map((last) => `${STREAM} ${last}`));
  for (const last of [128, 384]) await writeSummary(lake, STREAM, last);
  lake.requests.length = 0;
  const events = [0, 127, 128, 300, 389, -1].map(occurrence);
  expect(await instanceOn(lake).coordinator.append(events)).toEqual([5]);
  expect(lake.requests.length).toBeLessThan(145);
});

test('after a loss of storage it lists raw/ at once, and once more for late writes', async () => {
  const lake = memoryLake();
  for (const n of range(0, 5)) await store(lake, writeOf(`p${n}`));
  await instanceOn(lake).coordinator.flush();
  await store(lake, writeOf('unheard'));
  const { coordinator, storage, runFor } = instanceOn(lake);
  await coordinator.check();
  await store(lake, writeOf('late'));
  await runFor(DAY_MS);
  expect((await namesIn(lake)).slice(5)).toEqual(['unheard', 'late']);
  expect(storage.alarm).toBeNull();
});

test('starts anew in a lake that was swapped or restored, and leaves no gap', async () => {
  const { coordinator, surroundings } = instanceOn(memoryLake());
  for (const n of range(0, 3)) await coordinator.append([occurrence(n)]);
  surroundings.lake = memoryLake();
  await coordinator.append([occurrence(1)]);
  expect(await namesIn(surroundings.lake)).toEqual(['1']);
});

test('names a deleted commit, and writes nothing into its place', async () => {
  const lake = memoryLake();
  const first = instanceOn(lake).coordinator;
  for (const n of range(0, 3)) await first.append([occurrence(n)]);
  const path = `system/journal/${STREAM}/segments/999999999997.json`;
  await lake.remove(path);
  await expect(instanceOn(lake).coordinator.append([occurrence(1)])).rejects.toThrow(path);
  expect(lake.blobs.size).toBe(2);
});

test('the daily call wakes a follower only if it is behind, waiting or set up anew', async () => {
  const { coordinator, started, surroundings } = instanceOn(memoryLake());
  await coordinator.append([occurrence(1)]);
  const wokenAfter = async (report) => {
    await coordinator.report({ ...SINK, ...report });
    started.length = 0;
    await coordinator.check();
    return started.map(([, , at]) => +at - Date.now());
  };
  expect(await wokenAfter({ version: 1 })).toEqual([]);
  expect(await wokenAfter({ version: 0 })).toEqual([0]);
  expect(await wokenAfter({ version: 1, due: Date.now() + 500 })).toEqual([500]);
  surroundings.followers = [{ ...SINK, settings: 'b' }];
  expect(await wokenAfter({ version: 1 })).toEqual([0]);
});

test('tells its followers again until their runners have heard', async () => {
  const { coordinator, started, surroundings, runFor } = instanceOn(memoryLake());
  const { startJob } = surroundings;
  surroundings.startJob = () => Promise.reject(new Error('down'));
  await expect(coordinator.append([occurrence(1)])).rejects.toThrow('down');
  await runFor(DAY_MS);
  surroundings.startJob = startJob;
  await runFor(5 * MINUTE_MS);
  expect(started).toHaveLength(1);
});

test('under any faults, each acknowledged payload is committed once', async () => {
  const action = fc.oneof(
    fc.record({
      id: fc.integer({ min: 0, max: 7 }),
      ends: fc.constantFrom('confirmed', 'acknowledged', 'unannounced', 'unwritten'),
      at: fc.integer({ min: 0, max: 1 }),
    }),
    fc.constantFrom('wait', 'restart', 'wipe', 'lose alarm', 'repeat alarm', 'lose reply', 'fail')
  );
  const scenario = async (actions) => {
    const lake = memoryLake();
    let fault: string | undefined;
    // A lost reply is an object killed between its lake write and its own.
    const faulty = {
      ...lake,
      async create(...call) {
        const now = fault;
        fault = undefined;
        const creation = now === 'fail' ? undefined : await lake.create(...call);
        if (now) throw new Error(now);
        return creation;
      },
    };
    const instances = [instanceOn(faulty), instanceOn(faulty)];
    const acknowledged = new Set<string>();
    for (const each of actions) {
      vi.setSystemTime(Date.now() + 300);
      const [first] = instances;
      if (each === 'wait') await first.runFor(3000);
      else if (each === 'restart') instances[0] = instanceOn(faulty, first.storage);
      else if (each === 'wipe') instances[0] = instanceOn(faulty);
      else if (each === 'lose alarm') first.storage.alarm = null;
      else if (each === 'repeat alarm') {
        await Promise.all([first.coordinator.alarm(), first.coordinator.alarm()]);
      } else if (typeof each === 'string') fault = each;
      else {
        const { coordinator } = instances[each.at];
        const write = writeOf(`p${each.id}`);
        const ticket = each.ends !== 'unannounced' && (await coordinator.expect(write));
        const event = each.ends !== 'unwritten' && (await store(lake, write));
        if (ticket && event) acknowledged.add(event.id);
        if (each.ends === 'confirmed') await coordinator.confirm([{ ticket, event }]);
      }
    }
    fault = undefined;
    for (const { coordinator, runFor } of instances) {
      await coordinator.check();
      await runFor(2 * DAY_MS);
    }
    const names = await namesIn(lake);
    expect(new Set(names).size).toBe(names.length);
    expect(names).toEqual(expect.arrayContaining([...acknowledged]));
    expect(instances.map(({ storage }) => storage.alarm)).toEqual([null, null]);
  };
  await fc.assert(fc.asyncProperty(fc.array(action, { maxLength: 30, size: 'max' }), scenario), {
    seed: 14,
    numRuns: 300,
  });
});

test('each opener has its own hour of new streams', () => {
  const catalog = new Catalog(alarmStorage().kv);
  const open = (opener: string) => catalog.countNewStream(opener, 2);
  expect(['a', 'a', 'a', 'b'].map(open)).toEqual([undefined, undefined, 3600, undefined]);
  vi.setSystemTime(Date.now() + 60 * MINUTE_MS);
  expect(open('a')).toBeUndefined();
});

test('streams are checked at first, after a day, and twice when their settings change', async () => {
  const catalog = new Catalog(alarmStorage().kv);
  const startJob = vi.fn();
  const counts = [];
  for (const [time, settings] of [
    [0, 'a'],
    [DAY_MS - 1, 'a'],
    [DAY_MS, 'a'],
    [DAY_MS + 1, 'b'],
    [DAY_MS + 14 * MINUTE_MS, 'b'],
    [DAY_MS + 16 * MINUTE_MS, 'b'],
    [2 * DAY_MS, 'b'],
  ]) {
    await catalog.checkIfDue({ startJob }, time, settings);
    counts.push(startJob.mock.calls.length);
  }
  expect(counts).toEqual([1, 1, 2, 3, 3, 4, 4]);
});

test('a flush is complete only once it has looked at every write that is expected', async () => {
  const lake = memoryLake();
  const { coordinator } = instanceOn(lake);
  await coordinator.flush();
  for (const write of range(0, 1200).map((n) => writeOf(`p${n}`))) {
    await coordinator.expect(write);
    await store(lake, write);
  }
  expect((await coordinator.flush()).isComplete).toBe(false);
  lake.fails = (path) => path.startsWith('raw/');
  expect((await coordinator.flush()).isComplete).toBe(false);
  lake.fails = () => false;
  expect((await coordinator.flush()).isComplete).toBe(true);
  expect(await namesIn(lake)).toHaveLength(1200);
});

test('a rebuild summarizes no block again', async () => {
  const lake = memoryLake();
  const { coordinator } = instanceOn(lake);
  for (const n of range(0, 128)) await coordinator.append([occurrence(n)]);
  await writeSummary(lake, STREAM, 128);
  lake.requests.length = 0;
  await writeSummary(lake, STREAM, 128);
  expect(lake.requests).toHaveLength(1);
});

test('the writes that an outage has left do not hold up one that is acknowledged later', async () => {
  const lake = memoryLake();
  const { coordinator, runFor } = instanceOn(lake);
  await coordinator.flush();
  for (const n of range(0, 300)) await coordinator.expect(writeOf(`failed${n}`));
  await runFor(MINUTE_MS);
  vi.setSystemTime(Date.now() + 60 * MINUTE_MS);
  const write = writeOf('later');
  await coordinator.expect(write);
  await store(lake, write);
  vi.setSystemTime(Date.now() + 3000);
  await coordinator.alarm();
  expect(await namesIn(lake)).toEqual(['later']);
  expect((await coordinator.flush()).isComplete).toBe(true);
});

test('leaves no gap in a lake that was restored in place while it was down', async () => {
  const lake = memoryLake();
  const { coordinator } = instanceOn(lake);
  for (const n of range(0, 3)) await coordinator.append([occurrence(n)]);
  lake.fails = () => true;
  await expect(coordinator.append([occurrence(3)])).rejects.toThrow('did not answer');
  for (const path of [...lake.blobs.keys()].slice(1)) lake.blobs.delete(path);
  lake.fails = () => false;
  await coordinator.append([occurrence(3)]);
  expect(await namesIn(lake)).toEqual(['0', '3']);
});
