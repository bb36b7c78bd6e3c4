import { afterEach, expect, test, vi } from 'vitest';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../src/base/units.ts';
import { IdIndex } from '../../src/stream/events/index/id-index.ts';
import { segmentPath } from '../../src/stream/events/paths.ts';
import { writeSummary } from '../../src/stream/events/summaries.ts';
import { STREAM } from '../support/batches.ts';
import { eventsIn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { down, gatewayOn, tally } from './shard-support.ts';
import { idsLanded, numbered } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});
afterEach(() => void vi.useRealTimers());

const SHARD = { stream: STREAM, generation: 1, shard: 0 } as const;
const NAME = `${STREAM} 1-0`;
const SUMMARIES = `system/events/${STREAM}/1-0/`;
const AN_HOUR = HOUR_MS + MINUTE_MS;
const UNAVAILABLE = { code: 'coordinator_unavailable' };

const otherObjects = () => ({ running: new Map(), storages: new Map() });

test('a segment without its metadata is an error, and is not written over and over', async () => {
  const { lake, send } = gatewayOn();
  await send(numbered(0, 1));
  await lake.create(segmentPath(SHARD, 2), Buffer.from('x'), { contentType: 'text/plain' });
  await expect(send(numbered(1, 1))).rejects.toMatchObject({ code: 'state_unreadable' });
  await lake.remove(segmentPath(SHARD, 2));
  expect(tally(await send(numbered(1, 1)))).toEqual([1, 0, 0]);
});

test('events that the lake lost under a running shard get no summary, and land again', async () => {
  const { lake, send, wait } = gatewayOn();
  for (const from of [0, 1]) await send(numbered(from, 1));
  await lake.remove(segmentPath(SHARD, 2));
  await wait(AN_HOUR);
  expect(tally(await send(numbered(0, 2)))).toEqual([1, 1, 0]);
  expect(await idsLanded(lake, STREAM)).toEqual(['e0', 'e1']);
});

test('old storage does not take a number that retention has freed', async () => {
  const { lake, runtime, isolate, send, running, wait, paths } = gatewayOn();
  await send(numbered(0, 1));
  await wait(AN_HOUR);
  const other = otherObjects();
  await isolate({}, other)(numbered(1, 1));
  await other.running.get(NAME).summarize();
  await other.running.get(NAME).alarm();
  await runtime.journal.flush(STREAM);
  for (const path of paths('raw/')) await lake.remove(path);
  running.clear();
  expect(tally(await send(numbered(0, 3)))).toEqual([1, 2, 0]);
  await runtime.journal.flush(STREAM);
  expect(await eventsIn(lake, STREAM)).toHaveLength(3);
});

test('an isolate that remembers the layout of an emptied lake doubles nothing', async () => {
  const { lake, isolate, send: stale, running, wait, wipe, storages } = gatewayOn();
  await stale(numbered(0, 1));
  lake.blobs.clear();
  running.clear();
  const fresh = isolate({}, otherObjects());
  for (const from of [0, 1]) await fresh(numbered(from, 1));
  await expect(stale(numbered(0, 2))).rejects.toMatchObject(UNAVAILABLE);
  await wait(2 * MINUTE_MS);
  expect(storages.get(NAME).alarm).toBeNull();
  wipe();
  expect(tally(await stale(numbered(0, 3)))).toEqual([1, 2, 0]);
});

test('ids that were only read back are summarized and forgotten too', async () => {
  const { send, wait, wipe, storages, paths } = gatewayOn();
  await send(numbered(0, 1));
  wipe();
  await send(numbered(0, 1));
  for (let day = 0; day < 10; day++) await wait(DAY_MS);
  expect([storages.get(NAME).rows.size, paths(SUMMARIES).length]).toEqual([0, 1]);
});

test('a summary whose answer was lost is deleted after the window', async () => {
  const { lake, send, wait, paths } = gatewayOn();
  await send(numbered(0, 1));
  const { create } = lake;
  lake.create = async (...args) => {
    lake.create = create;
    await create(...args);
    throw down();
  };
  await wait(AN_HOUR);
  await send(numbered(1, 1));
  for (let day = 0; day < 10; day++) await wait(DAY_MS);
  expect(paths(SUMMARIES)).toHaveLength(1);
});

test('the steps of a long merge ask nothing of the lake', async () => {
  const { lake, send, running } = gatewayOn();
  await send(numbered(0, 1));
  const merging = vi.spyOn(IdIndex.prototype, 'maintain').mockImplementation((now) => now);
  await running.get(NAME).alarm();
  const asked = [];
  for (let from = 1; from < 4; from++) {
    await send(numbered(from, 1));
    const before = lake.requests.length;
    await running.get(NAME).alarm();
    asked.push(...lake.requests.slice(before).filter((path) => !path.includes('journal')));
  }
  merging.mockRestore();
  expect(asked).toEqual([]);
});

test('a rebuild takes its summaries a part at a time, and lists again when one has gone', async () => {
  const { lake, runtime, send, wait, wipe, storages, paths } = gatewayOn();
  await send(numbered(0, 1));
  await wait(AN_HOUR);
  for (let number = 2; number <= 1100; number++) {
    const fingerprints = new Uint32Array(6).fill(number);
    await writeSummary(lake, SHARD, [{ number, time: +runtime.now(), fingerprints }]);
  }
  wipe();
  await expect(send(numbered(0, 2))).rejects.toMatchObject(UNAVAILABLE);
  expect(storages.get(NAME).values.size).toBeLessThan(1010);
  for (const path of paths(SUMMARIES).slice(100, 200)) await lake.remove(path);
  const { kv } = storages.get(NAME);
  const list = vi.spyOn(kv, 'list');
  await wait(MINUTE_MS);
  expect(Math.max(...list.mock.results.map(({ value }) => value.length))).toBe(1000);
  expect(tally(await send(numbered(0, 2)))).toEqual([1, 1, 0]);
  expect(paths('raw/').at(-1)).toBe(segmentPath(SHARD, 1101));
});

test('calls that wait for a closed shard share its failure', async () => {
  const { lake, isolate, send, running } = gatewayOn();
  await send(numbered(0, 1));
  const wide = isolate({ shards: 2 });
  await wide(numbered(1, 1));
  running.clear();
  lake.latencyMs = 20;
  lake.fails = (path) => path === segmentPath(SHARD, 2);
  lake.requests.length = 0;
  const answers = numbered(2, 8).map((event) => wide([event]).catch(({ code }) => code));
  expect(new Set(await Promise.all(answers))).toEqual(new Set(['lake_unavailable']));
  expect(lake.requests.filter(lake.fails).length).toBeLessThan(4);
});

test('objects that were reset while events waited do not fill their isolate for good', async () => {
  const never = new Promise<void>(() => {});
  const stall = { isOn: true };
  const lake = memoryLake(new Map(), async (path) => {
    if (stall.isOn && path.startsWith('raw/')) await never;
  });
  const { isolate } = gatewayOn(lake);
  const large = (id: number) =>
    isolate(
      {},
      otherObjects()
    )([{ id, text: 'x'.repeat(2_900_000) }]).then(tally, ({ code }) => code);
  expect(await Promise.race(Array.from({ length: 11 }, (_, id) => large(id)))).toBe('overloaded');
  stall.isOn = false;
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2 * MINUTE_MS });
  expect(await large(11)).toEqual([1, 0, 0]);
});
