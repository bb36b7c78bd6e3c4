import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { sha256 } from '../../src/lake/digest.ts';
import { MAX_ID_BYTES, rawPath } from '../../src/lake/paths.ts';
import { landingOf } from '../../src/stream/event.ts';
import { Hints } from '../../src/stream/hints.ts';
import { Journal } from '../../src/stream/journal.ts';
import { createSegment, newestSequence } from '../../src/stream/segments.ts';
import { takeWritten } from '../../src/stream/storage-events.ts';
import { Difference } from '../../src/stream/sweep/difference.ts';
import { readSweep } from '../../src/stream/sweep/state.ts';
import { tick } from '../../src/stream/sweep/tick.ts';
import { eventsIn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';

const STREAM = 'a/b';
const MINUTE = 60_000;
const range = (count: number) => Array.from({ length: count }, (_, n) => n);

/** Pages of 100 make a lot 1,000 blobs, so that a small lake takes many turns. */
function scene({ hasQueue = true } = {}) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.UTC(2027, 0, 1) });
  onTestFinished(() => void vi.useRealTimers());
  const lake = memoryLake();
  const spent = { listed: 0, journalBytes: 0 };
  const { list, read } = lake;
  lake.list = async (prefix, options) => {
    const page = await list(prefix, { limit: 100, ...options });
    if (prefix.startsWith('raw/')) spent.listed += page.items.length;
    return page;
  };
  lake.read = async (path) => {
    const blob = await read(path);
    if (path.startsWith('system/journal/')) spent.journalBytes += blob?.size ?? 0;
    return blob;
  };
  const wait = (ms: number) => vi.setSystemTime(Date.now() + ms);
  let count = 0;
  const write = async (stream = STREAM, received = new Date(), id = sha256(`${count++}`)) => {
    const metadata = { id, digest: 'sha256:0', received: received.toISOString() };
    const path = rawPath(stream, id, 'json');
    await lake.create(path, Buffer.from('1'), { metadata });
    return landingOf({ path, metadata });
  };
  // Each minute has a new isolate, with nothing cached.
  const services = () => ({
    journal: new Journal(lake, () => new Date()),
    hints: hasQueue ? new Hints(async () => {}) : undefined,
  });
  const minute = () => tick(services(), new Date(wait(MINUTE) && Date.now()));
  const state = async () => (await readSweep(lake, STREAM)).value;
  return {
    ...{ lake, spent, wait, write, minute, services, state },
    /** Fifty payloads to a segment, five seconds apart. */
    async land(total: number, isLost = (_n: number) => false) {
      let sequence = await newestSequence(lake, STREAM);
      for (let from = 0; from < total; from += 50) {
        const all = await Promise.all(range(Math.min(50, total - from)).map(() => write()));
        wait(5000);
        const events = all.filter((_, n) => !isLost(from + n));
        const segment = { format: 1, appended: new Date().toISOString(), events };
        if (events.length > 0) await createSegment(lake, STREAM, ++sequence, segment);
      }
    },
    async pass() {
      wait(5 * MINUTE);
      Object.assign(spent, { listed: 0, journalBytes: 0 });
      lake.requests.length = 0;
      let turns = 0;
      do await minute();
      while (++turns && (await state()).pass);
      return { ...spent, requests: lake.requests.length, turns };
    },
    async expectEachOnce() {
      const stored = [...lake.blobs.keys()].filter((path) => path.startsWith(`raw/${STREAM}/`));
      const journalled = (await eventsIn(lake, STREAM)).map(({ path }) => path);
      expect(journalled.filter((path) => lake.blobs.has(path)).sort()).toEqual(stored.sort());
    },
  };
}

