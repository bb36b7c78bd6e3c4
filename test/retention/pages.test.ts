import { expect, test } from 'vitest';
import { newBatchId } from '../../src/sources/batches/batch.ts';
import { keepOriginal } from '../../src/sources/pulls/api/page.ts';
import { logRun } from '../../src/sources/pulls/history.ts';
import { landFile } from '../../src/sources/uploads/land.ts';
import { finish, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { compact } from '../tables/support.ts';
import { erase, fresh, holdersOf, retain } from './support.ts';

/** A run with its pages, as a pull leaves it before it has made its batches. */
async function pulled(runtime, text: string, pages = 2) {
  const started = runtime.now();
  const counts = { requests: 0, retries: 0, pages: 0, records: 0, files: 0, bytes: 0, skipped: 0 };
  const run = {
    ...{ id: newBatchId(started), pull: 'orders', stream: STREAM, trigger: 'schedule' },
    ...{ state: 'done', started: started.toISOString(), counts, batches: [] },
    rows: { accepted: 0, rejected: 0 },
  };
  const body = Buffer.from(`["${text}"]`);
  for (; counts.pages < pages; counts.pages++) {
    const step = { runtime, run, pull: { stream: STREAM } };
    await keepOriginal(step, { body, json: body }, { hideIn: (bytes) => bytes });
  }
  const batch = async (number: number) => {
    const id = `${run.id}-${number}`;
    const file = { id, stream: STREAM, name: `${id}.ndjson`, sender: 'pull:orders' };
    await landFile(runtime, file, [Buffer.from(`{"n":${number},"v":"${text}"}\n`)]);
    return (await finish(runtime, id)).id;
  };
  return { id: run.id, batch, end: () => logRun(runtime.lake, 'runs', run) };
}

test("erasure takes a pull's pages, by a batch or by the run", async () => {
  const runtime = fresh();
  const batch = await (await pulled(runtime, 'Zq7first')).batch(1);
  const failed = await pulled(runtime, 'Zq7second');
  await compact(runtime);
  await erase(runtime, batch);
  expect(await holdersOf(runtime.lake, 'Zq7first')).toEqual([]);
  expect(await holdersOf(runtime.lake, 'Zq7second')).toHaveLength(2);
  await erase(runtime, failed.id);
  expect(await holdersOf(runtime.lake, 'Zq7second')).toEqual([]);
});

test('retention takes the pages with the last file of their run', async () => {
  const runtime = fresh({ retention: { originals: { afterDays: 0 } } });
  const left = async () => (await pathsIn(runtime.lake, 'landing/')).length;
  const run = await pulled(runtime, 'a', 1200);
  await run.batch(1);
  await compact(runtime);
  expect((await retain(runtime)).kept).toEqual(['The run of its pull has not ended.']);
  await run.batch(2);
  await run.end();
  expect((await retain(runtime)).kept).toEqual(['Other files of its run are kept.']);
  await compact(runtime);
  await retain(runtime);
  expect(await left()).toBe(1201);
  await retain(runtime);
  expect(await left()).toBe(201);
  await retain(runtime);
  expect(await left()).toBe(0);
});
