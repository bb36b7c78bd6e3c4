import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterAll, describe, expect, inject, it } from 'vitest';
import * as z from 'zod';
import { examine } from '../../src/apps/status/examine.ts';
import { secretsNamedIn } from '../../src/apps/status/secrets.ts';
import { tick } from '../../src/apps/status/tick.ts';
import { DAY_MS } from '../../src/base/units.ts';
import { commitTable, readTable } from '../../src/consumers/tables/table.ts';
import { readLakeSecrets } from '../../src/lake/credentials/secrets.ts';
import { createJson } from '../../src/lake/json-blob.ts';
import { secretName } from '../../src/lake/names.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { eventsIn, journalOn } from '../support/journal.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const BASE = { LAKEGATE_ADMIN_KEY: ADMIN_KEY, LAKE_ACCOUNT_KEY: inject('azurite').accountKey };
const ALL = ['LOADER', 'COORDINATOR', 'CATALOG', 'EVENT_SHARD', 'JOB_RUNNER', 'SPOOL'];
const inDays = (days: number) => new Date(Date.now() + days * DAY_MS);

/** The checks that did not pass, by name. */
function findingsOf({ ok, checks }) {
  const found = checks.filter(({ state }) => state !== 'ok');
  expect(found.filter(({ fix }) => !fix)).toEqual([]);
  expect(ok).toBe(found.every(({ state }) => state === 'warning'));
  expect(JSON.stringify(checks)).not.toMatch(/sig=|test-admin-key/);
  return Object.fromEntries(found.map(({ name, ...check }) => [name, check]));
}

const findings = async (secrets: object, { config = {}, bindings = ALL } = {}) =>
  findingsOf(
    await examine({
      config: configSchema.parse(config),
      secrets: { ...BASE, ...secrets },
      bindings,
    })
  );

describe('the checks', () => {
  it('pass on a sound lake under the rules of ADLS, and leave no file', async () => {
    const { sasUrl, lake } = await freshLake();
    const proxy = await startProxy(sasUrl, { adls: true });
    expect(await findings({ LAKE_SAS_URL: proxy.sasUrl }).finally(proxy.stop)).toEqual({});
    expect(await pathsIn(lake)).toEqual([]);
  });

  it.each([
    ['cwdl', ['read']],
    ['rcdl', ['write']],
    ['rcwd', ['list']],
    ['rl', ['create', 'write', 'delete']],
  ])('name what a SAS for %s lacks', async (permissions, lacks) => {
    const found = await findings({ LAKE_SAS_URL: (await freshLake({ permissions })).sasUrl });
    expect(Object.keys(found)).toEqual(lacks.map((name) => `LAKE_SAS_URL: ${name}`));
  });

  it('warn of the blobs that compaction left out', async () => {
    const { sasUrl, lake } = await freshLake();
    for (const [stream, count] of Object.entries({ 'a/b': 0, 'a/c': 2 })) {
      await createJson(lake, `system/journal/${stream}/segments/1.json`, {});
      const notes = { unreadable: { count, latest: [] } };
      const change = { operation: 'WRITE', dataChange: true, notes };
      await commitTable(lake, stream, await readTable(lake, stream), change);
    }
    expect((await findings({ LAKE_SAS_URL: sasUrl })).compaction).toMatchObject({
      state: 'warning',
      detail: 'It has left blobs out of the tables: 2 of a/c.',
    });
  });

  it('fail at a table that another engine has stopped', async () => {
    const { sasUrl, lake } = await freshLake();
    await createJson(lake, 'system/journal/a/b/segments/1.json', {});
    const change = { operation: 'WRITE', dataChange: true };
    await commitTable(lake, 'a/b', await readTable(lake, 'a/b'), change);
    const protocol = { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: ['unheardOf'] };
    await createJson(lake, `tables/a/b/_delta_log/${'1'.padStart(20, '0')}.json`, { protocol });
    expect((await findings({ LAKE_SAS_URL: sasUrl })).compaction).toMatchObject({
      state: 'failed',
      detail: 'Tables are stopped: a/b.',
    });
  });

  it('leave one file at most when they cannot delete', async () => {
    const { sasUrl, lake } = await freshLake({ permissions: 'rcwl' });
    await findings({ LAKE_SAS_URL: sasUrl });
    expect(Object.keys(await findings({ LAKE_SAS_URL: sasUrl }))).toEqual(['LAKE_SAS_URL: delete']);
    expect(await pathsIn(lake)).toEqual(['system/probes/kept']);
  });

  it.each([
    [{ status: 404, code: 'ContainerNotFound' }, 'Create the container'],
    [{ status: 403, code: 'AuthorizationSourceIPMismatch' }, 'no IP range'],
    ['reset', 'Check the host'],
  ])('explain %j', async (fault, fix) => {
    const proxy = await startProxy((await freshLake()).sasUrl);
    proxy.fault = () => fault;
    const found = await findings({ LAKE_SAS_URL: proxy.sasUrl }).finally(proxy.stop);
    expect(found['LAKE_SAS_URL: reach'].fix).toContain(fix);
  });

  it('try each of two SAS URLs by itself, and count its days', async () => {
    const { sasUrl } = await freshLake({ expiresOn: inDays(3.5) });
    const next = sasUrl.replace(/se=[^&]*/, 'si=policy');
    const found = await findings({ LAKE_SAS_URL: sasUrl, LAKE_SAS_URL_NEXT: next });
    expect(Object.keys(found)).toEqual(['LAKE_SAS_URL: expiry', 'LAKE_SAS_URL_NEXT: reach']);
    expect(found['LAKE_SAS_URL: expiry']).toMatchObject({ state: 'warning', daysLeft: 3 });
  });

  it('fail for an expired SAS, a half-set principal and a wrong account key', async () => {
    const { sasUrl } = await freshLake({ expiresOn: inDays(-1.5) });
    expect(
      await findings({ LAKE_SAS_URL: sasUrl, LAKE_CLIENT_ID: 'a', LAKE_ACCOUNT_KEY: 'AAAA' })
    ).toMatchObject({
      'LAKE_SAS_URL: expiry': { state: 'failed' },
      'LAKE_SAS_URL: reach': { state: 'failed' },
      credentials: { fix: expect.stringContaining('LAKE_URL is not set') },
      uploads: { state: 'failed', fix: expect.stringContaining('LAKE_ACCOUNT_KEY') },
    });
  });

  it('fail for a missing binding or signer only when it is in use', async () => {
    const { sasUrl, lake } = await freshLake();
    const states = async (config: object) => {
      const found = await findings(
        { LAKE_SAS_URL: sasUrl, LAKE_ACCOUNT_KEY: '' },
        { config, bindings: [] }
      );
      return Object.entries(found)
        .map(([name, { state }]) => `${name} ${state}`)
        .join(', ');
    };
    expect(await states({})).toBe(
      'uploads warning, LOADER warning, COORDINATOR failed, CATALOG failed, EVENT_SHARD failed, JOB_RUNNER failed'
    );
    expect(await states({ streams: { 's/t': { uploads: {}, contract: { subject: 'a' } } } })).toBe(
      'uploads failed, LOADER failed, COORDINATOR failed, CATALOG failed, EVENT_SHARD failed, JOB_RUNNER failed'
    );
    await lake.create('system/registry/a', Buffer.from(''), { contentType: 'text/plain' });
    expect(await states({})).toContain(
      'LOADER failed, COORDINATOR failed, CATALOG failed, EVENT_SHARD failed, JOB_RUNNER failed'
    );
  });

  it('find each secret that settings name, and no other word in capitals', () => {
    const source = z.union([
      z.object({ secrets: z.array(secretName) }),
      z.object({ key: z.string().pipe(secretName).optional(), header: z.string() }),
    ]);
    const settings = { a: { secrets: ['ONE', 'TWO'] }, b: { key: 'THREE', header: 'ETAG' } };
    expect(new Set(secretsNamedIn(z.record(z.string(), source), settings))).toEqual(
      new Set(['ONE', 'TWO', 'THREE'])
    );
  });
});

