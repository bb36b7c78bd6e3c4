import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ended } from '../support/batches.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn } from '../support/lake.ts';
import { holdersOf } from './support.ts';

const ADA = 'ada@example.com';
const CSV = `email,n\nbo,1\n${ADA},Zq7\ncy,3\n`;

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ miniflare: { r2Buckets: ['SPOOL'] } });
}, 120_000);
afterAll(() => gateway.stop());

async function send(name: string, body: Uint8Array) {
  const response = await gateway.fetch(`/files/shop/people/${name}`, { method: 'PUT', body });
  return ended(gateway.lake, (await response.json()).batch);
}

async function erase() {
  const { body } = await gateway.json('POST', '/erasures/shop/people', {
    where: { '/email': ADA },
  });
  const read = async () =>
    (await gateway.json('GET', `/erasures/shop/people/${body.erasure}`)).body;
  await expect.poll(read, { timeout: 90_000, interval: 200 }).toMatchObject({ phase: 'done' });
  return read();
}

test('an erasure clears a file, quarantine and the spool, and the file sent again stores nothing', async () => {
  const { lake } = gateway;
  const { id, file } = await send('a.csv.gz', gzipSync(CSV));
  await gateway.ingest('shop/people', 'bad', `{"email":"${ADA}","n":"Zq7"`);
  const spool = await gateway.runtime.getR2Bucket('SPOOL');
  const customMetadata = {
    format: '1',
    source: 'shop',
    type: 'people',
    id: 'w',
    received: new Date().toISOString(),
  };
  await spool.put('webhooks/a/b', `{"email":"${ADA}"}`, { customMetadata });

  expect(await erase()).toMatchObject({ look: 2, removed: { count: 2 } });
  expect((await spool.list()).objects).toEqual([]);
  expect(String(gunzipSync((await lake.read(file.path)).bytes))).toMatch(
    /\nemail,n\nbo,1\n\ncy,3\n$/
  );

  expect(await send('a.csv.gz', gzipSync(CSV))).toMatchObject({
    duplicateOf: id,
    file: { path: file.path },
  });
  expect(await pathsIn(lake, 'landing/')).toEqual([file.path]);
  expect(await holdersOf(lake, 'Zq7')).toEqual([]);
}, 120_000);
