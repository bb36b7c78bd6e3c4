import { afterAll, beforeAll, expect, test } from 'vitest';
import { newSecret } from '../../src/operations/access/secret.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { freshLake } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

let proxy: Awaited<ReturnType<typeof startProxy>>;
let gateway: Gateway;
beforeAll(async () => {
  proxy = await startProxy((await freshLake()).sasUrl);
  gateway = await startGateway({ sasUrl: proxy.sasUrl });
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

const self = (key: string, on = gateway) => on.json('GET', '/keys/self', undefined, bearer(key));

test('in workerd, unknown keys cost requests by the second and not by the key', async () => {
  const started = Date.now();
  const answers = await Promise.all(Array.from({ length: 200 }, () => self(newSecret(7))));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([401]));
  expect(proxy.requests.length).toBeLessThan(4 + (2 * (Date.now() - started)) / 1000);
});

test('a gateway that cannot read its keys answers 503, not 401', async () => {
  const { key } = await createKey(gateway, ['shop/*'], ['write']);
  const cold = await startGateway({ sasUrl: proxy.sasUrl });
  proxy.fault = () => ({ status: 503, code: 'ServerBusy' });
  const { status, headers, body } = await self(key, cold).finally(cold.stop);
  expect([status, body.code, headers.has('retry-after')]).toEqual([503, 'lake_unavailable', true]);
});
