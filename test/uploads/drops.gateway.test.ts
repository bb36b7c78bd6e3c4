import { setTimeout } from 'node:timers/promises';
import { BlockBlobClient } from '@azure/storage-blob';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn, textIn } from '../support/lake.ts';
import { batchesOf, eventually, keptBytes, minutesOn, settled } from './support.ts';

let gateway: Gateway;

beforeAll(async () => {
  gateway = await startGateway({
    config: { streams: { 'small/*': { uploads: { maxBytes: 3 } } } },
  });
});
afterAll(() => gateway.stop());

const drop = (path: string, text: string) =>
  new BlockBlobClient(gateway.sasUrl.replace('?', `/landing/_drop/${encodeURI(path)}?`)).upload(
    text,
    text.length
  );
const left = (stream: string) => pathsIn(gateway.lake, `landing/_drop/${stream}/`);

it('takes a file once it has stopped changing, once, and again when it is replaced', async () => {
  await drop('acme/orders/2027/café 1.csv', 'id\n1\n');
  await gateway.tick();
  expect(await batchesOf(gateway, 'acme/orders')).toEqual([]);
  await Promise.all([2, 2, 3].map((minutes) => gateway.tick(minutesOn(minutes))));
  await eventually(async () => expect(await left('acme/orders')).toEqual([]));
  await drop('acme/orders/2027/café 1.csv', 'id\n2\n');
  await gateway.tick(minutesOn(2));

  const ids = await batchesOf(gateway, 'acme/orders');
  const texts = await Promise.all(ids.map(async (id) => String(await keptBytes(gateway, id))));
  expect(texts).toEqual(['id\n1\n', 'id\n2\n']);
  expect(await settled(gateway, ids[0])).toMatchObject({
    name: '2027/café 1.csv',
    sender: 'drop folder',
  });
});

it('leaves temporary, empty and misplaced files where they are', async () => {
  const names = [
    'a.csv.filepart',
    'a.TMP',
    '.a.csv.Xy12',
    '.sync/a.csv',
    '~$a.csv',
    '_temporary/0/a.csv',
  ];
  await Promise.all(names.map((name) => drop(`acme/temp/${name}`, 'id\n1\n')));
  await Promise.all([drop('acme/temp/a.csv', ''), drop('acme/stray.csv', 'id\n1\n')]);
  await gateway.tick(minutesOn(60));
  expect(await batchesOf(gateway, 'acme/temp')).toEqual([]);
  expect(await left('acme/temp')).toHaveLength(names.length + 1);
  expect(gateway.logs.find((line) => line.includes('stray.csv'))).toContain('invalid_stream');
});

it('fails a file past the cap once, and keeps it', async () => {
  await drop('small/x/a.csv', 'id\n1\n');
  for (const minutes of [2, 3]) await gateway.tick(minutesOn(minutes));
  const [id, ...others] = await batchesOf(gateway, 'small/x');
  expect([(await settled(gateway, id)).error?.code, others]).toEqual(['payload_too_large', []]);
  expect(await textIn(gateway.lake, 'landing/_drop/small/x/a.csv')).toBe('id\n1\n');
});

it('reaches a file behind ignored ones in one sweep', async () => {
  await Promise.all(Array.from({ length: 201 }, (_, n) => drop(`acme/full/.${n}`, 'x')));
  await drop('acme/full/z.csv', 'id\n1\n');
  await gateway.tick(minutesOn(2));
  expect(await batchesOf(gateway, 'acme/full')).toHaveLength(1);
});

it('counts a file as received when it was written, and not when the sweep found it', async () => {
  const { lastModified } = await drop('acme/times/a.csv', 'id\n1\n');
  await setTimeout(1100);
  await gateway.tick(minutesOn(2));
  const { received } = await settled(gateway, (await batchesOf(gateway, 'acme/times'))[0]);
  expect(Date.parse(received) - +lastModified).toBe(999);
});
