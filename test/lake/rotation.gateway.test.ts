import { randomUUID } from 'node:crypto';
import { afterAll, beforeEach, expect, inject, it } from 'vitest';
import { containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { connect } from '../../src/lake/connect.ts';
import { readLakeSecrets } from '../../src/lake/credentials/secrets.ts';
import { startProxy } from '../support/proxy.ts';

const container = randomUUID();
const proxy = await startProxy(await containerSasUrl(inject('azurite'), container));
afterAll(() => proxy.stop());
beforeEach(() => {
  proxy.requests.length = 0;
});

const sasUrl = async (options = {}) =>
  proxy.sasUrl.split('?')[0] +
  new URL(await containerSasUrl(inject('azurite'), container, options)).search;

const good = proxy.sasUrl;
const revoked = good.replace('sig=', 'sig=A');
const expired = await sasUrl({ expiresOn: new Date(Date.now() - 60_000) });

const lakeOf = (LAKE_SAS_URL?: string, LAKE_SAS_URL_NEXT?: string) =>
  connect(readLakeSecrets({ LAKE_SAS_URL, LAKE_SAS_URL_NEXT })).lake;
const write = (lake) => lake.create(randomUUID(), Buffer.from('x'), { contentType: 'text/plain' });

it.each([
  ['the first works', good, revoked, 0],
  ['the first was revoked', revoked, good, 1],
  ['the first has expired', expired, good, 0],
  ['the first is gone', undefined, good, 0],
  ['the second is of another container', good, good.replace(container, 'other'), 0],
  ['the second is not a URL', good, 'sig=x', 0],
])('wastes no request on each write when %s', async (_, first, second, wasted) => {
  const lake = lakeOf(first, second);
  for (let count = 0; count < 5; count++) expect(await write(lake)).toEqual({ created: true });
  expect(proxy.requests).toHaveLength(5 + wasted);
});

it('switches once for writes that are refused together', async () => {
  const lake = lakeOf(revoked, good);
  await Promise.all(Array.from({ length: 8 }, () => write(lake)));
  proxy.requests.length = 0;
  await write(lake);
  expect(proxy.requests).toHaveLength(1);
});

it('tries each once when neither works', async () => {
  await expect(write(lakeOf(revoked, `${revoked}&x`))).rejects.toMatchObject({
    code: 'lake_denied',
  });
  expect(proxy.requests).toHaveLength(2);
});

it('turns back when the second is no better', async () => {
  const lake = lakeOf(await sasUrl({ permissions: 'rcwl' }), revoked);
  await expect(lake.remove('a')).rejects.toMatchObject({ code: 'lake_denied' });
  await write(lake);
  expect(proxy.requests).toHaveLength(3);
});

it('never writes to a second container', async () => {
  const secrets = readLakeSecrets({
    LAKE_SAS_URL: revoked,
    LAKE_SAS_URL_NEXT: good.replace(container, 'other'),
  });
  expect(secrets.faults[0].message).toBe(
    'LAKE_SAS_URL_NEXT must name the same container as LAKE_SAS_URL.'
  );
  await expect(write(connect(secrets).lake)).rejects.toMatchObject({ code: 'lake_denied' });
  expect(proxy.requests).toHaveLength(1);
});
