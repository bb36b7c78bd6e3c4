import { expect, onTestFinished, test } from 'vitest';
import { ended } from '../support/batches.ts';
import { cosmosSinkBy } from '../support/sinks.ts';
import { PATIENCE, startRig } from './rig.ts';

const STREAM = 'crm/people';

test('a container partitioned by a field follows deletes and a withdrawal, as the history does', async () => {
  const sink = await cosmosSinkBy('/shop');
  const settings = { key: ['shop', 'id'], newestBy: 'at', deletedWhen: { gone: true } };
  const config = {
    sinks: { out: { ...sink.settings, timeoutSeconds: 30 } },
    streams: { [STREAM]: { ...settings, deliver: ['out'] } },
  };
  const rig = await startRig({ config, env: sink.env });
  onTestFinished(() => Promise.all([rig.stop(), sink.stop()]));
  const get = async (path: string) => (await rig.json('GET', path)).body;
  const records = async () => (await get(`/records/${STREAM}`)).items.map(({ record }) => record);
  const [ada, bob] = [
    { shop: 'n', id: 1, at: 1 },
    { shop: 's', id: 2, at: 1 },
  ];
  const yaml = `---\n${JSON.stringify(bob)}\n---\n${JSON.stringify(ada)}\n`;
  await rig.ingest(STREAM, 'both', yaml, { 'content-type': 'application/yaml' });
  await expect.poll(records, PATIENCE).toEqual([ada, bob]);
  await rig.json('POST', `/compactions/${STREAM}`);

  const body = '{"shop":"n","id":1,"gone":true}\n';
  const sent = await rig.fetch(`/files/${STREAM}/left.ndjson`, { method: 'PUT', body });
  const { batch } = await sent.json();
  await ended(rig.lake, batch);
  await expect.poll(records, PATIENCE).toEqual([bob]);
  const key = encodeURIComponent('["n","1"]');
  expect((await get(`/records/${STREAM}/${key}`)).code).toBe('not_found');
  const history = async () => (await get(`/history/${STREAM}?key=${key}`)).versions;
  const [from, to] = await history();
  expect([from, to]).toMatchObject([
    { current: false, deleted: false },
    { current: true, deleted: true },
  ]);
  const sides = `from=${from.path}&fromOrdinal=${from.ordinal}&to=${to.path}&toOrdinal=${to.ordinal}`;
  expect((await get(`/diff?${sides}`)).changes).toEqual([
    { op: 'remove', path: '/at' },
    { op: 'add', path: '/gone', value: true },
  ]);

  expect((await rig.json('POST', `/batches/${batch}/withdraw`, {})).status).toBe(202);
  await expect.poll(records, PATIENCE).toEqual([ada, bob]);
  expect(await history()).toMatchObject([{ current: true }, { current: false }]);
}, 120_000);
