import { expect, it, vi } from 'vitest';
import { jobsIn } from '../../src/apps/worker/jobs.ts';
import { Spool } from '../../src/sources/webhooks/spool/spool.ts';

const throttledOnce = () => vi.fn().mockRejectedValueOnce(new Error('429'));

it('starts a job after its Durable Object has refused once', async () => {
  const start = throttledOnce().mockResolvedValue({});
  await jobsIn({ JOB_RUNNER: { getByName: () => ({ start }) } }).startJob('batch', 'a');
  expect(start.mock.calls).toEqual(Array(2).fill([{ kind: 'batch', id: 'a' }, undefined]));
});

it('spools a webhook after R2 has refused once', async () => {
  const put = throttledOnce();
  const delivery = {
    source: 'a',
    type: 'b',
    id: '1',
    received: new Date(),
    body: Buffer.from('1'),
  };
  await new Spool({ config: { streams: {} } }, { put }).add(delivery);
  expect(put).toHaveBeenCalledTimes(2);
});
