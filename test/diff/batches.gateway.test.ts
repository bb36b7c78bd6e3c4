import { beforeAll, expect, test } from 'vitest';
import { nextPage } from '../../src/consumers/diff/rows/pages.ts';
import { LIFETIME_MS, advance as removeExpired } from '../../src/consumers/diff/rows/spill.ts';
import { forgetInDiffs } from '../../src/consumers/retention/erasure/copies.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { freshLake, pathsIn } from '../support/lake.ts';

const BUCKET = { size: 2 ** 20, rows: 5000 };
let runtime: ReturnType<typeof runtimeOn>;
let query: Parameters<typeof nextPage>[1];

beforeAll(async () => {
  runtime = runtimeOn((await freshLake()).lake);
  const file = (first: number, qty: (id: number) => number) =>
    Array.from({ length: 6000 }, (_, n) => `{"id":${first + n},"qty":${qty(first + n)}}`).join(
      '\n'
    );
  const from = await run(
    runtime,
    'a.ndjson',
    file(0, () => 0)
  );
  const to = await run(
    runtime,
    'b.ndjson',
    file(1000, (id) => id % 2)
  );
  query = { from, to, key: ['id'] };
});

const pageAt = async (cursor?: string, changes = {}) =>
  JSON.parse(String(await nextPage(runtime, { ...query, cursor, ...changes }, BUCKET)));
const spilled = () => pathsIn(runtime.lake, 'system/diffs/');

test('the pages give each change once, and a page asked for again is the same', async () => {
  const rows = [];
  let page = await pageAt();
  while (page.cursor) {
    const { cursor } = page;
    page = await pageAt(cursor);
    expect(await pageAt(cursor)).toEqual(page);
    expect(page.rows.length).toBeLessThanOrEqual(1000);
    rows.push(...page.rows);
  }
  expect(page.counts).toEqual({ added: 1000, removed: 1000, changed: 2500, unchanged: 2500 });
  expect([rows.length, new Set(rows.map(({ key }) => key)).size]).toEqual([4500, 4500]);
  expect(rows).toContainEqual({ op: 'removed', key: '0', row: { id: 0, qty: 0 } });
});

test("a cursor opens no other comparison's rows", async () => {
  const { cursor } = await pageAt();
  for (const asked of [() => pageAt(cursor, { from: query.to }), () => pageAt('nonsense')]) {
    await expect(asked()).rejects.toMatchObject({ code: 'invalid_request' });
  }
});

test('working files go with erasure, and when they expire', async () => {
  const { cursor } = await pageAt();
  await forgetInDiffs(runtime, STREAM);
  expect(await spilled()).toEqual([]);
  await expect(pageAt(cursor)).rejects.toMatchObject({ code: 'diff_expired' });

  await pageAt();
  const { waitMs } = await removeExpired(runtime);
  expect(waitMs).toBeGreaterThan(LIFETIME_MS - 60_000);
  expect(await spilled()).toHaveLength(2);
  const later = { ...runtime, now: () => new Date(Date.now() + waitMs) };
  expect(await removeExpired(later)).toEqual({ done: true });
  expect(await spilled()).toEqual([]);
});
