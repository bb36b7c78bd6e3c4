import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { eventually } from '../uploads/support.ts';

// Miniflare starts a new isolate for a new secret. Cloudflare need not, so this does as it may:
// each entry point gets a fresh `env`, with a fresh binding and whatever was last posted to /change.
const beside = `
let changes = {};
for (const [name, handle] of Object.entries(worker.handler)) {
  worker.handler[name] = async (event, env, context) => {
    const fresh = { ...env, JOB_RUNNER: { getByName: (name) => env.JOB_RUNNER.getByName(name) }, ...changes };
    if (!event.url?.endsWith('/change')) return handle(event, fresh, context);
    changes = await event.json();
    return Response.json({});
  };
}
for (const [{ prototype }, name] of [[JobRunner, 'alarm'], [Coordinator, 'call'], [Coordinator, 'alarm']]) {
  const method = prototype[name];
  prototype[name] = function (...call) {
    this.env = { ...this.env, ...changes };
    return method.apply(this, call);
  };
}`;

const SEALS = ['a'.repeat(40), 'b'.repeat(40)];
let gateway: Gateway;
let proxy: Awaited<ReturnType<typeof startProxy>>;
const change = (secrets: object) => gateway.json('POST', '/change', secrets);

beforeAll(async () => {
  proxy = await startProxy((await freshLake()).sasUrl);
  const config = {
    sources: { github: { webhook: { preset: 'github', secrets: ['HOOK'] } } },
    streams: { 'hr/*': { sensitive: { drop: ['/ssn'], secret: 'SEAL' } } },
  };
  const env = { HOOK: 'old', SEAL: SEALS[0] };
  gateway = await startGateway({ sasUrl: proxy.sasUrl, config, env, beside });
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

test('a replaced or deleted admin key stops working with the next request', async () => {
  const status = async (key: string) =>
    (await gateway.json('GET', '/keys/self', undefined, bearer(key))).status;
  expect(await status(ADMIN_KEY)).toBe(200);
  await change({ LAKEGATE_ADMIN_KEY: 'another' });
  expect([await status(ADMIN_KEY), await status('another')]).toEqual([401, 200]);
  await change({ LAKEGATE_ADMIN_KEY: '' });
  expect([await status(ADMIN_KEY), await status('another')]).toEqual([503, 503]);
});

test('webhooks are verified, and payloads sealed, with the present secrets', async () => {
  const hook = async (secret: string) => {
    const signature = createHmac('sha256', secret).update('{}').digest('hex');
    const headers = {
      'x-hub-signature-256': `sha256=${signature}`,
      'x-github-delivery': secret,
      'x-github-event': 'push',
    };
    return (await gateway.json('POST', '/webhooks/github', {}, headers)).status;
  };
  for (const [at, HOOK] of ['old', 'new'].entries()) {
    await change({ HOOK, SEAL: SEALS[at] });
    expect([await hook(HOOK), await hook(at ? 'old' : 'new')]).toEqual([201, 401]);
    const { body } = await gateway.ingest('hr/people', HOOK, '{"ssn":');
    const entry = await gateway.lake.read(body.quarantine);
    expect(String(Buffer.from(unsealed({ secret: () => SEALS[at] }, entry)))).toBe('{"ssn":');
  }
});

test('with unchanged secrets, it keeps what the isolate has read', async () => {
  await change({});
  const { headers } = await createKey(gateway, ['*'], ['read']);
  proxy.requests.length = 0;
  for (let count = 0; count < 3; count++)
    await gateway.json('GET', '/keys/self', undefined, headers);
  expect(proxy.requests.filter(({ path }) => path.startsWith('system/keys/'))).toEqual([]);
});

test('the confirmations and counts that wait at a change of secrets are still sent', async () => {
  await change({ HOOK: 'before' });
  await gateway.ingest('waiting/a', 'a', '{}');
  await change({ HOOK: 'after' });
  await eventually(async () => {
    const { body } = await gateway.json('GET', '/metrics?stream=waiting/a');
    expect(body.series[0]?.points).toMatchObject([{ created: 1 }]);
    expect(await pathsIn(gateway.lake, 'system/journal/waiting/a/')).not.toEqual([]);
  });
});

test('requests, the schedule and jobs all turn to a new SAS', async () => {
  const { sasUrl, lake } = await freshLake();
  await change({ LAKE_SAS_URL: sasUrl });
  await gateway.ingest('shop/orders', 'a', '{}');
  await eventually(async () =>
    expect(await pathsIn(lake, 'system/journal/shop/orders/')).not.toEqual([])
  );
  await lake.create('landing/_drop/shop/files/a.csv', Buffer.from('id\n1\n'), {
    contentType: 'text/csv',
  });
  await gateway.tick(new Date(Date.now() + 120_000));
  await eventually(async () => expect(await pathsIn(lake, 'raw/shop/files/')).not.toEqual([]));
  expect(await pathsIn(gateway.lake, 'raw/shop/')).toEqual([]);
});
