import { expect, test } from 'vitest';
import { pullsOn, startApi, status } from '../support/pulls.ts';

const listOf = (length: number) => Array.from({ length }, (_, id) => ({ id, at: id }));
const numberIn = (url: URL, name: string, usual = 0) => Number(url.searchParams.get(name) ?? usual);
const incremental = { param: 'since', field: '/at' };

async function runOn(answer: (url: URL, request: number) => unknown, settings: object) {
  const api = await startApi(({ url }) => answer(url, api.seen.length));
  const pulls = await pullsOn({ orders: { url: api.url, ...settings } });
  const run = await pulls.run('orders');
  return { ...run, landed: await pulls.rows(run) };
}

test.each([400, 422])('a source that answers %i to an offset inside a page', async (code) => {
  const run = await runOn(
    (url) => {
      const offset = numberIn(url, 'offset');
      return offset % 20 === 0 ? listOf(60).slice(offset, offset + 20) : status(code);
    },
    { paging: 'offset' }
  );
  expect(run).toMatchObject({ state: 'done', landed: listOf(60) });
});

test.each([
  ['order_id', (id: number, link: string) => ({ account_id: 1, link, order_id: id })],
  ['key', (id: number, link: string) => ({ key: `A-${id}`, link })],
  ['a nested id', (id: number, link: string) => ({ link, node: { orderId: id } })],
])('records that are known by %s, and whose links are signed anew', async (_, recordOf) => {
  const run = await runOn(
    (url, request) =>
      listOf(50)
        .slice((numberIn(url, 'page') - 1) * 20)
        .slice(0, 20)
        .map(({ id }) => recordOf(id, `/${id}?signature=${request}`)),
    { paging: 'page' }
  );
  expect(run).toMatchObject({ state: 'done', rows: { accepted: 50 } });
});

test('a run that begins again counts its pages afresh', async () => {
  const list = listOf(100);
  const run = await runOn(
    (url, request) => {
      if (request === 6) list.shift();
      return list.slice((numberIn(url, 'page') - 1) * 20).slice(0, 20);
    },
    { paging: 'page', maxPages: 6 }
  );
  expect(run).toMatchObject({ state: 'done', landed: list });
});

test('a shift late in a long run does not cost its requests again', async () => {
  const list = listOf(600);
  const run = await runOn(
    (url, request) => {
      if (request === 30) list.shift();
      return list.slice(numberIn(url, 'offset')).slice(0, 20);
    },
    { paging: 'offset' }
  );
  expect(run.landed).toEqual(listOf(600));
  expect(run.counts.requests).toBeLessThan(45);
});

test('a full pull by numbered links takes each record once while the list shifts', async () => {
  const list = listOf(50);
  const run = await runOn(
    (url, request) => {
      if (request === 2) list.shift();
      const offset = numberIn(url, 'offset');
      const next = offset + 20 < list.length ? `?offset=${offset + 20}` : null;
      return { next, results: list.slice(offset, offset + 20) };
    },
    { records: '/results', paging: { type: 'link', next: '/next' } }
  );
  expect(run.landed).toEqual(list);
});

test('a link that starts at a time is followed once', async () => {
  const run = await runOn(
    (url) =>
      url.search ? { items: [{ at: 2 }] } : { items: [{ at: 1 }], next: '?start=1770000000' },
    { records: '/items', paging: { type: 'link', next: '/next' }, incremental }
  );
  expect(run.counts).toMatchObject({ requests: 2, records: 2 });
});

test.each([
  [30, { state: 'done', landed: listOf(30) }],
  [50, { error: { code: 'pull_paging_loop' }, landed: [] }],
])('of %i records, the second page names itself as the next', async (length, outcome) => {
  const run = await runOn(
    (url) => ({
      items: listOf(length)
        .slice(url.search ? 20 : 0)
        .slice(0, 20),
      next: 'b',
    }),
    { records: '/items', paging: { type: 'cursor', next: '/next' }, incremental }
  );
  expect(run).toMatchObject(outcome);
});

test.each([{ defaultReminders: [{ minutes: 10 }] }, { columnHeaders: [{ name: 'day' }] }])(
  'with emptyIfMissing, a page that has only %j is empty',
  async (page) => {
    const run = await runOn(() => page, { records: '/items', emptyIfMissing: true });
    expect(run).toMatchObject({ state: 'done', batches: [] });
  }
);
