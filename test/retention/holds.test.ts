import { expect, test } from 'vitest';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { listBatches } from '../../src/sources/batches/log.ts';
import { finish, logOf, run, STREAM } from '../support/batches.ts';
import { compact } from '../tables/support.ts';
import { erase, fresh, holdersOf, reconcile, retain } from './support.ts';

const MARK = 'Zq7secret';
const AT_ONCE = { retention: { originals: { afterDays: 0 }, raw: { afterDays: 0 } } };

test('retention keeps a held file, and an erasure discards its batch', async () => {
  const runtime = fresh(AT_ONCE);
  const { lake } = runtime;
  const first = await run(runtime, 'a-2026-01-01.csv', 'v\nother\n');
  const held = await run(runtime, 'a-2026-01-01.csv', `v\n${MARK}\n`);
  await compact(runtime);
  expect((await retain(runtime)).deleted).toContain(first.file.path);
  expect(await holdersOf(lake, MARK)).toEqual([held.file.path]);

  expect((await erase(runtime, held.id, true)).blobs).toMatchObject([{ path: held.file.path }]);
  expect((await logOf(lake, held.id)).state).toBe('held');
  await erase(runtime, held.id);
  expect(await holdersOf(lake, MARK)).toEqual([]);
  expect(await logOf(lake, held.id)).toMatchObject({ error: { code: 'batch_discarded' } });
  expect((await listBatches(lake, STREAM, { state: 'held' })).items).toEqual([]);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('a file that a restoration reads stays until that is done', async () => {
  const runtime = fresh(AT_ONCE);
  const { id, file } = await run(runtime, 'a.csv', 'v\n1\n');
  const logged = () => logOf(runtime.lake, id);
  await finish(runtime, (await withdraw(runtime, await logged(), { sender: '' })).id);
  const restoration = await restore(runtime, await logged(), '', undefined);
  await compact(runtime);
  expect((await retain(runtime)).kept).toContain('A restoration needs the file.');
  expect((await finish(runtime, restoration.id)).rows.accepted).toBe(1);
  await compact(runtime);
  expect((await retain(runtime)).deleted).toContain(file.path);
});
