import { beforeAll, describe, expect, it, vi } from 'vitest';
import { requestCommit } from '../../src/consumers/tables/requests.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { Journal } from '../../src/stream/journal.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, journalOn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { blobsHolding, erase } from './erasing.ts';
import { compact, finishSteps, land, range, rowsInRaw, rowsInTable } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const on = (lake) => runtimeOn(lake, { query: { eventTime: '/day' }, supersede: true });
const csv = (version: string) => `day,v\n2020-01-01,${version}\n2020-01-02,${version}\n`;

describe('a run with a correction of merged rows, a widening, new columns and a merge', () => {
  const start = memoryLake();
  let first: string;
  let second: string;

  beforeAll(async () => {
    const runtime = on(start);
    first = (await run(runtime, 'a.csv', csv('first'))).id;
    await land(runtime, 'old', '{"n":1,"secret":"erase-old"}');
    await compact(runtime);
    for (const n of range(6)) {
      await land(runtime, `${n}`, `{"n":${n}}`);
      await compact(runtime);
    }
    await land(runtime, 'new', '{"more":true,"secret":"erase-new"}');
    await commitLanded(runtime, STREAM);
    second = (await run(runtime, 'a.csv', csv('second'))).id;
    await land(runtime, 'wide', '{"n":1.5}');
    await land(runtime, 'last', '{"n":2}');
    await commitLanded(runtime, STREAM);
    await requestCommit(runtime, STREAM);
  });

  /** Repeats the run, with `interrupt` ahead of its first request, then its second, and so on. */
  async function atEveryRequest(interrupt, check, work = finishSteps) {
    for (let at = 0; ; at++) {
      const lake = memoryLake(new Map(start.blobs));
      let count = 0;
      let interruption: Promise<void> | undefined;
      const before = async () => {
        // Requests that were made side by side wait too, as in an isolate that has stalled.
        if (count++ === at) interruption = interrupt(lake);
        await interruption;
      };
      // A stream has one coordinator, which knows every commit. A new one reads them.
      const journal = new Journal((...call) => journalOn(lake).call(...call));
      const runner = { ...on(lake), journal, lake: memoryLake(lake.blobs, before) };
      const thrown = await work(runner).then(
        () => undefined,
        (error) => error
      );
      if (count <= at) return expect([thrown, at > 50]).toEqual([undefined, true]);
      // A stalled step may find that a file it was about to read has been purged.
      if (thrown && thrown !== 'crash' && thrown.code !== 'state_unreadable') throw thrown;
      await check(lake);
    }
  }

  it('shows no row twice, and one of the batches whole, wherever it crashes', async () => {
    const expected = await rowsInRaw(start, { without: [first] });
    await atEveryRequest(
      () => Promise.reject('crash'),
      async (lake) => {
        const seen = await rowsInTable(lake);
        expect(seen).toEqual([...new Set(seen)]);
        const counts = [first, second].map((id) => seen.filter((row) => row.includes(id)).length);
        expect(counts.sort()).toEqual([0, 2]);
        await finishSteps(on(lake));
        expect(await rowsInTable(lake)).toEqual(expected);
        expect(await tableStatus(on(lake), STREAM)).toMatchObject({ state: 'current' });
      }
    );
  });

  it('brings nothing back when it stalls while another finishes, supersedes and erases', async () => {
    await atEveryRequest(
      async (lake) => {
        const other = on(lake);
        other.clock.ahead = 1000;
        await run(other, 'a.csv', csv('third'));
        await compact(other);
        expect(await erase(other, 'new')).toBe(1);
      },
      async (lake) => {
        await finishSteps(on(lake));
        const expected = await rowsInRaw(lake, { without: [first, second] });
        expect(await rowsInTable(lake)).toEqual(expected);
        expect(await blobsHolding(lake, 'erase-new')).toEqual([]);
      }
    );
  });

  it('keeps no row that is erased while it runs, and loses no other', async () => {
    await atEveryRequest(
      async (lake) => {
        for (const id of ['old', 'new']) await erase(on(lake), id);
      },
      async (lake) => {
        await finishSteps(on(lake));
        expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake, { without: [first] }));
        expect(await blobsHolding(lake, 'erase-')).toEqual([]);
      }
    );
  });

  it('completes an erasure, with its count, wherever that crashes', async () => {
    await atEveryRequest(
      () => Promise.reject('crash'),
      async (lake) => {
        expect(await erase(on(lake), 'old')).toBe(1);
        await finishSteps(on(lake));
        expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake, { without: [first] }));
        expect(await blobsHolding(lake, 'erase-old')).toEqual([]);
      },
      (runner) => erase(runner, 'old')
    );
  });

  it('serves a request that comes at any moment of it', async () => {
    await atEveryRequest(
      async (lake) => {
        await land(on(lake), 'meanwhile', '1');
        await commitLanded(on(lake), STREAM);
        await requestCommit(on(lake), STREAM);
      },
      async (lake) => {
        await finishSteps(on(lake));
        expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake, { without: [first] }));
        const { requested, served } = await tableStatus(on(lake), STREAM);
        expect(served).toBe(requested);
      }
    );
  });
});
