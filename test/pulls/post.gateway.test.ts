import { buildSchema, graphql } from 'graphql';
import { expect, test } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { isGraphql } from '../../src/operations/config/settings/pull-body.ts';
import { blobsUnder, pullsOn, SECRET, startApi, status } from '../support/pulls.ts';

const schema = buildSchema(`
  type Order { id: Int!, updatedAt: String!, total: Int }
  type PageInfo { endCursor: String, hasNextPage: Boolean! }
  type Orders { nodes: [Order!]!, pageInfo: PageInfo! }
  type Query { orders(after: String, since: String): Orders! }
`);
const orderOf = (id: number) => ({ id, updatedAt: `2026-01-0${id}T00:00:00Z`, total: id });
const relay = (fields = 'id updatedAt total') => ({
  body: {
    query: `query ($after: String, $since: String) {
      orders(after: $after, since: $since) { nodes{${fields}} pageInfo { endCursor hasNextPage } } }`,
  },
  records: '/data/orders/nodes',
  paging: {
    type: 'cursor',
    param: '/variables/after',
    next: '/data/orders/pageInfo/endCursor',
    more: '/data/orders/pageInfo/hasNextPage',
  },
});

function startShop(all: { updatedAt: string }[]) {
  const orders = ({ after = 'c0', since = '' }) => {
    const [matching, from] = [
      all.filter((each) => each.updatedAt >= since),
      Number(after.slice(1)),
    ];
    const pageInfo = { endCursor: `c${from + 2}`, hasNextPage: from + 2 < matching.length };
    return { nodes: matching.slice(from, from + 2), pageInfo };
  };
  return startApi(({ body }) => {
    const { query: source, variables: variableValues } = JSON.parse(body);
    return graphql({ schema, source, variableValues, rootValue: { orders } });
  });
}

test('GraphQL is paged, and goes on from its cursor', async () => {
  const all = [1, 2, 3, 4, 5].map(orderOf);
  const { url, seen } = await startShop(all);
  const incremental = { param: '/variables/since', field: '/updatedAt' };
  const pulls = await pullsOn({ orders: { url, ...relay(), incremental } });
  await pulls.run('orders');
  all.push(orderOf(6));
  await pulls.run('orders');
  expect(await pulls.table()).toEqual(all);
  expect(seen.map(({ body }) => JSON.parse(body).variables)).toEqual([
    ...[undefined, { after: 'c2' }, { after: 'c4' }],
    { since: all[4].updatedAt },
  ]);
  expect(seen[1]).toMatchObject({
    url: { search: '' },
    headers: { 'content-type': 'application/json' },
  });
});

test('errors beside data fail the run, and only the kept page has their text', async () => {
  const total = () => Promise.reject(new Error(`No total for ann with ${SECRET}`));
  const { url } = await startShop([orderOf(1), orderOf(2), { ...orderOf(3), total }]);
  const auth = { type: 'bearer', secret: 'KEY' };
  const pulls = await pullsOn({ orders: { url, auth, ...relay() } });
  const run = await pulls.run('orders');
  expect(run).toMatchObject({ error: { code: 'pull_bad_response' }, batches: [] });
  expect(run.error.message).toMatch(
    /^The GraphQL answer has an error: at line 2, column \d+ of the query\. It is kept/
  );
  const kept = Object.values(await blobsUnder(pulls.lake, 'landing/')).join();
  expect(kept).toContain('No total for ann with ~~secret-');
});

test.each([{ emptyIfMissing: true }, { records: undefined, paging: undefined }])(
  'a wrong query is never an empty source or a download: %j',
  async (settings) => {
    const { url } = await startShop([]);
    const pulls = await pullsOn({ orders: { url, ...relay('nothing'), ...settings } });
    expect((await pulls.run('orders')).error.message).toContain('GraphQL answer has an error');
  }
);

test.each([
  [{ query: '# Orders\nquery All($f: Filter = {})\n{ orders { id } }' }, true],
  [{ operationName: 'All', extensions: { persistedQuery: { version: 1 } } }, true],
  [{ query: 'query planning' }, false],
  [{ query: '{"a":1}' }, false],
  [{ query: { match_all: {} } }, false],
])('whether the body %j is GraphQL: %s', (body, expected) => {
  expect(isGraphql({ body })).toBe(expected);
});

test('a GraphQL source that throttles is waited for', async () => {
  const { url, seen } = await startApi(() =>
    seen.length > 5
      ? { data: { all: [{ id: 1 }] }, errors: [] }
      : Response.json(
          { errors: [{ extensions: { code: 'THROTTLED' } }] },
          { headers: { 'retry-after': '60' } }
        )
  );
  const pulls = await pullsOn({
    orders: { url, body: { query: '{all{id}}' }, records: '/data/all' },
  });
  expect(await pulls.run('orders')).toMatchObject({ state: 'done', rows: { accepted: 1 } });
  expect(pulls.runtime.clock.ahead).toBeGreaterThan(250_000);
});

