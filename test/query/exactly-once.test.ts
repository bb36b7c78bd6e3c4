import { beforeAll, describe, expect, it, vi } from 'vitest';
import { eraseFromQueryZone } from '../../src/consumers/query/erase.ts';
import { originsInFile, zoneFiles } from '../../src/consumers/query/files.ts';
import { addRequest } from '../../src/consumers/query/requests.ts';
import { compactedThrough } from '../../src/consumers/query/state.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { rowsInZone } from './duckdb.ts';
import { compact, land, range, rowsInRaw, step } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const on = (lake) => runtimeOn(lake, { query: { eventTime: '/day' }, supersede: true });
const day = (n: number) => `2020-01-0${n}`;
const csv = (version: string) => `day,v\n${day(1)},${version}\n${day(2)},${version}\n`;

/** Quicker than DuckDB, for looking at every moment of a run. */
async function placesIn(lake) {
  const { items } = await zoneFiles(lake, STREAM);
  const origins = await Promise.all(items.map(({ path }) => originsInFile(lake, path)));
  return origins.flatMap((rows) => rows.map(({ path, ordinal }) => `${path} ${ordinal}`)).sort();
}
const placesOf = (rows: string[]) => rows.map((row) => row.split(' ', 2).join(' '));

async function erase(runtime, id: string) {
  await runtime.lake.remove(`raw/${STREAM}/${id}.json`);
  let rows = 0;
  for (let cursor = {}; cursor; ) {
    const erasure = await eraseFromQueryZone(runtime, STREAM, (row) => row.id === id, cursor);
    rows += erasure.rows;
    cursor = erasure.cursor;
  }
  return rows;
}

describe('a run with late payloads and a batch that supersedes another', () => {
  const start = memoryLake();
  let first: string;
  let second: string;

  beforeAll(async () => {
    const runtime = on(start);
    await land(runtime, 'old', `{"day":"${day(1)}"}`);
    first = (await run(runtime, 'a.csv', csv('first'))).id;
    await compact(runtime);
    second = (await run(runtime, 'a.csv', csv('second'))).id;
    await land(runtime, 'late', `{"day":"${day(1)}"}`);
    await land(runtime, 'new', `{"day":"${day(3)}"}`);
    await addRequest(start, STREAM);
  });

  /** Repeats the run, with `interrupt` ahead of its first request, then its second, and so on. */
  async function atEveryRequest(interrupt, check) {
    for (let at = 0; ; at++) {
      const lake = memoryLake(new Map(start.blobs));
      let count = 0;
      const interrupted = memoryLake(
        lake.blobs,
        async () => count++ >= at && interrupt(lake, count - 1 - at)
      );
      try {
        // Each runtime has a coordinator of its own, and only a new one knows the others' commits.
        while (await step(on(interrupted)));
      } catch (thrown) {
        if (thrown !== 'crash') throw thrown;
      }
      if (count <= at) return expect(at).toBeGreaterThan(50);
      await check(lake, at);
    }
  }

  it('shows no row twice, nor both batches, wherever it crashes, and then completes', async () => {
    const expected = await rowsInRaw(start, { without: [first] });
    await atEveryRequest(
      () => Promise.reject('crash'),
      async (lake, at) => {
        const seen = await placesIn(lake);
        expect(seen).toEqual([...new Set(seen)]);
        expect(seen).toContain(`raw/${STREAM}/old.json 0`);
        expect([first, second].every((id) => seen.join().includes(id))).toBe(false);
        while (await step(on(lake)));
        expect(await placesIn(lake)).toEqual(placesOf(expected));
        if (at % 8 === 0) expect(await rowsInZone(lake)).toEqual(expected);
      }
    );
  });

  it('brings nothing back when it stalls while others finish, supersede and erase', async () => {
    await atEveryRequest(
      async (lake, since) => {
        if (since > 0) return;
        const other = on(lake);
        other.clock.ahead = 1000;
        await compact(other);
        await run(other, 'a.csv', csv('third'));
        await compact(other);
        expect(await erase(other, 'new')).toBe(1);
      },
      async (lake, at) => {
        const expected = await rowsInRaw(lake, { without: [first, second] });
        expect(await placesIn(lake)).toEqual(placesOf(expected));
        if (at % 8 === 0) expect(await rowsInZone(lake)).toEqual(expected);
      }
    );
  });

  it('keeps no row that is erased while it runs, and loses no other', async () => {
    await atEveryRequest(
      async (lake, since) => {
        if (since === 0) for (const id of ['old', 'new']) await erase(on(lake), id);
      },
      async (lake) => {
        expect(await placesIn(lake)).toEqual(placesOf(await rowsInRaw(lake, { without: [first] })));
      }
    );
  });

  it('is followed by another for a request that comes at any moment of it', async () => {
    await atEveryRequest(
      async (lake, since) => {
        if (since > 0) return;
        await land(on(lake), 'meanwhile', '1');
        await commitLanded(on(lake), STREAM);
        await addRequest(lake, STREAM);
        // The request's own runner, which may find the stream busy.
        lake.goesOn = await step(on(lake));
      },
      async (lake) => {
        if (lake.goesOn) while (await step(on(lake)));
        expect(await placesIn(lake)).toEqual(placesOf(await rowsInRaw(lake, { without: [first] })));
      }
    );
  });
});

