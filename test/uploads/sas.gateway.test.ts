import { BlockBlobClient } from '@azure/storage-blob';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { readBatch } from '../../src/sources/batches/log.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { runtimeBeside } from '../support/jobs.ts';
import { bearer, createKey } from '../support/keys.ts';
import { freshLake, lakeAt, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import {
  batchesOf,
  csvOf,
  curl,
  EVENT_SECRET,
  eventually,
  keptBytes,
  MIB,
  putBlob,
  scratch,
  settled,
  sha256,
  startSigningGateway,
  sweepUploads,
} from './support.ts';

const { file } = scratch();
const PII = 'p'.repeat(40);
const streams = {
  'small/*': { uploads: { maxBytes: 100 } },
  'brief/*': { uploads: { urlSeconds: 3 } },
  'private/*': { sensitive: { secret: 'PII', drop: ['/text'] } },
};
let gateway: Gateway;
let proxy: Awaited<ReturnType<typeof startProxy>>;

beforeAll(async () => {
  const { sasUrl } = await freshLake();
  proxy = await startProxy(sasUrl);
  const started = await startSigningGateway({
    sasUrl: proxy.sasUrl,
    config: { streams },
    env: { PII },
  });
  gateway = { ...started, lake: lakeAt(sasUrl) };
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

async function open(stream: string, request = {}, headers = {}) {
  const { status, body } = await gateway.json(
    'POST',
    `/uploads/${stream}`,
    { name: 'café 1.csv', ...request },
    headers
  );
  expect(status).toBe(201);
  const call = (action: string, as = headers) =>
    gateway.json('POST', `/uploads/${stream}/${body.batch}/${action}`, undefined, as);
  const path = decodeURIComponent(new URL(body.url).pathname.split('/').slice(3).join('/'));
  return {
    url: body.url as string,
    batch: body.batch as string,
    expiresAt: body.expiresAt,
    path,
    call,
  };
}

const eventFor = (path: string, data = {}, member = 'eventType') => ({
  [member]: 'Microsoft.Storage.BlobCreated',
  subject: `/blobServices/default/containers/lake/blobs/${path}`,
  data: { api: 'PutBlob', ...data },
});
const sendEvents = (events: unknown, secret = EVENT_SECRET) =>
  gateway.json('POST', `/uploads/events?secret=${secret}`, events);
const awaitsFile = async (id: string) => (await readBatch(gateway.lake, id))?.awaitsFile;
const removed = (path: string) =>
  eventually(async () => expect(await pathsIn(gateway.lake, path)).toEqual([]));
const keptText = async (id: string) => String(await keptBytes(gateway, id));

describe('the URL', () => {
  it('takes a file from curl, which a completion call starts', async () => {
    const partner = await createKey(gateway, ['shop/curl'], ['write']);
    const { url, batch, path, call } = await open('shop/curl', {}, partner.headers);
    expect(path).toMatch(/^landing\/shop\/curl\/uploads\//);
    expect((await call('complete')).body.code).toBe('upload_incomplete');
    expect(
      (await curl('-T', file('a.csv', 'id\n1\n'), '-H', 'x-ms-blob-type: BlockBlob', url)).status
    ).toBe(201);
    expect(await call('complete')).toMatchObject({ status: 202, body: { batch } });
    expect(await keptText(batch)).toBe('id\n1\n');
    await removed(path);
    expect(await call('complete')).toMatchObject({ status: 202, body: { batch } });
    expect((await call('renew')).body.code).toBe('upload_closed');
    expect(gateway.logs.join()).not.toContain('sig=');
  });

  it("takes the SDK's blocks, and seals the copy where fields are sensitive", async () => {
    const bytes = csvOf(9 * MIB, 'secret');
    const { url, batch, path, call } = await open('private/sdk', { size: bytes.length });
    await new BlockBlobClient(url).uploadData(bytes, { blockSize: 2 * MIB, maxSingleShotSize: 1 });
    await call('complete');
    const blob = await gateway.lake.read((await settled(gateway, batch)).file?.path as string);
    expect(Buffer.from(blob?.bytes ?? []).includes('secret1 ')).toBe(false);
    expect(sha256(unsealed({ secret: () => PII }, blob as NonNullable<typeof blob>))).toBe(
      sha256(bytes)
    );
    await removed(path);
    await eventually(async () =>
      expect((await readBatch(gateway.lake, batch))?.state).toBe('done')
    );
  });

  it('allows nothing else', async () => {
    const { url, batch } = await open('shop/scope', { size: 999 });
    const other = await open('shop/scope');
    await putBlob(url, 'id\n1\n');
    const [address = '', sas] = url.split('?');
    const container = address.slice(0, address.indexOf('/landing/'));
    const answers = await Promise.all([
      fetch(url),
      fetch(url, { method: 'HEAD' }),
      fetch(`${url}&comp=blocklist&blocklisttype=all`),
      fetch(url, { method: 'DELETE' }),
      fetch(`${container}?restype=container&comp=list&${sas}`),
      fetch(url.replace('sp=cw', 'sp=rcw')),
      putBlob(`${other.url.split('?')[0]}?${sas}`, 'x'),
      putBlob(`${address}/child?${sas}`, 'x'),
      putBlob(`${address.replace('/uploads/', '/files/')}?${sas}`, 'x'),
      putBlob(`${container}/system/batches/log/${batch}.json?${sas}`, 'x'),
    ]);
    expect(answers.map(({ status }) => status)).toEqual(Array(10).fill(403));
  });

  it('expires, and is renewed only for the key that asked', async () => {
    const [partner, rival] = [
      await createKey(gateway, ['brief/*'], ['write']),
      await createKey(gateway, ['brief/*'], ['write']),
    ];
    const { url, expiresAt, call } = await open('brief/x', {}, partner.headers);
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(expiresAt) + 1000));
    expect((await putBlob(url, 'x')).status).toBe(403);
    expect((await call('renew', rival.headers)).status).toBe(404);
    expect((await call('complete', rival.headers)).status).toBe(404);
    // The new URL is as brief, so a try counts only if it ended before that ran out.
    const status = await eventually(async () => {
      const renewed = (await call('renew')).body;
      const answer = await putBlob(renewed.url, 'id\n1\n');
      expect(Date.now()).toBeLessThan(Date.parse(renewed.expiresAt));
      return answer.status;
    });
    expect(status).toBe(201);
  });

  it('is refused, with the reason, by a gateway that cannot sign', async () => {
    const plain = await startGateway({ sasUrl: proxy.sasUrl });
    const { body } = await plain
      .json('POST', '/uploads/plain/x', { name: 'a.csv' })
      .finally(plain.stop);
    expect(body.detail).toContain('LAKE_ACCOUNT_KEY');
    expect(await batchesOf(gateway, 'plain/x')).toEqual([]);
  });
});

describe('the triggers', () => {
  it('start one batch for each upload when they race', async () => {
    const uploads = await Promise.all(
      [1, 2, 3, 4].map((n) => open('shop/race', { name: `${n}.csv` }))
    );
    await Promise.all(uploads.map(({ url }, n) => putBlob(url, `id\n${n}\n`)));
    const race = async ({ batch, path, call }: (typeof uploads)[number]) => {
      const [completion, event] = await Promise.all([
        call('complete'),
        sendEvents([eventFor(path)]),
      ]);
      expect([completion.body.batch, event.status]).toEqual([batch, 200]);
    };
    await Promise.all([
      sweepUploads(gateway, 'shop/race', 2),
      ...uploads.map(race),
      ...uploads.map(race),
    ]);
    for (const [n, { batch }] of uploads.entries())
      expect(await keptText(batch)).toBe(`id\n${n}\n`);
    await Promise.all([sweepUploads(gateway, 'shop/race', 2), ...uploads.map(race)]);
    await removed('landing/shop/race/uploads/');
    expect((await batchesOf(gateway, 'shop/race')).sort()).toEqual(
      uploads.map(({ batch }) => batch).sort()
    );
  });

  it('pass over an empty file, a short one, and one that has only just changed', async () => {
    const [sized, unsized] = [await open('shop/half', { size: 7 }), await open('shop/half')];
    await Promise.all([putBlob(sized.url, 'id\n1\n'), putBlob(unsized.url, '')]);
    await sweepUploads(gateway, 'shop/half', 5);
    expect((await sendEvents([eventFor(sized.path), eventFor(unsized.path)])).body).toEqual({
      batches: [],
    });
    expect((await sized.call('complete')).body.detail).toContain('5 of 7 bytes');
    expect((await unsized.call('complete')).body.detail).toContain('empty');

    await Promise.all([putBlob(sized.url, 'id\n1\n2\n'), putBlob(unsized.url, 'id\n')]);
    await runtimeBeside(gateway).startJob('uploads', 'shop/half');
    expect(await keptText(sized.batch)).toBe('id\n1\n2\n');
    await putBlob(unsized.url, 'id\n3\n');
    await sweepUploads(gateway, 'shop/half', 2);
    expect(await keptText(unsized.batch)).toBe('id\n3\n');
  });

  it('believe an event only as far as the lake confirms it', async () => {
    const { url, batch, path } = await open('shop/events');
    expect((await sendEvents([eventFor(path)])).body.batches).toEqual([]);
    const eTag = (await putBlob(url, 'id\n1\n')).headers.get('etag')?.replaceAll('"', '');
    const doubtful = [
      eventFor(path, { api: 'CreateFile' }),
      eventFor(path, { eTag: '0x1' }),
      eventFor('raw/a/b/c.json'),
      {},
    ];
    expect((await sendEvents(doubtful)).body.batches).toEqual([]);
    expect((await sendEvents([eventFor(path)], 'wrong')).status).toBe(401);
    expect(await awaitsFile(batch)).toBe(true);
    const cloudEvent = eventFor(path, { eTag, api: 'FlushWithClose' }, 'type');
    expect(
      (await gateway.json('POST', '/uploads/events', cloudEvent, bearer(EVENT_SECRET))).body.batches
    ).toEqual([batch]);
    expect(await keptText(batch)).toBe('id\n1\n');
  });

  it('include both handshakes, for those who have the secret', async () => {
    const validation = [
      {
        eventType: 'Microsoft.EventGrid.SubscriptionValidationEvent',
        data: { validationCode: 'abc' },
      },
    ];
    expect((await sendEvents(validation)).body).toEqual({ validationResponse: 'abc' });
    expect((await sendEvents(validation, '')).status).toBe(401);
    const ask = (secret: string) =>
      fetch(`${gateway.url}/uploads/events?secret=${secret}`, {
        method: 'OPTIONS',
        headers: { 'webhook-request-origin': 'eventgrid.azure.net' },
      });
    expect((await ask(EVENT_SECRET)).headers.get('webhook-allowed-origin')).toBe(
      'eventgrid.azure.net'
    );
    expect((await ask('wrong')).status).toBe(401);
  });
});

describe('a partner', () => {
  it('cannot pass the cap, whatever size was announced', async () => {
    expect((await gateway.json('POST', '/uploads/small/x', { name: 'a', size: 101 })).status).toBe(
      413
    );
    const { url, batch, call } = await open('small/x', { size: 10 });
    await putBlob(url, 'x'.repeat(101));
    expect([(await call('complete')).status, (await call('complete')).status]).toEqual([413, 413]);
    expect(await settled(gateway, batch)).toMatchObject({
      state: 'failed',
      error: { code: 'payload_too_large' },
    });
    expect(await pathsIn(gateway.lake, 'landing/small/')).toEqual([]);
  });

  it('who writes after completion gets a second batch, and the first keeps its file', async () => {
    const { url, batch, call } = await open('shop/late', { size: 5 });
    await putBlob(url, 'id\n1\n');
    await call('complete');
    await settled(gateway, batch);
    await putBlob(url, 'id\n22\n');
    await sweepUploads(gateway, 'shop/late', 2);
    const ids = await batchesOf(gateway, 'shop/late');
    expect(await Promise.all(ids.map(keptText))).toEqual(['id\n1\n', 'id\n22\n']);
    expect((await call('complete')).body.batch).toBe(ids[1]);
  });

  it('who overwrites during the copy never gets a mix of two files', async () => {
    const { url, batch, path, call } = await open('shop/overwrite');
    await putBlob(url, csvOf(9 * MIB));
    const isSecondBlock = ({ path: seen, headers }) =>
      seen === path && /^bytes=[1-9]/.test(headers['x-ms-range'] ?? '');
    proxy.fault = (request) => (isSecondBlock(request) ? 'reset' : undefined);
    await call('complete');
    await eventually(() => expect(proxy.requests.some(isSecondBlock)).toBe(true));
    const second = csvOf(9 * MIB, 'new');
    await putBlob(url, second);
    proxy.fault = () => undefined;
    expect(await settled(gateway, batch)).toMatchObject({
      state: 'failed',
      error: { code: 'file_replaced' },
    });
    await sweepUploads(gateway, 'shop/overwrite', 2);
    const [, next] = await batchesOf(gateway, 'shop/overwrite');
    expect(sha256(await keptBytes(gateway, next))).toBe(sha256(second));
  });

  it('who never completes leaves a failed batch, and nothing else', async () => {
    const [absent, short] = [await open('shop/never'), await open('shop/never', { size: 9 })];
    await putBlob(short.url, 'id\n');
    await sweepUploads(gateway, 'shop/never', 25 * 60);
    expect(await awaitsFile(absent.batch)).toBe(true);
    await sweepUploads(gateway, 'shop/never', 27 * 60);
    for (const { batch } of [absent, short])
      expect((await settled(gateway, batch)).error?.code).toBe('upload_expired');
    expect(await pathsIn(gateway.lake, 'landing/shop/never/')).toEqual([]);
    expect(await pathsIn(gateway.lake, 'system/uploads/open/shop/never/')).toEqual([]);
    expect((await absent.call('renew')).status).toBe(404);
  });
});
