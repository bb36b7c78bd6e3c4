import { expect, it } from 'vitest';
import { createJson, readJson } from '../../src/lake/json-blob.ts';
import { sweepDrops } from '../../src/sources/uploads/drop-folders.ts';
import {
  keepIfReused,
  removeEmptyDirectories,
} from '../../src/sources/uploads/empty-directories.ts';
import { nextPage } from '../../src/sources/uploads/sweep.ts';
import { runtimeOn } from '../support/batches.ts';
import { freshLake, lakeAt, pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { startProxy } from '../support/proxy.ts';

it('starts over when the lake refuses the marker that was stored', async ({ onTestFinished }) => {
  const proxy = await startProxy((await freshLake()).sasUrl, { adls: true });
  onTestFinished(proxy.stop);
  const lake = lakeAt(proxy.sasUrl);
  const state = 'system/uploads/sweeps/drops.json';
  await createJson(lake, state, { format: 1, cursor: 'of another account' });
  await createJson(lake, 'waiting/a.json', {});
  const found = [];
  do found.push(...(await nextPage(lake, 'drops', 'waiting/')).files);
  while ((await readJson(lake, state)).value.cursor);
  expect(found).toMatchObject([{ path: 'waiting/a.json' }]);
});

it('gives 200 files a run, and passes over none', async () => {
  const lake = memoryLake();
  for (let n = 0; n < 1450; n++) await createJson(lake, `waiting/${n}`, {});
  const runs = [];
  for (let run = 0; run < 8; run++) runs.push((await nextPage(lake, 'drops', 'waiting/')).files);
  expect(runs.map(({ length }) => length)).toEqual([...Array(7).fill(200), 50]);
  expect(new Set(runs.flat()).size).toBe(1450);
});

const ORDERS = 'landing/_drop/acme/orders';
const daysOn = (days: number) => new Date(Date.UTC(2026, 0, 1 + days));

async function withDirectories(onTestFinished) {
  const proxy = await startProxy((await freshLake()).sasUrl, { adls: true });
  onTestFinished(proxy.stop);
  const left = () =>
    [...proxy.adls.directories]
      .filter((path) => path.startsWith(`${ORDERS}/`))
      .map((path) => path.slice(ORDERS.length + 1));
  return { proxy, lake: lakeAt(proxy.sasUrl), left };
}

it('one sweep finds a file behind 3,000 empty directories', async ({ onTestFinished }) => {
  const { proxy, lake, left } = await withDirectories(onTestFinished);
  for (let n = 0; n < 3000; n++) proxy.adls.makeDirectory(`${ORDERS}/2026-01-01/${n}`);
  await createJson(lake, `${ORDERS}/z.json`, {});
  const runtime = runtimeOn(lake);
  await removeEmptyDirectories(lake, daysOn(0));
  const later = new Date(Math.max(Date.now(), +daysOn(43)) + 120_000);
  await sweepDrops(runtime, later);
  expect(runtime.started).toHaveLength(1);
  // The lake's first page may be an empty one.
  await sweepDrops(runtime, later);
  expect(left().length).toBeLessThan(3001);
});

it("removes the directories of past deliveries, and none of a partner's own", async ({
  onTestFinished,
}) => {
  const { proxy, lake, left } = await withDirectories(onTestFinished);
  const Acl = 'user::rwx,group::r-x,other::---,user:north:rwx,default:user:north:rwx';
  const stay = {
    inbox: {},
    store_20240117: {},
    '2026': {},
    '2026/1': {},
    '2026/1/store-1': {},
    '2026-01': {},
    '2026-01/week1': {},
    north: { Acl },
    'named-2026-01-01': { Acl },
    'owned-2026-01-01': { Owner: '1001' },
    'grouped-2026-01-01': { Group: '7' },
    'untold-2026-01-01': { Acl: '' },
    'full-2026-01-01': {},
  };
  const go = {
    '2026/1/1': {},
    '2026/1/1/hour=4': {},
    'north/dt=2025-12-31': { Acl, Owner: 'north' },
    '0f8fad5b-d9cb-469f-a165-70867728950e': {},
  };
  for (const [name, access] of Object.entries({ ...stay, ...go })) {
    proxy.adls.makeDirectory(`${ORDERS}/${name}`, access);
  }
  proxy.adls.makeDirectory('landing/_drop/acme/2026-01-01');
  await createJson(lake, `${ORDERS}/full-2026-01-01/a.tmp`, {});
  const sweep = async (time: Date) => {
    for (let turn = 0; turn < 9; turn++) await removeEmptyDirectories(lake, time);
    return left().sort();
  };
  await sweep(daysOn(0));
  expect(await sweep(daysOn(41))).toEqual(Object.keys({ ...stay, ...go }).sort());
  expect(await sweep(daysOn(43))).toEqual(Object.keys(stay).sort());
  expect(proxy.adls.directories).toContain('landing/_drop/acme/2026-01-01');
});

it('keeps a directory that a partner comes back to, whatever its name', async ({
  onTestFinished,
}) => {
  const { proxy, lake, left } = await withDirectories(onTestFinished);
  const uuid = '0f8fad5b-d9cb-469f-a165-70867728950';
  const reused = [`${uuid}e`, 'joined-2026-01-01'];
  for (const name of [...reused, `${uuid}f`, 'inbox']) {
    proxy.adls.makeDirectory(`${ORDERS}/${name}`);
  }
  const sweep = async (day: number) => {
    for (let turn = 0; turn < 9; turn++) await removeEmptyDirectories(lake, daysOn(day));
    return left().sort();
  };
  // They are old, but nobody has watched them yet.
  expect(await sweep(100)).toHaveLength(4);
  for (const [name, day] of [...[...reused, 'inbox'].map((name) => [name, 130]), [`${uuid}f`, 1]]) {
    await keepIfReused(lake, { path: `${ORDERS}/${name}/a.csv`, modified: daysOn(day) });
  }
  expect(await sweep(136)).toEqual([...reused, 'inbox'].sort());
  expect(await pathsIn(lake, ORDERS)).toEqual(reused.map((name) => `${ORDERS}/${name}/.keep`));
});