describe('a gateway', async () => {
  const gateway = await startGateway({ env: BASE, miniflare: { workerLoaders: {} } });
  afterAll(() => gateway.stop());
  const doctor = (url: string, ...args: string[]) =>
    lakegate(['doctor', '--url', url, ...args], { env: { LAKEGATE_KEY: ADMIN_KEY } });

  it('answers /status to the admin alone', async () => {
    const { status, body } = await gateway.json('GET', '/status');
    expect([status, Object.keys(findingsOf(body))]).toEqual([200, ['LOADER']]);
    expect(await pathsIn(gateway.lake, 'system/probes/')).toEqual([]);
    expect((await fetch(`${gateway.url}/status`)).status).toBe(401);
  });

  it('is asked by the doctor', async () => {
    const { code, stdout } = await doctor(gateway.url);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^ok +LAKE_SAS_URL: write +Allowed/m);
    expect(stdout).toMatch(/^warning +LOADER .*\n +Fix: Add/m);
  });

  it('with no credential is a finding, and one that is gone is an error', async () => {
    const bare = await startGateway({ env: { LAKE_SAS_URL: '' } });
    const { code, stdout } = await doctor(bare.url, '--json');
    await bare.stop();
    expect(code).toBe(1);
    expect(findingsOf(JSON.parse(stdout)).credentials.fix).toContain('secret put LAKE_SAS_URL');
    expect((await doctor(bare.url)).code).toBe(2);
  });
});

it("the doctor checks the environment and wrangler's file before any deploy", async () => {
  const cwd = mkdtempSync(`${tmpdir()}/lakegate-`);
  writeFileSync(
    `${cwd}/wrangler.toml`,
    'main = ".lakegate/deploy/index.js"\n[[worker_loaders]]\nbinding = "LOADER"\n'
  );
  const env = { ...BASE, LAKE_SAS_URL: (await freshLake({ permissions: 'rcwd' })).sasUrl };
  const { code, stdout } = await lakegate(['doctor', '--json'], { cwd, env });
  rmSync(cwd, { recursive: true });
  expect(code).toBe(1);
  expect(Object.keys(findingsOf(JSON.parse(stdout)))).toEqual([
    'LAKE_SAS_URL: list',
    'COORDINATOR',
    'CATALOG',
    'EVENT_SHARD',
    'JOB_RUNNER',
    'wrangler',
  ]);
});

it('the schedule reports an expiring credential once a day, from 14 days before', async () => {
  const start = new Date().setUTCHours(24);
  const { sasUrl, lake } = await freshLake({ expiresOn: new Date(start + 15 * DAY_MS) });
  const lakeSecrets = readLakeSecrets({ LAKE_SAS_URL: sasUrl });
  for (const days of [0.5, 1.1, 1.2, 1.9, 2.1, 2.5]) {
    const time = new Date(start + days * DAY_MS);
    const isolates = [1, 2].map(() => ({ journal: journalOn(lake, () => time), lakeSecrets }));
    await Promise.all(isolates.map((isolate) => tick(isolate, time)));
  }
  expect(await eventsIn(lake, 'lakegate/system')).toMatchObject(
    [13, 12].map((daysLeft) => ({
      kind: 'credential.expiring',
      data: { credential: 'LAKE_SAS_URL', daysLeft },
    }))
  );
});
