import { expect, test } from 'vitest';
import { advance } from '../../src/sources/pulls/job.ts';
import { pausePull, resumePull } from '../../src/sources/pulls/pause.ts';
import { pullsOn, startApi } from '../support/pulls.ts';

test('a run stops where it is, and goes on from there', async () => {
  const { url, seen } = await startApi(async ({ url }) => {
    const id = Number(url.searchParams.get('cursor'));
    if (id === 3) await pausePull(pulls.runtime, 'orders', 'ann');
    return { items: [{ id }], next: id < 19 ? id + 1 : null };
  });
  const paging = { type: 'cursor', next: '/next' };
  const pulls = await pullsOn({ orders: { url, records: '/items', paging } });
  const run = await pulls.start('orders');
  for (let steps = 0; steps < 3; steps++) await pulls.step(run);
  expect(seen).toHaveLength(8);
  await expect(pulls.start('orders')).rejects.toMatchObject({ code: 'pull_paused' });
  await resumePull(pulls.runtime, 'orders');
  expect(await pulls.complete(run)).toMatchObject({ state: 'done', rows: { accepted: 20 } });
  expect(seen).toHaveLength(20);
});

test.each([{ schedule: '0 * * * *' }, { after: 'first' }])(
  'with %j, no run begins in a pause but a dry one, and one follows it',
  async (when) => {
    const { url } = await startApi(() => [{ id: 1 }]);
    const pulls = await pullsOn({ first: { url, stream: 'shop/first' }, orders: { url, ...when } });
    const wake = async () => {
      await advance(pulls.runtime, 'orders', () => {});
      return pulls.active('orders');
    };
    await pausePull(pulls.runtime, 'orders', 'ann');
    await wake();
    await pulls.run('first');
    pulls.runtime.clock.ahead += 5 * 3600_000;
    expect(await wake()).toBeUndefined();
    expect((await pulls.run('orders', { dryRun: true })).state).toBe('done');
    await resumePull(pulls.runtime, 'orders');
    expect((await pulls.complete(await wake())).rows.accepted).toBe(1);
    expect(await wake()).toBeUndefined();
  }
);
