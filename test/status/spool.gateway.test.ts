import { expect, test } from 'vitest';
import { PREFIX } from '../../src/sources/webhooks/spool/entry.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';

test("the status and doctor show the spool's depth and age, and fail when it is stuck", async () => {
  const gateway = await startGateway({ miniflare: { r2Buckets: ['SPOOL'] } });
  const check = async () =>
    (await gateway.json('GET', '/status')).body.checks.find(
      ({ name }: { name: string }) => name === 'spool'
    );
  try {
    const bucket = await gateway.runtime.getR2Bucket('SPOOL');
    const spool = (name: string, ageMs: number) =>
      bucket.put(`${PREFIX}${name}/1`, '{}', {
        customMetadata: { received: new Date(Date.now() - ageMs).toISOString() },
      });
    expect(await check()).toMatchObject({ state: 'ok', depth: 0 });
    await spool('a', 0);
    expect(await check()).toMatchObject({ state: 'warning', depth: 1 });
    await spool('b', 3_600_000);
    expect((await check()).oldestAgeSeconds).toBeGreaterThanOrEqual(3600);
    const doctor = await lakegate(['doctor', '--url', gateway.url], {
      env: { LAKEGATE_KEY: ADMIN_KEY },
    });
    expect([doctor.code, doctor.stdout]).toEqual([
      1,
      expect.stringMatching(/failed +spool .*: 2\./),
    ]);
  } finally {
    await gateway.stop();
  }
});
