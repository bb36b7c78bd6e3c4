import { BlockBlobClient } from '@azure/storage-blob';
import { expect, it } from 'vitest';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { journalPage } from '../../src/consumers/reconcile/journal.ts';
import { rawPage } from '../../src/consumers/reconcile/raw.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { advance as copy } from '../../src/sources/uploads/copy-job.ts';
import { sweepDrops } from '../../src/sources/uploads/drop-folders.ts';
import { deliver, finish, logOf, run, runtimeOn, STREAM } from '../support/batches.ts';
import { startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { compact, land } from '../tables/support.ts';
import { minutesOn } from '../uploads/support.ts';

const CSV = 'sku,count\nA,1\n';

async function setUp() {
  const { lake, sasUrl } = await freshLake();
  const moveTo = (tier: string, path: string) =>
    new BlockBlobClient(sasUrl.replace('?', `/${path}?`)).setAccessTier(tier);
  const runtime = runtimeOn(lake, { key: 'sku' });
  const versionsOf = async (key: string) =>
    (await historyOf(runtime, STREAM, { key, limit: 10 })).versions;
  return { lake, sasUrl, runtime, moveTo, versionsOf };
}

it.each([
  ['payload', () => `raw/${STREAM}/first.json`],
  ['part', (batch) => batch.outputs[0]],
  ['manifest', (batch) => batch.manifest],
])('an archived %s holds up no history, compaction or reconciling', async (kind, pathOf) => {
  const { runtime, moveTo, versionsOf } = await setUp();
  await land(runtime, 'first', '{"sku":"F"}');
  const path = pathOf(await run(runtime, 'stock.csv', CSV));
  await land(runtime, 'later', '{"sku":"L"}');
  await moveTo('Archive', path);

  expect(await versionsOf('L')).toMatchObject([{ id: 'later' }]);
  await compact(runtime);
  const state = await tableStatus(runtime, STREAM);
  const leftOut = kind === 'manifest' ? [] : [{ path, reason: 'It is in the archive tier.' }];
  expect(state).toMatchObject({ rows: 3 - leftOut.length, unreadable: { latest: leftOut } });
  const { items } = await rawPage(runtime, STREAM, undefined);
  expect(items.filter(({ fault }) => fault).map((item) => item.path)).toEqual([path]);
  expect((await journalPage(runtime, STREAM, undefined)).items).toHaveLength(3);
});

it('the history gets the rows of a rehydrated part once it is indexed anew', async () => {
  const { lake, runtime, moveTo, versionsOf } = await setUp();
  const { id, outputs } = await run(runtime, 'stock.csv', CSV);
  await moveTo('Archive', outputs[0]);
  expect(await versionsOf('A')).toEqual([]);
  await moveTo('Hot', outputs[0]);
  await lake.remove(`system/history/${STREAM}/state.json`);
  expect(await versionsOf('A')).toMatchObject([{ id }]);
});

it('a version stays in the history after its manifest is archived', async () => {
  const { runtime, moveTo, versionsOf } = await setUp();
  const { id, manifest } = await run(runtime, 'stock.csv', CSV);
  expect(await versionsOf('A')).toMatchObject([{ id, digest: expect.any(String) }]);
  await moveTo('Archive', manifest);
  expect(await versionsOf('A')).toMatchObject([{ id, digest: null }]);
});

it('a batch whose file is archived fails by name, and is replayed once it is back', async () => {
  const { lake, runtime, moveTo } = await setUp();
  const id = await deliver(runtime, 'stock.csv', CSV);
  const { path } = (await logOf(lake, id)).file;
  await moveTo('Archive', path);
  const batch = await finish(runtime, id);
  expect(batch).toMatchObject({ state: 'failed', error: { code: 'file_archived' } });
  await moveTo('Hot', path);
  const again = await replayBatch(runtime, batch, 'admin');
  expect(await finish(runtime, again.id)).toMatchObject({ state: 'done', rows: { accepted: 1 } });
});

it('a file that is dropped into the archive tier fails its batch, and stays', async () => {
  const { lake, runtime, moveTo } = await setUp();
  const path = `landing/_drop/${STREAM}/stock.csv`;
  await lake.create(path, Buffer.from(CSV), { contentType: 'text/csv' });
  await moveTo('Archive', path);
  await sweepDrops(runtime, minutesOn(2));
  const [id] = runtime.started;
  expect(await copy(runtime, id, () => {})).toEqual({ done: true });
  expect(await logOf(lake, id)).toMatchObject({
    state: 'failed',
    error: { code: 'file_archived' },
  });
  expect(await pathsIn(lake, 'landing/')).toEqual([path]);
});

it('an archived entry of the quarantine holds up the replay of no other', async () => {
  const { sasUrl, moveTo } = await setUp();
  const gateway = await startGateway({ sasUrl });
  try {
    const paths = [];
    for (const id of ['a', 'b'])
      paths.push((await gateway.ingest(STREAM, id, '{')).body.quarantine);
    await moveTo('Archive', paths[0]);
    const { body } = await gateway.json('POST', '/quarantine/replay', { paths });
    expect(body.items).toMatchObject([
      { status: 'refused', message: expect.stringContaining('archive tier') },
      { status: 'refused', code: 'invalid_json' },
    ]);
  } finally {
    await gateway.stop();
  }
});