describe('a pass', () => {
  it('costs ten times as much over ten times the blobs, and finds the lost ones', async () => {
    const costs = [];
    for (const blobs of [2000, 20_000]) {
      const { land, pass, expectEachOnce } = scene();
      await land(blobs, (n) => n % 100 === 7);
      costs.push(await pass());
      await expectEachOnce();
    }
    const [small, large] = costs;
    expect([small.listed, large.listed]).toEqual([2000, 20_000]);
    expect(large.requests).toBeLessThan(11 * small.requests);
    expect(large.journalBytes).toBeLessThan(11 * small.journalBytes);
  }, 60_000);

  it('reads as much of the journal as is new, whatever came before', async () => {
    const bytes = [];
    for (const blobs of [1500, 15_000]) {
      const { land, pass } = scene();
      await land(blobs);
      await pass();
      await land(1000);
      bytes.push((await pass()).journalBytes);
    }
    expect(bytes[1]).toBeLessThan(1.3 * bytes[0]);
  }, 60_000);

  it('looks back for a lost payload to its own time, though a replay beside it is older', async () => {
    const bytes = [];
    for (const received of [Date.UTC(2028, 0), 0]) {
      const { land, write, wait, pass, services, expectEachOnce } = scene();
      await land(5000);
      await pass();
      await pass();
      const replay = await write(STREAM, new Date(Math.min(received, Date.now())));
      await services().journal.append(STREAM, [replay], new Date());
      wait(1000);
      await write();
      bytes.push((await pass()).journalBytes);
      await expectEachOnce();
    }
    expect(bytes[1]).toBeLessThan(1.1 * bytes[0]);
  }, 60_000);

  it('looks each lot up when more are lost than sums can tell, until that ends', async () => {
    const { land, pass, expectEachOnce, state } = scene();
    await land(3000, (n) => n % 3 > 0);
    expect((await pass()).listed).toBe(6000);
    await expectEachOnce();
    await land(2000, () => true);
    expect((await pass()).listed).toBe(5000);
    await expectEachOnce();
    await pass();
    expect((await state()).seen.lost).toBe(0);
  });

  it('is exact with late hints, old arrivals, deletions and writes behind its cursor', async () => {
    const { lake, land, write, wait, minute, pass, services, expectEachOnce } = scene();
    await land(2500);
    await pass();
    await land(100);
    const late = await write();
    await write(STREAM, new Date(0));
    await lake.remove((await eventsIn(lake, STREAM)).at(-1).path);
    wait(5 * MINUTE);
    await minute();
    await services().journal.append(STREAM, [late], new Date(late.received));
    await write(STREAM, new Date(Date.now() - 60 * MINUTE), '0');
    await write(STREAM, new Date(), '00');
    await pass();
    await pass();
    await expectEachOnce();
  });

  it('goes on past a marker that the lake refuses, and past a blob in no stream', async () => {
    const { lake, land, write, minute, pass, expectEachOnce } = scene();
    await write('_copied/b');
    await land(2500, (n) => n % 500 === 0);
    await minute();
    const { list } = lake;
    lake.list = () => {
      lake.list = list;
      return Promise.reject(new LakegateError('invalid_request', 'No.'));
    };
    await pass();
    await pass();
    await expectEachOnce();
  });

  it('lists a busy stream faster', async () => {
    const { land, pass, lake, state } = scene();
    await land(6000);
    expect((await pass()).turns).toBe(6);
    const { etag } = await readSweep(lake, STREAM);
    const busy = Buffer.from(JSON.stringify({ ...(await state()), newAMinute: 3000 }));
    await lake.replace('system/sweep/a/b.json', busy, {}, etag);
    await land(1);
    expect((await pass()).turns).toBe(3);
  });
});

describe('the schedule', () => {
  it('passes a quiet stream once an hour, and soon after the journal hears of it', async () => {
    const { land, write, minute, spent, expectEachOnce } = scene();
    await land(10);
    for (const _ of range(120)) await minute();
    spent.listed = 0;
    for (const _ of range(180)) await minute();
    expect(spent.listed).toBe(30);

    await write();
    for (const _ of range(60)) await minute();
    await expectEachOnce();
    await land(2, (n) => n === 0);
    for (const _ of range(5)) await minute();
    await expectEachOnce();
  });

  it('does not rest when there is no queue', async () => {
    const { write, minute, expectEachOnce } = scene({ hasQueue: false });
    await write();
    for (const _ of range(130)) await minute();
    await write();
    for (const _ of range(5)) await minute();
    await expectEachOnce();
  });

  it('keeps a small stream waiting neither for a large one nor for one that fails', async () => {
    const { lake, land, write, minute } = scene();
    vi.spyOn(console, 'log').mockImplementation(() => {});
    await land(3000);
    await Promise.all([write('bad/b'), write('z/z')]);
    lake.fails = (path) => path.startsWith('raw/bad/b/');
    await minute();
    expect(await eventsIn(lake, 'z/z')).toHaveLength(1);
  });
});

describe("the lake's own events", () => {
  it('reach the journal once, where the lake confirms a recent payload', async () => {
    const { lake, write, services } = scene({ hasQueue: false });
    const [event, old] = [await write(), await write(STREAM, new Date(0))];
    const others = [old.path, 'raw/a/b/none.json', 'raw/a/b/..', 'raw/_/b/1.json', 'system/x'];
    for (const _ of range(2)) await takeWritten(services(), [event.path, ...others]);
    expect(await eventsIn(lake, STREAM)).toEqual([event]);
  });

  it('go to the queue in messages that fit, and fail when it does', async () => {
    const { write, services } = scene();
    const stream = `${'s'.repeat(64)}/${'t'.repeat(128)}`;
    const idOf = (n: number) => `${n}`.padEnd(MAX_ID_BYTES, '"');
    const events = await Promise.all(range(100).map((n) => write(stream, new Date(), idOf(n))));
    const paths = events.map(({ path }) => path);
    const send = vi.fn(async (_message) => {});
    await takeWritten({ ...services(), hints: new Hints(send) }, paths);
    const sent = send.mock.calls.flat();
    expect(sent.flatMap(({ hints }) => hints)).toHaveLength(100);
    for (const each of sent) expect(JSON.stringify(each).length).toBeLessThan(127_900);

    vi.useRealTimers();
    send.mockRejectedValue(new Error('Down'));
    const fresh = (await write()).path;
    await expect(takeWritten({ ...services(), hints: new Hints(send) }, [fresh])).rejects.toThrow();
  });
});

it.each([0, 1, 30, 1000, 1500])('sums give back %i differences, or say they cannot', (count) => {
  const texts = range(5000).map((n) => `${n}/${'é'.repeat(n % 9)}`);
  const first = new Difference();
  for (const text of texts.slice(0, 4990)) first.add(text);
  const second = new Difference(first.stored());
  for (const text of texts.slice(count)) second.subtract(text);
  expect(second.takeSurplus()?.sort()).toEqual(
    count > 1200 ? undefined : texts.slice(0, count).sort()
  );
});
