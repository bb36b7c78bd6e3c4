import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { request } from 'node:https';
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { startAzurite } from '../../src/apps/cli/dev/azurite.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { accessToken, startEntra } from './entra-server.ts';
import { startLakeWorker } from './in-workerd.ts';

// Before the imports, since Miniflare reads which certificates to trust as it loads.
const tls = await vi.hoisted(async () => {
  const { hasOpenssl, makeCertificate } = await import('../support/certificate.ts');
  const { mkdtempSync } = await import('node:fs');
  const { tmpdir } = await import('node:os');
  const folder = mkdtempSync(`${tmpdir()}/lakegate-`);
  if (!hasOpenssl) return { folder, hasOpenssl };
  const { key, cert } = makeCertificate(folder, 'localhost', 'IP:127.0.0.1,DNS:localhost');
  vi.stubEnv('NODE_EXTRA_CA_CERTS', cert);
  return { folder, hasOpenssl, key, cert };
});

const entra = await startEntra();
const worker = await startLakeWorker();
beforeEach(() => entra.reset());
afterAll(async () => {
  await worker.stop();
  entra.stop();
  rmSync(tls.folder, { recursive: true });
});

async function put(url: string, headers: Record<string, string>, body = '') {
  const sent = request(url, { method: 'PUT', headers, ca: readFileSync(tls.cert) }).end(body);
  return (await once(sent, 'response'))[0].resume().statusCode;
}

describe.skipIf(!tls.hasOpenssl)('a service principal, on Azurite over HTTPS', () => {
  let azurite: ReturnType<typeof startAzurite>;
  let secrets: Record<string, string>;
  let gateway: Gateway;

  beforeAll(async () => {
    azurite = startAzurite(undefined, ['--oauth', 'basic', '--cert', tls.cert, '--key', tls.key]);
    const LAKE_URL = `${(await azurite.ready).url}/lake`.replace('127.0.0.1', 'localhost');
    const headers = { authorization: `Bearer ${accessToken()}`, 'x-ms-version': '2025-01-05' };
    expect(await put(`${LAKE_URL}?restype=container`, headers)).toBe(201);
    secrets = { ...entra.secrets, LAKE_URL };
    gateway = await startGateway({ env: { ...secrets, LAKE_SAS_URL: undefined } });
  });
  afterAll(async () => {
    await gateway?.stop();
    await azurite.child.stop();
  });

  it('lands 30 first payloads on one token', async () => {
    const answers = await Promise.all(
      Array.from({ length: 30 }, (_, id) => gateway.ingest('s/t', `${id}`, '[1.0]'))
    );
    expect(answers.map(({ status }) => status)).toEqual(Array(30).fill(201));
    expect(entra.requests).toEqual(['token']);
    expect(await (await gateway.fetch('/objects/raw/s/t/7.json')).text()).toBe('[1]\n');
    expect((await gateway.json('GET', '/objects?prefix=raw/')).body.items).toHaveLength(30);
  });

  it('signs for one blob', async () => {
    const grant = { permissions: 'cw', expiresOn: new Date(Date.now() + 3_600_000) };
    const url = await worker.connect(secrets).blobUrl('landing/a.csv', grant);
    const headers = { 'x-ms-blob-type': 'BlockBlob' };
    expect(new URL(url).searchParams.get('spr')).toBe('https');
    expect([
      await put(url, headers, 'x'),
      await put(url.replace('a.csv', 'b.csv'), headers, 'x'),
    ]).toEqual([201, 403]);
  });

  it('passes every check of /status, which notices a dead Entra behind a live key', async () => {
    const { body } = await gateway.json('GET', '/status');
    const passed = body.checks.filter(({ state }) => state === 'ok').map(({ name }) => name);
    expect(body.ok).toBe(true);
    expect(passed).toEqual(expect.arrayContaining(['service principal: delete', 'uploads']));
    entra.faults.token = 'down';
    expect((await gateway.json('GET', '/status')).body.ok).toBe(false);
    expect((await gateway.ingest('s/t', 'later', '1')).status).toBe(201);
  });
});

it('finishes a renewal after the request that began it has ended', async () => {
  entra.keyLifeMs = 14_000;
  const signer = worker.connect(entra.secrets);
  const keyEnd = async () => {
    const url = await signer.blobUrl('a', { permissions: 'r', expiresOn: new Date() });
    return new URL(url).searchParams.get('ske');
  };
  const first = await keyEnd();
  entra.reset();
  await new Promise((resolve) => setTimeout(resolve, 2100));
  expect(await keyEnd()).toBe(first);
  await expect.poll(() => entra.requests, { timeout: 10_000 }).toEqual(['token', 'key']);
  await expect.poll(keyEnd, { timeout: 10_000 }).not.toBe(first);
  expect(entra.requests).toHaveLength(2);
});

describe('a service principal that gets no key', () => {
  it.each([
    [{ token: 'redirect' }, 'lake_unavailable'],
    [{ token: 'nonsense' }, 'lake_unavailable'],
    [{ token: 'hang' }, 'lake_unavailable'],
    [{ key: 'redirect' }, 'lake_unavailable'],
    [{ key: 'nonsense' }, 'lake_unavailable'],
    [{ key: 'forbidden' }, 'lake_denied'],
  ])('fails every waiting request after one try, on %j', async (faults, code) => {
    Object.assign(entra.faults, faults);
    const lake = worker.connect(entra.secrets);
    const errors = await Promise.all([1, 2, 3].map(() => lake.head('a').catch((error) => error)));
    expect(errors.map((error) => error.code)).toEqual([code, code, code]);
    expect(entra.requests).toEqual('key' in faults ? ['token', 'key'] : ['token']);
    expect(JSON.stringify([errors.map(({ message }) => message), worker.logs])).not.toMatch(
      /hidden|Bearer/
    );
  });

  it('names a wrong client secret, and does not show it', async () => {
    const lake = worker.connect({ ...entra.secrets, LAKE_CLIENT_SECRET: 'hidden-but-wrong' });
    await expect(lake.head('a')).rejects.toMatchObject({
      code: 'lake_denied',
      message:
        "Entra refused the service principal (AADSTS7000215): set LAKE_CLIENT_SECRET to the secret's value, not its id.",
    });
  });
});
