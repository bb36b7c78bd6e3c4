import { expect, test } from 'vitest';
import { pullsOn, startApi } from '../support/pulls.ts';

const items = [{ id: 1, updated_at: 5, next: 'data' }];
const cursor = (next: string, more?: string) => ({ paging: { type: 'cursor', next, more } });
const link = (next?: string) => ({ paging: { type: 'link', next } });
const linked = () => Response.json({ items }, { headers: { link: '</2>; rel="next"' } });

async function runOn(page: object, settings: object) {
  const { url } = await startApi(() => (typeof page === 'function' ? page() : { items, ...page }));
  return (await pullsOn({ orders: { url, records: '/items', ...settings } })).run('orders');
}

test.each([
  [{ next_cursor: 'a' }, cursor('/nxt'), '"/next_cursor"'],
  [{ cursor: 'a' }, cursor('/next'), '"/cursor"'],
  [{ next_max_id: 7 }, cursor('/max_id'), '"/next_max_id"'],
  [{ meta: { nextPageToken: 'a' } }, cursor('/nextPageToken'), '"/meta/nextPageToken"'],
  [{ paging: { after: 'a' } }, cursor('/pagng/after'), '"/paging/after"'],
  [{ _links: { next: { href: '/2' } } }, link('/_links/next'), '"/_links/next/href"'],
  [{ links: [{ rel: 'next', href: '/2' }] }, link(), '"/links/0"'],
  [{ '@odata.nextLink': '/2' }, link(), 'no Link header'],
  [linked, link('/next'), 'the Link header'],
  [linked, {}, 'no paging'],
  [linked, { records: undefined }, 'no paging'],
  [{ next: '/2' }, {}, 'paging: none'],
  [{ next: '/2' }, { records: '' }, '"/next"'],
  [{ has_more: true }, {}, '"/has_more"'],
  [{ total_count: 250 }, {}, '"/total_count"'],
  [{ total: 250, limit: 1 }, {}, '"/total"'],
  [{ has_more: true, next: 'a' }, cursor('/next', '/more'), '"/has_more"'],
  [{}, { records: '/itmes' }, '"/items"'],
  [{}, { records: '/itmes', emptyIfMissing: true }, '"/items"'],
  [{}, { incremental: { param: 'since', field: '/updatedAt' } }, '"/updated_at"'],
])('a page with %j and the settings %j is an error', async (page, settings, words) => {
  const error = { code: 'pull_misconfigured', message: expect.stringContaining(words) };
  expect(await runOn(page, settings)).toMatchObject({
    error,
    counts: { requests: 1 },
    batches: [],
  });
});

test.each([
  [{ next: null, next_cursor: 'a' }, link('/next')],
  [{ paging: { cursors: { after: 'a' } } }, link('/paging/next')],
  [{ nextSyncToken: 'a' }, cursor('/nextPageToken')],
  [{ has_more: false, next_cursor: 'a' }, {}],
  [{ next_billing_date: '2026-03-01', nextSyncToken: 'a', total: 99.5, total_count: 1 }, {}],
  [{ next: '/2' }, { paging: 'none' }],
  [linked, { paging: 'none' }],
])('a page with %j and the settings %j is the only one', async (page, settings) => {
  expect(await runOn(page, settings)).toMatchObject({ state: 'done', rows: { accepted: 1 } });
});

test.each([
  [cursor('/next'), 'pull_paging_loop', 'called "cursor"'],
  [{ paging: { type: 'cursor', last: '/id' } }, 'pull_paging_loop', 'called "cursor"'],
  [{ paging: { type: 'cursor', last: '/di' } }, 'pull_bad_response', 'nothing at "/di"'],
])('%j fails on a source that does not know it', async (settings, code, words) => {
  const error = { code, message: expect.stringContaining(words) };
  expect(await runOn({ next: 'a' }, settings)).toMatchObject({ error, batches: [] });
});
