import { expect, it, vi } from 'vitest';
import { jobsIn } from '../../src/apps/worker/jobs.ts';
import { Spool } from '../../src/sources/webhooks/spool/spool.ts';

const throttledOnce = () => vi.fn().mockRejectedValueOnce(new Error('429'));

it('starts a job after its Durable Object has refused once', async () => {
  const start = throttledOnce().mockResolvedValue({});
  await jobsIn({ JOB_RUNNER: { getByName: () => ({ start }) } }).startJob('batch', 'a');
  expect(start.mock.calls).toEqual(Array(2).fill([{ kind: 'batch', id: 'a' }, undefined]));
});

it('does not add to the load of a Durable Object that is overloaded', async () => {
  const start = vi.fn().mockRejectedValue(Object.assign(new Error('busy'), { overloaded: true }));
  const jobs = jobsIn({ JOB_RUNNER: { getByName: () => ({ start }) } });
  await expect(jobs.startJob('batch', 'a')).rejects.toThrow('cannot be reached');
  expect(start).toHaveBeenCalledTimes(1);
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
  await new Spool({ config: { streams: {}, sources: {} } }, { put }).add(delivery);
  expect(put).toHaveBeenCalledTimes(2);
});
