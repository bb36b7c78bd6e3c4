// Random histories against a model: the table must equal `raw/`, and every version must be sound.

import { expect, test, vi } from 'vitest';
import { requestCommit, requestRebuild } from '../../src/consumers/tables/requests.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { finish, logOf, run, runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { blobsHolding, erase } from './erasing.ts';
import { commitsOf, optimize, rowsOfFiles, tally, unfitByColumn } from './history.ts';
import { compact, land, lineOf, liveRows, range, rowsInRaw, rowsInTable, step } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});
// Small files and pieces, so that a few dozen rows make large events and rewrites of several steps.
vi.mock('../../src/consumers/tables/sizes.ts', async (original) => ({
  ...(await original()),
  FILE_WEIGHT: 8000,
  PAGE_BYTES: 4000,
}));
vi.mock('../../src/consumers/records/read.ts', async (original) => ({
  ...(await original()),
  PIECE_BYTES: 2000,
}));
vi.mock('../../src/canonical/bytes.ts', async (original) => {
  const real = await original<typeof import('../../src/canonical/bytes.ts')>();
  return { ...real, linesOf: (bytes, most) => real.linesOf(bytes, most === 10_000 ? 6 : most) };
});

const SEEDS = range(Number(process.env.TABLE_SEEDS ?? 6));

function randomOf(seed: number) {
  let state = seed * 7919 + 1;
  return (count: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return Math.floor(state / 97) % count;
  };
}

function historyOf(seed: number, isAppendOnly: boolean) {
  const random = randomOf(seed);
  const pick = <Item>(items: Item[]) => items[random(items.length)];
  const lake = memoryLake();
  const runtime = runtimeOn(lake, { supersede: 'same-name', query: { everySeconds: 1 } });
  const payloads: string[] = [];
  const batches: string[] = [];
  const erased: string[] = [];
  let count = 0;
  const value = () => {
    const rare = isAppendOnly ? ['"n/a"'] : ['"n/a"', '1.5', '1e40'];
    return random(12) === 0 ? pick(rare) : `${random(100)}`;
  };
  const record = (id: string) => `{"kept":1,"n${random(4)}":${value()},"tag":"<${id}>"}`;
  const send = async (lines: number) => {
    const id = `p${count++}`;
    if (lines === 1) payloads.push(id);
    const body = range(lines).map(() => record(id));
    await land(runtime, id, body.join('\n'), `application/${lines > 1 ? 'x-ndjson' : 'json'}`);
  };
  const sendBatch = async () => {
    const name = isAppendOnly ? `${count++}.ndjson` : `${pick(['a', 'b'])}.ndjson`;
    const lines = range(1 + random(40)).map(() => record(`b${count++}`));
    batches.push((await run(runtime, name, lines.join('\n'))).id);
  };
  /** A few steps, of an instance that may die at any request. */
  const work = async () => {
    await commitLanded(runtime, STREAM);
    runtime.clock.ahead += 1000;
    let left = random(3) === 0 ? random(40) : Infinity;
    const dying = memoryLake(lake.blobs, async () => left-- <= 0 && Promise.reject('crash'));
    const instances = range(1 + random(2)).map(async () => {
      for (const _ of range(1 + random(3))) await step({ ...runtime, lake: dying });
    });
    for (const result of await Promise.allSettled(instances)) {
      if (result.status === 'rejected' && result.reason !== 'crash') throw result.reason;
    }
  };
  const appending = [
    ...range(4).map(() => () => send(1)),
    () => send(2 + random(30)),
    sendBatch,
    ...range(6).map(() => work),
    () => random(3) === 0 && optimize(lake, () => random(2) === 0),
    () => requestCommit(runtime, STREAM),
  ];
  const changing = [
    async () => {
      const [id] = payloads.splice(random(payloads.length + 1), 1);
      if (id === undefined || random(2) === 0) return;
      erased.push(id);
      await erase(runtime, id);
    },
    async () => {
      const batch = batches.length > 0 && (await logOf(lake, batches.at(-1)));
      if (!batch || batch.supersededBy || batch.duplicateOf || random(2) === 0) return;
      await finish(runtime, (await withdraw(runtime, batch, { sender: '' })).id);
    },
    () => random(5) === 0 && requestRebuild(runtime, STREAM),
  ];
  const moves = isAppendOnly ? appending : [...appending, ...changing];
  const superseded = async () => {
    const logs = await Promise.all(batches.map((id) => logOf(lake, id)));
    return logs.filter((batch) => batch.supersededBy).map(({ id }) => id);
  };
  return { lake, runtime, erased, batches, superseded, move: () => pick(moves)() };
}

test.each(SEEDS)('history %i leaves the rows of raw/, each with one _sequence', async (seed) => {
  const { lake, runtime, erased, superseded, move } = historyOf(seed, false);
  const sequences = new Map<string, number>();
  const sizes = new Map<string, number>();
  let highest = 0;
  for (const _ of range(150)) {
    await move();
    const rows = await liveRows(lake);
    const before = highest;
    expect(new Set(rows.map(lineOf)).size).toBe(rows.length);
    expect(new Set(rows.map(({ sequence }) => sequence)).size).toBe(rows.length);
    for (const row of rows) {
      const known = sequences.get(lineOf(row));
      if (known === undefined) expect(row.sequence).toBeGreaterThan(before);
      else expect(row.sequence).toBe(known);
      sequences.set(lineOf(row), row.sequence);
      highest = Math.max(highest, row.sequence);
    }
    // A payload or a batch is there whole or not at all.
    for (const [id, length] of Object.entries(tally(rows.map((row) => row.id)))) {
      expect(length).toBe(sizes.get(id) ?? length);
      sizes.set(id, length);
    }
  }
  await compact(runtime);
  expect(await rowsInTable(lake)).toEqual(await rowsInRaw(lake, { without: await superseded() }));
  for (const id of erased) expect(await blobsHolding(lake, `<${id}>`)).toEqual([]);
  const { state, unfit } = await tableStatus(runtime, STREAM);
  expect({ state, unfit }).toEqual({ state: 'current', unfit: await unfitByColumn(lake) });
});

test.each(SEEDS)('append-only history %i gives each row once, version by version', async (seed) => {
  const { lake, runtime, move } = historyOf(seed, true);
  for (const _ of range(150)) await move();
  await compact(runtime);
  const seen = [];
  const commits = commitsOf(lake);
  for (const { add, remove } of commits) {
    expect(remove.filter(({ dataChange }) => dataChange)).toEqual([]);
    const rows = await rowsOfFiles(
      lake,
      add.filter(({ dataChange }) => dataChange)
    );
    if (remove.length > 0) expect(rows).toEqual([]);
    seen.push(...rows);
  }
  expect(commits.some(({ remove }) => remove.length > 0)).toBe(true);
  expect(seen.map(({ sequence }) => sequence)).toEqual(range(seen.length).map((n) => n + 1));
  expect(seen.map(lineOf).sort()).toEqual(await rowsInRaw(lake));
});