test("a search's cursor goes back exactly, and its errors are data", async () => {
  const sort = '[9007199254740993,"a"]';
  const { url, seen } = await startApi(
    ({ body }) =>
      new Response(`{"errors":[1],"hits":[${body.includes('after') ? '' : `{"sort":${sort}}`}]}`)
  );
  const paging = { type: 'cursor', param: '/after', last: '/sort' };
  const pulls = await pullsOn({
    orders: { url, body: { query: 'red hats' }, records: '/hits', paging },
  });
  expect((await pulls.run('orders')).state).toBe('done');
  expect(seen[1].body).toBe(`{"query":"red hats","after":${sort}}`);
});

test.each([
  [{ type: 'page', param: '/at/n' }, ({ body }) => (JSON.parse(body).at.n - 1) * 6],
  [{ type: 'offset', param: '/from' }, ({ body }) => JSON.parse(body).from],
  [{ type: 'offset' }, ({ url }) => Number(url.searchParams.get('offset'))],
])('a POST is paged by %j', async (paging, offsetOf) => {
  const all = Array.from({ length: 15 }, (_, id) => ({ id }));
  const { url } = await startApi((request) => all.slice(offsetOf(request), offsetOf(request) + 6));
  const pulls = await pullsOn({ orders: { url, body: { size: 6 }, paging } });
  expect(await pulls.rows(await pulls.run('orders'))).toEqual(all);
});

test.each([
  [{}, { start: 5 }, ['{"q":5}', '{"q":7}']],
  [{ q: 0 }, {}, ['{"q":0}', '{"q":7}']],
  [{}, {}, ['{}', '{"q":"7"}']],
  [{ q: 'n > {since} "x"' }, { start: 5 }, ['{"q":"n > 5 \\"x\\""}', '{"q":"n > 7 \\"x\\""}']],
])('the cursor fits the body %j, with %j', async (body, more, sent) => {
  const { url, seen } = await startApi(() => [{ n: 7 }]);
  const pulls = await pullsOn({
    orders: { url, body, incremental: { param: '/q', field: '/n', ...more } },
  });
  await pulls.run('orders');
  await pulls.run('orders');
  expect(seen.map((each) => each.body)).toEqual(sent);
});

test('parameters fill the variables, and never the query', async () => {
  const { url, seen } = await startApi(({ body }) =>
    body ? { data: [] } : [{ id: 7, name: 'a"}' }]
  );
  const body = { query: '{order{id}}', variables: { id: '{id:number}', name: 'is {name}' } };
  const parameters = { id: '/id', name: '/name' };
  const pulls = await pullsOn({
    orders: { url },
    lines: { url, stream: 'shop/lines', after: 'orders', parameters, body, records: '/data' },
  });
  await pulls.run('orders');
  await pulls.run('lines');
  expect(JSON.parse(seen[1].body)).toEqual({
    query: body.query,
    variables: { id: 7, name: 'is a"}' },
  });
});

test('a redirect keeps the body, but not after a 303 or for another origin', async () => {
  const other = await startApi(() => []);
  const { url, seen } = await startApi(({ url: { pathname, searchParams } }) =>
    pathname === '/end'
      ? []
      : status(Number(pathname.slice(1)), { location: searchParams.get('to') ?? '/end' })
  );
  const at = (path: string) => ({ url: url + path, body: { a: 1 } });
  const pulls = await pullsOn({ a: at('/302'), b: at('/303'), c: at(`/307?to=${other.url}`) });
  for (const name of ['a', 'b']) await pulls.run(name);
  expect(seen.map(({ body }) => body)).toEqual(['{"a":1}', '{"a":1}', '{"a":1}', '']);
  expect((await pulls.run('c')).error.code).toBe('pull_refused');
  expect(other.seen).toEqual([]);
});

test.each([
  [{ body: {}, method: 'GET' }, 'is a POST'],
  [{ body: { api_key: 'a' } }, 'holds no credential'],
  [{ body: { a: 1 }, paging: { type: 'page', param: '/a/b' } }, 'no place for /a/b'],
  [{ body: { a: [] }, paging: { type: 'page', param: '/a/0' } }, 'no place for /a/0'],
  [{ body: { a: '> {since}' }, incremental: { param: '/a' } }, 'Set start'],
  [
    { body: { query: '{ a(q: ">{since}") }' }, incremental: { param: '/query', start: 1 } },
    'never filled in',
  ],
  [{ body: { a: '> {since}' }, incremental: { param: '/b', start: 1 } }, 'only in the text'],
  [
    { body: { a: '{since}..{until}' }, incremental: { param: '/a', until: '/a', start: 1 } },
    'place of its own',
  ],
])('the settings %j are refused', (settings, words) => {
  const pulls = { a: { stream: 'a/b', url: 'https://example.com', ...settings } };
  expect(configSchema.safeParse({ pulls }).error?.issues[0].message).toContain(words);
});
