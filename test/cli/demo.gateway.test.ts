import { afterAll, beforeAll, expect, test } from 'vitest';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn } from '../support/lake.ts';

const env = { LAKEGATE_KEY: ADMIN_KEY };
let gateway: Gateway;

beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

const get = async (path: string) => (await gateway.json('GET', path)).body;

test('it fills every page, and a second run stores nothing new', async () => {
  const demo = async () => {
    const { code, stdout, stderr } = await lakegate(['demo', '--json', '--url', gateway.url], {
      env,
    });
    expect([code, stderr]).toEqual([0, '']);
    const stored = (await pathsIn(gateway.lake)).filter((path) => !/^(system|tables)\//.test(path));
    return { ...JSON.parse(stdout), stored };
  };
  const first = await demo();
  expect(first.payloads).toEqual({ created: 37, duplicate: 6, quarantined: 5 });
  expect(first.batches).toMatchObject([
    { rows: { accepted: 197, rejected: 3 } },
    { rows: { accepted: 200, rejected: 0 } },
  ]);
  expect((await get(`/batches/${first.batches[0].id}`)).supersededBy).toBe(first.batches[1].id);
  expect((await get('/streams')).items).toHaveLength(4);
  expect(await get('/registry/subjects/demo-shop.orders-value/versions')).toEqual([1, 2]);

  const payloads = { created: 0, duplicate: 43, quarantined: 5 };
  expect(await demo()).toEqual({ ...first, payloads });
  expect((await get('/keys')).items).toHaveLength(1);

  const replay = await gateway.json('POST', '/quarantine/replay', { dryRun: true });
  expect(JSON.stringify(replay.body).match(/"status":"created"/g)).toHaveLength(1);
});

test('it refuses an address that is not loopback, before any request', async () => {
  const before = gateway.logs.length;
  // This reaches the same gateway, under an address that the command does not know as local.
  const url = gateway.url.replace('127.0.0.1', '[::ffff:127.0.0.1]');
  const { code, stderr } = await lakegate(['demo', '--url', url], { env });
  expect([code, stderr]).toEqual([2, expect.stringContaining('--remote')]);
  expect(gateway.logs).toHaveLength(before);
});
