import { expect, it, vi } from 'vitest';
import { startJob } from '../../src/apps/worker/jobs.ts';
import { Spool } from '../../src/sources/webhooks/spool/spool.ts';

const throttledOnce = () => vi.fn().mockRejectedValueOnce(new Error('429'));

it('starts a job under the same name after Workflows has refused once', async () => {
  const createBatch = throttledOnce();
  await startJob({ JOBS: { createBatch } }, 'compaction', `${'s'.repeat(64)}/${'t'.repeat(128)}`);
  const [first, second] = createBatch.mock.calls;
  expect(second).toEqual(first);
  expect(first[0][0].id).toMatch(/^\w[\w-]{0,99}$/);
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
