import { pullsOn, startApi, status } from '../support/pulls.ts';
import { MIB, testEdges, times } from './edges.ts';

/** A run against a source that gives these answers in turn, and then empty pages. */
async function pulling(answers: unknown[], settings = {}) {
  const { url } = await startApi(() => answers.shift() ?? []);
  const { error } = await (await pullsOn({ it: { url, records: '', ...settings } })).run('it');
  if (error) throw error;
}

const after = (count: number, code: number, headers = {}) =>
  pulling(times(count, () => status(code, headers)));

/** A dry run asks for the first set alone. */
async function parameters(size: number) {
  const besideValues = 2 * '[""]'.length + 'a'.length;
  const { url } = await startApi(() => [
    { id: 'a' },
    { id: 'é'.padEnd(size - besideValues - 1, 'x') },
  ]);
  const lines = {
    url: `${url}/{id}`,
    after: 'orders',
    schedule: '06:00',
    parameters: { id: '/id' },
  };
  const pulls = await pullsOn({ orders: { url, records: '' }, lines });
  await pulls.run('orders');
  const { error } = await pulls.run('lines', { dryRun: true });
  if (error) throw error;
}

const pages = (count: number) =>
  pulling(
    times(count - 1, (id) => [{ id }]),
    { paging: { type: 'page', recheck: false }, maxPages: 3 }
  );

testEdges([
  ['a page', 8 * MIB, 'pull_too_large', (n) => pulling([new Response('[{}]'.padEnd(n))])],
  ['parameters', 2 * MIB, 'pull_too_large', parameters],
  ['maxPages', 3, 'pull_paging_loop', pages],
  ['redirects', 5, 'pull_refused', (n) => after(n, 302, { location: '/' })],
  ['retries', 3, 'pull_source_failed', (n) => after(n, 500)],
  ['pauses in a row', 10, 'pull_throttled', (n) => after(n, 429, { 'retry-after': '60' })],
  ['seconds of a pause', 86_400, 'pull_refused', (n) => after(1, 429, { 'retry-after': `${n}` })],
]);
