import { expect, inject, it } from 'vitest';
import { startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const FLAG = 'global_fetch_strictly_public';

async function checksOf(options) {
  const gateway = await startGateway(options);
  const { body } = await gateway.json('GET', '/status').finally(gateway.stop);
  return Object.fromEntries(body.checks.map((check) => [check.name, check]));
}

it('warns a gateway that has a sink and lacks the flag to reach its own zone', async () => {
  const config = { sinks: { hook: { type: 'webhook', url: 'HOOK_URL', secrets: ['HOOK'] } } };
  expect((await checksOf({ config }))[FLAG]).toBeUndefined();
  const miniflare = { compatibilityFlags: ['nodejs_compat'] };
  expect((await checksOf({ config, miniflare }))[FLAG]).toMatchObject({ state: 'warning' });
});

it('finds upload URLs that last longer than the expiration policy allows', async ({
  onTestFinished,
}) => {
  const proxy = await startProxy((await freshLake()).sasUrl);
  onTestFinished(proxy.stop);
  proxy.fault = ({ query }) =>
    query.get('sr') === 'b' && Date.parse(query.get('se')) - Date.parse(query.get('st')) > 3600_000
      ? { status: 403, code: 'AuthenticationFailed' }
      : undefined;
  const options = { sasUrl: proxy.sasUrl, env: { LAKE_ACCOUNT_KEY: inject('azurite').accountKey } };
  expect((await checksOf(options)).uploads.fix).toContain('uploads.urlSeconds, now 3600');
  const config = { streams: { '*': { uploads: { urlSeconds: 2700 } } } };
  expect((await checksOf({ ...options, config })).uploads.state).toBe('ok');
});
