import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Range } from '../../src/sources/pulls/api/incremental.ts';
import { Pager } from '../../src/sources/pulls/api/pager.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { pullsOn, startApi, status } from '../support/pulls.ts';

const listOf = (length: number) => Array.from({ length }, (_, id) => ({ id, at: id }));
const idsOf = (rows: { id: number }[]) => rows.map(({ id }) => id).sort((a, b) => a - b);
const incremental = { param: 'since', field: '/at' };

function pageOf(list: object[], url: URL, size = 20) {
  const page = Number(url.searchParams.get('page') ?? 1);
  const start = Number(url.searchParams.get('offset') ?? (page - 1) * size);
  const link = start + size < list.length ? `<?page=${page + 1}>; rel="next"` : '';
  return Response.json(list.slice(start, start + size), { headers: { link } });
}

test.each(['offset', 'page', 'link'])(
  'by %s, an edit of row 1 after page 1 makes no row vanish',
  async (paging) => {
    const list = listOf(50);
    const api = await startApi(({ url }) => {
      if (api.seen.length === 2) list.push({ ...list.shift(), at: 100 });
      return pageOf(list, url);
    });
    const pulls = await pullsOn({ orders: { url: api.url, paging, incremental } });
    expect(await pulls.rows(await pulls.run('orders'))).toEqual(list);
  }
);

test('a quiet source is asked once for each page by offset, and twice by number', async () => {
  const api = await startApi(({ url }) => pageOf(listOf(100), url));
  const pulls = await pullsOn({
    offset: { url: api.url, paging: 'offset' },
    page: { url: api.url, paging: 'page' },
    link: { url: api.url, paging: 'link' },
  });
  const runs = [await pulls.run('offset'), await pulls.run('page'), await pulls.run('link')];
  expect(runs.map(({ counts }) => [counts.requests, counts.records])).toEqual([
    [7, 100],
    [11, 100],
    [9, 100],
  ]);
});

test('a source that rounds offsets, has volatile values and throttles every second request', async () => {
  const api = await startApi(({ url }) => {
    if (api.seen.length % 2 === 0) return status(429, { 'retry-after': 1 });
    const start = Math.floor(Number(url.searchParams.get('offset')) / 20) * 20;
    return listOf(60)
      .slice(start, start + 20)
      .map(({ id }) => ({ id, at: api.seen.length }));
  });
  const pulls = await pullsOn({ orders: { url: api.url, paging: 'offset' } });
  expect(idsOf(await pulls.rows(await pulls.run('orders')))).toEqual(idsOf(listOf(60)));
});

test('a list that never holds still fails the run, and names the setting', async () => {
  const api = await startApi(() => [{ n: api.seen.length }]);
  const run = await (await pullsOn({ orders: { url: api.url, paging: 'page' } })).run('orders');
  const error = { code: 'pull_source_shifted', message: expect.stringContaining('recheck') };
  expect(run).toMatchObject({ error, batches: [] });
});

test('whatever joins or leaves the list, each record that stays is taken once', () => {
  const changes = fc
    .constantFrom([25, 25], [12, 0], [0, 25], [1, 0], [0, 1])
    .chain(([removed, added]) => {
      const change = fc.record({ at: fc.nat(200), removed: fc.nat(removed), added: fc.nat(added) });
      return fc.array(fc.option(change, { freq: 2 }), { maxLength: 30, size: 'max' });
    });
  const sizes = fc.constantFrom(3, 10, 20);
  let finished = 0;
  const property = fc.property(
    fc.constantFrom('offset', 'page'),
    sizes,
    changes,
    (type, size, plan) => {
      const shifts = plan.flatMap((each) => each ?? []);
      const isOneWay =
        shifts.every(({ added }) => !added) || shifts.every(({ removed }) => !removed);
      const list = listOf(150).map(({ id }) => id);
      const start = type === 'page' ? 1 : 0;
      const pager = new Pager({ pull: { paging: { type, start, param: type } }, run: {} });
      const taken: number[] = [];
      for (let request = 0, id = 1000; !pager.isDone; request++) {
        const { at } = pager;
        const position = Number(at ?? start);
        const page = list.slice(type === 'page' ? (position - 1) * size : position).slice(0, size);
        const next =
          page.length > 0 ? String(position + (type === 'page' ? 1 : page.length)) : undefined;
        const records = page.map((each) => Buffer.from(`{"id":${each}}`));
        try {
          for (const record of pager.accept({ at, next, records }))
            taken.push(JSON.parse(String(record)).id);
        } catch (error) {
          return void expect(error.code).toBe('pull_source_shifted');
        }
        // A shift that is undone between a page and the check of it cannot be seen.
        const due = pager.holdsPage && !isOneWay ? undefined : plan[request];
        if (due)
          list.splice(
            due.at % list.length,
            due.removed,
            ...Array.from({ length: due.added }, () => id++)
          );
      }
      finished++;
      expect(new Set(taken).size).toBe(taken.length);
      expect(list.filter((id) => id < 1000 && !taken.includes(id))).toEqual([]);
    }
  );
  fc.assert(property, fuzzing(300));
  expect(finished).toBeGreaterThan(150);
});

test('in a list that is not sorted by the field, the cursor passes no edit of an earlier page', async () => {
  const list = listOf(50);
  const api = await startApi(({ url }) => {
    if (api.seen.length === 2) [list[0].at, list[30].at] = [100, 101];
    return pageOf(
      list.filter(({ at }) => at >= Number(url.searchParams.get('since'))),
      url
    );
  });
  const pulls = await pullsOn({ orders: { url: api.url, paging: 'offset', incremental } });
  await pulls.run('orders');
  expect(await pulls.rows(await pulls.run('orders'))).toEqual([{ id: 0, at: 100 }]);
  expect((await pulls.run('orders')).counts).toMatchObject({ records: 0, skipped: 1 });
});

test('the cursor does not move to a time during the run', () => {
  const range = new Range(incremental, {}, undefined, undefined);
  const headers = new Headers({ date: 'Sun, 01 Mar 2026 12:00:00 GMT' });
  for (const time of ['10:00', '11:00', '12:01'])
    range.take([Buffer.from(`{"at":"2026-03-01T${time}:00Z"}`)], headers);
  expect(range.reached).toMatchObject({
    value: '2026-03-01T11:00:00Z',
    greatest: '2026-03-01T12:01:00Z',
  });
});
