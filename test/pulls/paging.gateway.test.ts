import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { blobsUnder, publishedBy, pullsOn, startApi, status } from '../support/pulls.ts';

const ALL = Array.from({ length: 23 }, (_, id) => ({ id }));
const from = (start: number) => ALL.slice(start, start + 2);
const at = (url: URL, name: string) => Number(url.searchParams.get(name) ?? 0);
const ODD = ' &x=1#/+é';

test.each<[object | string, (url: URL) => unknown]>([
  [
    'link',
    (url) => {
      const next = at(url, 'n') + 2;
      const link = `<?n=0>; rel="first"${next < 23 ? `, <?n=${next}&a=b,c>; rel="next"` : ''}`;
      return Response.json({ items: from(next - 2) }, { headers: { link } });
    },
  ],
  [
    { type: 'link', next: '/next' },
    (url) => ({
      items: from(at(url, 'n')),
      next: at(url, 'n') < 22 ? `?n=${at(url, 'n') + 2}` : null,
    }),
  ],
  [
    { type: 'cursor', next: '/next' },
    (url) => {
      const start = Number(url.searchParams.get('cursor')?.replace(ODD, '') ?? 0);
      return { items: from(start), next: start < 22 ? start + 2 + ODD : '' };
    },
  ],
  [
    { type: 'cursor', param: 'after', last: '/id', more: '/more' },
    (url) => {
      const start = url.searchParams.has('after') ? at(url, 'after') + 1 : 0;
      return { items: from(start), more: start < 22 };
    },
  ],
  ['offset', (url) => ({ items: from(at(url, 'offset')) })],
  ['page', (url) => ({ items: from(at(url, 'page') * 2 - 2) })],
])('pages by %j into one batch', async (paging, answer) => {
  const { url } = await startApi((request) => answer(request.url));
  const pulls = await pullsOn({ orders: { url, records: '/items', paging } });
  const run = await pulls.run('orders');
  expect(run).toMatchObject({ state: 'done', counts: { records: 23 }, rows: { accepted: 23 } });
  expect(run.batches).toHaveLength(1);
  expect(await pulls.rows(run)).toEqual(ALL);
  expect(await blobsUnder(pulls.lake, 'system/pulls/orders/pieces/')).toEqual({});
});

test('keeps the page as it came, and its values exactly', async () => {
  const body = gzipSync('{"items": [ {"s":"a\\n  b", "n":9007199254740993,"o":{"a":[1]}} ]}');
  const { url } = await startApi(
    () => new Response(body, { headers: { 'content-type': 'text/html' } })
  );
  const pulls = await pullsOn({ orders: { url, records: '/items' } });
  const published = await publishedBy(pulls.lake, await pulls.run('orders'));
  expect(published.replaceAll(': ', ':')).toMatch(/"n":9007199254740993,.*"s":"a\\n {2}b"/);
  expect(Object.values(await blobsUnder(pulls.lake, 'landing/shop/orders/pages/'))).toEqual([body]);
});

test.each([
  ['gzip', gzipSync('id\n1\n2\n'.replace(/\n/g, ',x\n'))],
  ['zip', zipSync({ 'a.csv': Buffer.from('id,x\n1,x\n2,x\n') })],
])('a download in %s that claims to be JSON is a file', async (_, body) => {
  const headers = { 'content-type': 'application/json' };
  const { url } = await startApi(() => new Response(body, { headers }));
  const pulls = await pullsOn({ orders: { url } });
  expect((await pulls.rows(await pulls.run('orders'))).map(({ id }) => id)).toEqual(['1', '2']);
});

test('an empty page ends nothing while it names a next one', async () => {
  const pages = [
    { items: [], next: 1 },
    { items: [{ id: 1 }], next: 2 },
    { items: [], next: 2 },
  ];
  const { url } = await startApi((request) => pages[at(request.url, 'cursor')]);
  const paging = { type: 'cursor', next: '/next' };
  const pulls = await pullsOn({ orders: { url, records: '/items', paging } });
  expect(await pulls.run('orders')).toMatchObject({ state: 'done', rows: { accepted: 1 } });
});

test.each([[[]], [status(204)]])('a source with nothing makes no batch', async (answer) => {
  const { url } = await startApi(() => answer);
  const pulls = await pullsOn({ orders: { url, paging: 'link' } });
  expect(await pulls.run('orders')).toMatchObject({ state: 'done', batches: [] });
});

test.each([
  [{ type: 'cursor', next: '/next' }, 3],
  ['offset', 3],
])('pages by %j that go round in a circle fail the run', async (paging, requests) => {
  const { url } = await startApi((request) => ({
    items: [{ id: 1 }],
    next: (at(request.url, 'cursor') % 2) + 1,
  }));
  const pulls = await pullsOn({ orders: { url, records: '/items', paging } });
  const failed = { error: { code: 'pull_paging_loop' }, counts: { requests }, batches: [] };
  expect(await pulls.run('orders')).toMatchObject(failed);
});

test.each([
  ['\n<!DOCTYPE html><title>Sign in</title>', {}, 'HTML'],
  ['<html>Oops', { records: '/items' }, 'HTML'],
  ['{"error":"try later"}', { records: '/items' }, 'nothing at "/items"'],
  ['{"items":[{"id":1}', { records: '/items' }, 'line 1'],
  ['{"items":[]}', { paging: 'link' }, 'not a list'],
])('a 200 with %j is retried three times and fails', async (body, settings, words) => {
  const { url, seen } = await startApi(() => new Response(body));
  const run = await (await pullsOn({ orders: { url, ...settings } })).run('orders');
  expect(run.error).toEqual({ code: 'pull_bad_response', message: expect.stringContaining(words) });
  expect([seen.length, run.batches]).toEqual([4, []]);
});

test('a page that is too large or too slow is given up', async () => {
  const { url } = await startApi((request) =>
    request.url.pathname === '/slow' ? new Promise(() => {}) : [' '.repeat(9 * 2 ** 20)]
  );
  const pulls = await pullsOn({
    large: { url, records: '' },
    slow: { url: `${url}/slow`, timeoutSeconds: 0.05 },
  });
  expect((await pulls.run('large')).error?.code).toBe('pull_too_large');
  expect((await pulls.run('slow')).error?.message).toContain('took too long');
});
