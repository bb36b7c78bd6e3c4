import { afterAll, expect, it } from 'vitest';
import { DAY_MS } from '../../../src/base/units.ts';
import { checkpointPath, commitPath } from '../../../src/consumers/tables/delta/log.ts';
import { maintain } from '../../../src/consumers/tables/delta/maintain.ts';
import { readSnapshot } from '../../../src/consumers/tables/delta/snapshot.ts';
import { freshLake, lakeAt, pathsIn } from '../../support/lake.ts';
import { startProxy } from '../../support/proxy.ts';
import {
  appending,
  appendMany,
  commitNext,
  emptyFile,
  FOLDER,
  LOG,
  merging,
  purgeAll,
  STREAM,
} from './support.ts';

const proxy = await startProxy((await freshLake()).sasUrl, { adls: true });
afterAll(() => proxy.stop());

it("commits, sweeps and purges under ADLS's rules, with lost replies", async () => {
  const lake = lakeAt(proxy.sasUrl);
  const toLose = new Set([
    commitPath(STREAM, 0),
    commitPath(STREAM, 7),
    checkpointPath(STREAM, 100),
  ]);
  proxy.fault = ({ method, path }) =>
    method === 'PUT' && toLose.delete(path) ? 'lose-reply' : undefined;
  await appendMany(lake, 101);
  expect(toLose.size).toBe(0);
  const { files } = await readSnapshot(lakeAt(proxy.sasUrl), STREAM);
  expect(files.size).toBe(101);

  const merged = await emptyFile(lake, 101);
  const snapshot = await commitNext(lake, merging(files.keys(), merged));
  const later = new Date(Date.now() + 9 * DAY_MS);
  while ((await maintain(lake, STREAM, snapshot, later, new Set())).nextAt);
  expect((await pathsIn(lake, FOLDER)).sort()).toEqual([
    checkpointPath(STREAM, 100),
    commitPath(STREAM, 100),
    commitPath(STREAM, 101),
    `${LOG}_last_checkpoint`,
    FOLDER + merged.path,
  ]);

  await emptyFile(lake);
  await purgeAll(lake);
  expect(await pathsIn(lake, FOLDER)).toHaveLength(4);
  const cold = lakeAt(proxy.sasUrl);
  expect((await commitNext(cold, appending(await emptyFile(cold)))).files.size).toBe(2);
});
