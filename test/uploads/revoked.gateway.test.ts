import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { readBatch } from '../../src/sources/batches/log.ts';
import type { Gateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { pathsIn } from '../support/lake.ts';
import {
  batchesOf,
  EVENT_SECRET,
  eventually,
  keptBytes,
  minutesOn,
  putBlob,
  settled,
  startSigningGateway,
  sweepUploads,
} from './support.ts';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startSigningGateway();
});
afterAll(() => gateway.stop());

const FILE = 'id\n1\n';

async function open(stream: string, more = {}) {
  const key = await createKey(gateway, [stream], ['write'], more);
  const { body } = await gateway.json('POST', `/uploads/${stream}`, { name: 'a.csv' }, key.headers);
  const call = (action: string, headers = {}) =>
    gateway.json('POST', `/uploads/${stream}/${body.batch}/${action}`, undefined, headers);
  const revoke = () => gateway.json('DELETE', `/keys/${key.id}`);
  return { ...body, stream, key, call, revoke };
}

const WAYS = {
  sweep: ({ stream }) => sweepUploads(gateway, stream, 2),
  admin: ({ call }) => call('complete'),
  event: ({ url }) =>
    gateway.json('POST', `/uploads/events?secret=${EVENT_SECRET}`, {
      eventType: 'Microsoft.Storage.BlobCreated',
      subject: `/blobServices/default/containers/lake/blobs/${/landing[^?]+/.exec(url)}`,
      data: { api: 'PutBlob' },
    }),
};

it.each(Object.keys(WAYS))('takes nothing written after a revocation, by %s', async (way) => {
  const upload = await open(`late/${way}`);
  await upload.revoke();
  expect((await putBlob(upload.url, FILE)).status).toBe(201);
  await WAYS[way](upload);
  expect((await settled(gateway, upload.batch)).error?.code).toBe('upload_revoked');
  expect(await pathsIn(gateway.lake, `landing/late/${way}/`)).toEqual([]);
  expect((await upload.call('renew')).body.code).toBe('upload_closed');
});

it('keeps a file that was whole before the revocation, and takes no later one', async () => {
  const upload = await open('early/a');
  await putBlob(upload.url, FILE);
  await upload.revoke();
  await WAYS.sweep(upload);
  expect(String(await keptBytes(gateway, upload.batch))).toBe(FILE);
  const waiting = () => pathsIn(gateway.lake, 'landing/early/a/uploads/');
  await eventually(async () => expect(await waiting()).toEqual([]));
  await putBlob(upload.url, 'id\n2\n');
  await WAYS.sweep(upload);
  expect([await batchesOf(gateway, 'early/a'), await waiting()]).toEqual([[upload.batch], []]);
});

it('counts the admin who renewed a URL as one of its holders', async () => {
  const upload = await open('renewed/a');
  const admin = await createKey(gateway, ['renewed/*'], ['admin']);
  const { url } = (await upload.call('renew', admin.headers)).body;
  await gateway.json('DELETE', `/keys/${admin.id}`);
  await putBlob(url, FILE);
  await WAYS.sweep(upload);
  expect((await settled(gateway, upload.batch)).error?.code).toBe('upload_revoked');
});

it('gives no URL that outlasts its key', async () => {
  const expiresAt = minutesOn(10).toISOString().replace(/\.\d+/, '');
  const upload = await open('brief/a', { expiresAt });
  const renewed = (await upload.call('renew', upload.key.headers)).body;
  for (const each of [upload, renewed]) {
    expect([each.expiresAt, new URL(each.url).searchParams.get('se')]).toEqual([
      expiresAt,
      expiresAt,
    ]);
  }
});

it('after a rotation, waits for the word of the new secret', async () => {
  const upload = await open('rotated/a');
  const { key } = (await gateway.json('POST', `/keys/${upload.key.id}/rotate`, {})).body;
  // The lake tells a blob's time in whole seconds.
  await setTimeout(1000);
  await putBlob(upload.url, FILE);
  await WAYS.sweep(upload);
  await WAYS.event(upload);
  expect(await pathsIn(gateway.lake, 'system/uploads/copies/')).toEqual([]);
  expect((await readBatch(gateway.lake, upload.batch)).awaitsFile).toBe(true);
  expect((await upload.call('complete', bearer(key))).status).toBe(202);
  expect(String(await keptBytes(gateway, upload.batch))).toBe(FILE);
});

it.each(['revoked', 'rotated'])(
  'takes nothing that a replaced secret wrote, when the key is then %s',
  async (then) => {
    const upload = await open(`twice/${then}`);
    const rotate = () => gateway.json('POST', `/keys/${upload.key.id}/rotate`, {});
    await rotate();
    await setTimeout(1000);
    await putBlob(upload.url, FILE);
    await (then === 'revoked' ? upload.revoke() : rotate());
    await WAYS.event(upload);
    await WAYS.sweep(upload);
    expect(await pathsIn(gateway.lake, 'system/uploads/copies/')).toEqual([]);
    expect((await readBatch(gateway.lake, upload.batch)).awaitsFile).toBe(true);
  }
);

it('keeps a file that was written during an overlap, when the key is then revoked', async () => {
  const upload = await open('overlap/a');
  await gateway.json('POST', `/keys/${upload.key.id}/rotate`, { overlapSeconds: 600 });
  await setTimeout(1000);
  await putBlob(upload.url, FILE);
  await upload.revoke();
  await WAYS.event(upload);
  expect(String(await keptBytes(gateway, upload.batch))).toBe(FILE);
});