it('keeps one file a date at low traffic, at a cost that does not grow with the lake', async () => {
  const requests: string[] = [];
  const lake = memoryLake();
  const runtime = on(lake);
  const counted = on(memoryLake(lake.blobs, async (path) => void requests.push(path)));
  const costs = [];
  for (const n of range(12)) {
    await land(runtime, `${n}`, `{"day":"${day(1 + (n % 2))}"}`);
    await addRequest(lake, STREAM);
    await step(runtime);
    while (await step(counted));
    costs.push(requests.splice(0).length);
  }
  expect(costs.at(-1)).toBe(costs[2]);
  expect(await pathsIn(lake, 'curated/')).toHaveLength(2);
  expect(await rowsInZone(lake)).toEqual(await rowsInRaw(lake));
  expect(await compactedThrough(lake, STREAM)).toBe(12);
});

it('spreads scattered dates over bounded steps, and removes them all when superseded', async () => {
  const lake = memoryLake();
  const runtime = on(lake);
  const dates = range(1300).map((n) => new Date(n * 86_400_000).toISOString().slice(0, 10));
  const { id } = await run(
    runtime,
    'a.csv',
    `day,v\n${dates.map((date) => `${date},1\n`).join('')}`
  );
  await addRequest(lake, STREAM);
  for (let before = 0; await step(runtime); ) {
    const { length } = await pathsIn(lake, 'curated/');
    expect(length - before).toBeLessThanOrEqual(200);
    before = length;
  }
  expect(await pathsIn(lake, 'curated/')).toHaveLength(1300);
  await run(runtime, 'a.csv', csv('second'));
  await compact(runtime);
  expect(await rowsInZone(lake)).toEqual(await rowsInRaw(lake, { without: [id] }));
});

it('takes a batch of several steps once, though its file is sent twice', async () => {
  const lake = memoryLake();
  const runtime = on(lake);
  const file = `n,v\n${range(70_000)
    .map((n) => `${n},x\n`)
    .join('')}`;
  await run(runtime, 'a.csv', file);
  await run(runtime, 'b.csv', file);
  await compact(runtime);
  expect((await pathsIn(lake, 'curated/')).length).toBeGreaterThan(1);
  expect((await rowsInZone(lake)).join()).toBe((await rowsInRaw(lake)).join());
});

it('gets through a backlog although the lake fails every 20th read of a payload', async () => {
  const lake = memoryLake();
  const runtime = on(lake);
  for (const n of range(60)) await land(runtime, `${n}`, `{"day":"${day(1)}"}`);
  await addRequest(lake, STREAM);
  let reads = 0;
  lake.fails = (path) => /^raw\/.*json$/.test(path) && ++reads % 20 === 0;
  for (const _ of range(20)) await step(runtime).catch(() => undefined);
  lake.fails = () => false;
  expect(await placesIn(lake)).toEqual(placesOf(await rowsInRaw(lake)));
});
