import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { logOf } from '../support/batches.ts';
import { blobsUnder, pullsOn, SECRET, startApi } from '../support/pulls.ts';

const bytesOf = (text: string) => Buffer.from(text, 'latin1');
const ids = (rows: { id: number }[]) => rows.map(({ id }) => id);

const FLAWED = [
  '{"id": 0, "id": 0}',
  '{"id": 0, "s": "\\ud83d"}',
  `{"id": 0, "s": "caf\xe9", "echo": "${SECRET}"}`,
  '{"id": NaN}',
  '{"id": 1 2}',
  '{"id": 0, "s": "a\tb \\"]}\\\\"}',
];
const MIXED = FLAWED.flatMap((flawed, index) => [flawed, `{"id": ${index + 1}}`]);

test.each([
  ['JSON', bytesOf(`{ "items" : [\r\n\t${MIXED.join(' ,\r\n')} ] }`), '/items'],
  ['gzip', gzipSync(bytesOf(`\xef\xbb\xbf[${MIXED}]`)), ''],
  ['NDJSON', bytesOf(MIXED.join('\r\n')), ''],
])('flawed records in a page of %s are rejected rows', async (_, body, records) => {
  const { url, seen } = await startApi(({ url }) =>
    url.search.includes('page=1') ? new Response(body) : Response.json(records ? { items: [] } : [])
  );
  const auth = { type: 'bearer', secret: 'KEY' };
  const incremental = { param: 'since', field: '/id' };
  const pulls = await pullsOn({ orders: { url, auth, records, paging: 'page', incremental } });
  const run = await pulls.run('orders');
  expect(run).toMatchObject({ state: 'done', rows: { accepted: 6, rejected: 6 } });
  expect(ids(await pulls.rows(run))).toEqual([1, 2, 3, 4, 5, 6]);
  expect(Object.values(await blobsUnder(pulls.lake, '')).join()).not.toContain(SECRET);
  await pulls.run('orders', { dryRun: true });
  expect(seen.at(-1)?.url.searchParams.get('since')).toBe('6');
});

test('declared NDJSON may begin with a broken line', async () => {
  const headers = { 'content-type': 'application/x-ndjson' };
  const { url } = await startApi(() => new Response('{"id":NaN}\n{"id":1}\n', { headers }));
  const run = await (await pullsOn({ orders: { url, records: '' } })).run('orders');
  expect(run).toMatchObject({ state: 'done', rows: { accepted: 1, rejected: 1 } });
});

test('a page with a flawed record still leads to the next', async () => {
  const pages = ['{"items":[{"a":1,"a":2},{"id":1}],"next":"1"}', '{"items":[{"id":2}]}'];
  const { url } = await startApi(
    ({ url }) => new Response(pages[Number(url.searchParams.get('cursor'))])
  );
  const paging = { type: 'cursor', next: '/next' };
  const pulls = await pullsOn({ orders: { url, records: '/items', paging } });
  expect(ids(await pulls.rows(await pulls.run('orders')))).toEqual([1, 2]);
});

test.each([
  '{"items":[{"a":1,"a":2},{"id":',
  '{"items":[{"a":1,"a":2}],"next":1,"next":2}',
  '{"items":[{"a":1,"a":2}{"id":1}]}',
  '{"id":1}\n{"id":2}\n{"id":',
  '{"id":1}\n{"a":1,"a":2}\nInternal error',
])('the page %j is broken as a whole', async (body) => {
  const { url } = await startApi(() => new Response(body));
  const run = await (await pullsOn({ orders: { url, records: '/items' } })).run('orders');
  expect(run).toMatchObject({ error: { code: 'pull_bad_response' }, batches: [] });
});

test.each([
  ['pages add their rows', { records: '' }, undefined, false],
  ['downloads add their rows when told to', {}, false, false],
  ['snapshots replace each other', {}, true, true],
  ['stretches of time are no snapshots', { incremental: { param: 'since' } }, true, false],
])('in successive runs, %s', async (_, settings, supersede, isReplaced) => {
  const { url, seen } = await startApi(() => [{ id: 1, version: seen.length }]);
  const streams = { 'shop/orders': { supersede } };
  const pulls = await pullsOn({ orders: { url, ...settings } }, { streams });
  const [first, second] = [await pulls.run('orders'), await pulls.run('orders')];
  const { supersededBy } = await logOf(pulls.lake, first.batches[0] as string);
  expect(second.rows.accepted).toBe(1);
  expect(supersededBy).toBe(isReplaced ? second.batches[0] : undefined);
});

test.each([undefined, 'id'])(
  'a changed export is held, and blocks no later run; key: %s',
  async (key) => {
    const rows = Array.from({ length: 40 }, (_, id) => `${id},new`);
    const { url, seen } = await startApi(
      () => new Response(['id,status', ...rows, `99,version ${seen.length}`].join('\n'))
    );
    const pulls = await pullsOn(
      {
        orders: { url: `${url}/export.csv` },
        lines: { stream: 'shop/lines', url, after: 'orders' },
      },
      { streams: { 'shop/orders': { key } } }
    );
    await pulls.run('orders');
    await pulls.complete(await pulls.active('lines'));
    for (const _ of [2, 3]) {
      const run = await pulls.run('orders');
      expect(run).toMatchObject({ state: 'done', held: run.batches, rows: { accepted: 0 } });
      expect(run.batches).toHaveLength(1);
    }
    expect([(await pulls.table()).length, await pulls.active('lines')]).toEqual([41, undefined]);
  }
);
