import { describe, expect, test } from 'vitest';
import { WORKER_DIFF_LIMITS } from '../../src/consumers/diff/document/limits.ts';
import { patchOf } from '../../src/consumers/diff/document/patch.ts';
import { unifiedOf } from '../../src/consumers/diff/document/unified.ts';
import { BUCKET, bucketCount } from '../../src/consumers/diff/rows/buckets.ts';
import { nextPage } from '../../src/consumers/diff/rows/pages.ts';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { createJson } from '../../src/lake/json-blob.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { expecting, KIB, MIB, stringOf, testEdges, times } from './edges.ts';

describe('a unified diff', () => {
  const side = (text: string) => ({ name: 'a', text: Buffer.from(text) });
  const unified = (from: string, to: string) =>
    unifiedOf(side(from), side(to), WORKER_DIFF_LIMITS).bytes;
  const BESIDE_STRING = unified('1\n', '""\n').length - 2;
  const lines = (count: number) => '0\n'.repeat(count);
  testEdges([
    [
      'bytes',
      16 * MIB,
      'diff_too_large',
      (n) => unified('1\n', `${stringOf(n - BESIDE_STRING)}\n`),
    ],
    ['lines', 1_400_000, 'diff_too_large', (n) => unified(lines(699_999), lines(n - 699_999))],
  ]);
});

describe('a patch', () => {
  function patch(from: string, to: string) {
    const { bytes, isCoarse } = patchOf(Buffer.from(from), Buffer.from(to), WORKER_DIFF_LIMITS);
    expecting(!isCoarse, 'coarse');
    return bytes;
  }
  const withString = (size: number) => patch('{"a":1}', `{"a":${stringOf(size)}}`);
  const BESIDE_STRING = withString(2).length - 2;
  const zeros = (count: number) => `[${'0,'.repeat(count - 1)}0]`;

  /** Each change repeats a long key. Only the member that goes is padded, so the patch stays the same. */
  function swollenBy(extra: number) {
    const members = (value: number) => times(500, (n) => `"${1000 + n}":${value}`).join();
    const from = (pad: number) => `{"a":${stringOf(pad)},${stringOf(1000)}:{${members(0)}}}`;
    const to = `{${stringOf(1000)}:{${members(1)}}}`;
    const sides = Math.ceil((patch(from(MIB), to).length - extra) / 32);
    return patch(from(2 + sides - from(2).length - to.length), to);
  }
  testEdges([
    ['bytes', 16 * MIB, 'coarse', (n) => withString(n - BESIDE_STRING)],
    ['items', 700_000, 'coarse', (n) => patch(zeros(349_999), zeros(n - 349_999))],
    [
      'steps of 32 bytes past 32 times its sides',
      (64 * KIB) / 32,
      'coarse',
      (n) => swollenBy(32 * n),
    ],
  ]);
});

describe('a diff of batches', () => {
  /** The first page from an empty batch to one of so many parts, each with these rows. */
  async function firstPage(parts: number, rows: number) {
    const lake = memoryLake();
    const bytes = Buffer.from(times(rows, (id) => `{"id":${id}}\n`).join(''));
    await lake.create('part', bytes, { contentType: '' });
    const part = { path: 'part', size: bytes.length, rows, digest: digestOf(bytes) };
    await createJson(lake, 'from', { format: 1, parts: [] });
    await createJson(lake, 'to', { format: 1, parts: Array(parts).fill(part) });
    const [from, to] = ['from', 'to'].map((id) => ({ id, stream: STREAM, manifest: id }));
    const page = await nextPage(runtimeOn(lake), { from, to, key: ['id'] });
    return JSON.parse(Buffer.from(page).toString());
  }
  const inMemory = (extent: object) =>
    expecting(bucketCount([{ size: 1, rows: 1, ...extent }], BUCKET) === 1, 'sorted');
  testEdges([
    ['parts', 512, 'diff_too_large', (n) => firstPage(n, 1)],
    ['rows', 1000, 'paged', async (n) => expecting(!(await firstPage(1, n)).cursor, 'paged')],
    ['bytes in memory', 12 * MIB, 'sorted', (size) => inMemory({ size })],
    ['rows in memory', 160_000, 'sorted', (rows) => inMemory({ rows })],
  ]);
});

test('an entity has 200,000 records, and no more', { timeout: 120_000 }, async () => {
  const runtime = runtimeOn(memoryLake(), { key: 'k' });
  const history = () => historyOf(runtime, STREAM, { key: '1', limit: 1 });
  await run(runtime, 'a.ndjson', '{"k":1}\n'.repeat(200_000));
  let page = await history();
  while (!page.complete) page = await history();
  expect(page.versions).toMatchObject([{ repeats: 199_999 }]);
  await run(runtime, 'b.ndjson', '{"k":1}\n');
  await expect(history()).rejects.toMatchObject({ code: 'diff_too_large' });
});
