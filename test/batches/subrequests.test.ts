import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { BlocksLost } from '../../src/lake/errors.ts';
import { changeBatch } from '../../src/sources/batches/log.ts';
import { partPath } from '../../src/sources/batches/manifest.ts';
import { deliver, logOf, runtimeOn, STREAM, step } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

/** Takes the batch to its end, and gives the number of requests of each step. */
async function requestsOf(lake: ReturnType<typeof memoryLake>, id: string, settings = {}) {
  const counts: number[] = [];
  for (let done = false; !done; counts.push(lake.requests.length)) {
    lake.requests.length = 0;
    ({ done } = await step(runtimeOn(lake, settings), id));
  }
  return counts;
}

/** A batch that has begun, and parts that it might have staged. */
async function withStagedParts(lake: ReturnType<typeof memoryLake>, length: number) {
  const runtime = runtimeOn(lake);
  const id = await deliver(runtime, 'a.csv', 'id,note\n1,a\n');
  await step(runtime, id);
  const parts = [];
  for (let index = 0; index < length; index++) {
    const path = partPath({ stream: STREAM, id }, index);
    const block = await lake.stageBlock(path, Buffer.from('{}\n'));
    parts.push({ path, size: 3, rows: 1, digest: '', block });
  }
  return { runtime, id, parts };
}

test.each([
  ['a large file', () => `id,note\n${`1,${'x'.repeat(1000)}\n`.repeat(60_000)}`],
  ['a file of rejected rows', () => `id,note\n1,a\n${'1,a,b\n1,a\n1,a\n'.repeat(30_000)}`],
  ['a gzip member a row', () => Buffer.concat(Array(25_000).fill(gzipSync('{"id":1}\n')))],
])('no step of %s makes more than 50 requests', async (_, make) => {
  const lake = memoryLake();
  const id = await deliver(runtimeOn(lake), 'a', make());
  const counts = await requestsOf(lake, id, { maxRejected: '100%' });
  expect((await logOf(lake, id)).state).toBe('done');
  expect(counts.length).toBeGreaterThan(5);
  expect(Math.max(...counts)).toBeLessThanOrEqual(50);
});

test.each(['processing', 'failed'] as const)(
  'a %s batch of 11,000 parts ends in steps of about 1,000 requests at most',
  async (state) => {
    const lake = memoryLake();
    const { runtime, id, parts } = await withStagedParts(lake, 11_000);
    const began = runtime.now().toISOString();
    const work = { phase: 'settle', began, parts } as const;
    await changeBatch(runtime, id, (batch) => batch && { ...batch, state, finished: began, work });
    expect(Math.max(...(await requestsOf(lake, id)))).toBeLessThan(1050);
    const { isClosed, outputs } = await logOf(lake, id);
    expect([isClosed, outputs.length]).toEqual([true, state === 'failed' ? 0 : 11_000]);
  }
);

test('a batch that loses its last part takes back all 1,200 that it had committed', async () => {
  const lake = memoryLake();
  const { runtime, id, parts } = await withStagedParts(lake, 1201);
  const commit = lake.commitBlocks.bind(lake);
  lake.commitBlocks = (path, ...rest) =>
    path === parts.at(-1)?.path ? Promise.reject(new BlocksLost()) : commit(path, ...rest);
  const work = { phase: 'settle', began: runtime.now().toISOString(), parts } as const;
  await changeBatch(runtime, id, (batch) => batch && { ...batch, work });
  expect(Math.max(...(await requestsOf(lake, id)))).toBeLessThan(1050);
  expect(await logOf(lake, id)).toMatchObject({ error: { code: 'parts_lost' }, isClosed: true });
  expect((await lake.list('raw/')).items).toEqual([]);
});
