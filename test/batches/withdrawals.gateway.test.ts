import { expect, test } from 'vitest';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { csvRows, finish, liveRecords, logOf, run, runtimeOn } from '../support/batches.ts';
import { freshLake } from '../support/lake.ts';

async function fresh(settings = {}) {
  const runtime = runtimeOn((await freshLake()).lake, settings);
  const now = ({ id }) => logOf(runtime.lake, id);
  return {
    runtime,
    now,
    count: async () => (await liveRecords(runtime)).length,
    takeOut: async (batch) => withdraw(runtime, await now(batch), { sender: 'admin' }),
    bringBack: async (batch, action?) => restore(runtime, await now(batch), 'admin', action),
  };
}

test('a batch goes and returns any number of times, and a repeated request changes nothing', async () => {
  const { runtime, now, count, takeOut, bringBack } = await fresh();
  const first = await run(runtime, 'a.csv', csvRows(1, 5));
  await run(runtime, 'b.csv', csvRows(11, 2));
  let current = first;
  for (let round = 0; round < 3; round++) {
    await Promise.all([takeOut(current), takeOut(current)]);
    expect(await count()).toBe(2);
    expect((await now(current)).withdrawn?.by).toBe('admin');
    expect((await takeOut(current)).id).toBe((await now(current)).supersededBy);
    const restored = await Promise.all([bringBack(first), bringBack(first)]);
    expect(await count()).toBe(7);
    expect(restored[1].id).toBe(restored[0].id);
    expect((await bringBack(first)).id).toBe(restored[0].id);
    current = restored[0];
  }
});

test.each([
  ['replace', 500],
  ['add', 503],
])('a superseded batch asks, and with "%s" leaves %i rows', async (action, expected) => {
  const { runtime, count, bringBack } = await fresh();
  const first = await run(runtime, 'a.csv', csvRows(1, 500));
  const late = await run(runtime, 'a.csv', csvRows(501, 3), { corrects: first.id });
  await expect(bringBack(first)).rejects.toMatchObject({
    code: 'restore_needs_choice',
    details: { current: late.id },
  });
  await bringBack(first, action);
  expect(await count()).toBe(expected);
});

test("yesterday's snapshot can take the place of a bad one, and tomorrow's takes its place", async () => {
  const { runtime, count, bringBack } = await fresh({ supersede: true });
  const good = await run(runtime, 'c-2027-01-01.csv', csvRows(1, 30));
  await run(runtime, 'c-2027-01-02.csv', csvRows(1, 1));
  await bringBack(good, 'replace');
  expect(await count()).toBe(30);
  await run(runtime, 'c-2027-01-03.csv', csvRows(1, 31));
  expect(await count()).toBe(31);
});

test('neither a withdrawal nor a restoration touches a file that overtakes it', async () => {
  const { runtime, count, takeOut, bringBack } = await fresh({ supersede: true });
  const first = await run(runtime, 'c.csv', csvRows(1, 1));
  await takeOut(first);
  const second = await run(runtime, 'c.csv', csvRows(1, 2));
  expect(await count()).toBe(2);
  await bringBack(first, 'replace');
  await run(runtime, 'c.csv', csvRows(1, 3));
  expect(await count()).toBe(3);
  await expect(takeOut(second)).rejects.toMatchObject({ code: 'nothing_to_withdraw' });
});

test('a batch is withdrawn with its replayed rows and its retries', async () => {
  const strict = await fresh({ mapping: { fields: { v: { type: 'integer' } } } });
  const parent = await run(strict.runtime, 'a.csv', 'id,v\n1,1\n2,x\n');
  const retry = await run(strict.runtime, 'a.csv', 'id,v\n1,1\n2,x\n');
  const lenient = runtimeOn(strict.runtime.lake);
  const child = await finish(lenient, (await replayBatch(lenient, parent, 'admin')).id);
  expect(await strict.count()).toBe(2);
  for (const other of [retry, child])
    await expect(strict.takeOut(other)).rejects.toThrow(parent.id);
  await strict.takeOut(parent);
  expect(await strict.count()).toBe(0);
  await restore(lenient, await strict.now(parent), 'admin', undefined);
  expect(await liveRecords(lenient)).toHaveLength(2);
});

test('a batch whose file is gone is not restored, and what stands in its place stays', async () => {
  const { runtime, count, bringBack } = await fresh({ supersede: true });
  const first = await run(runtime, 'c.csv', csvRows(1, 1));
  await run(runtime, 'c.csv', csvRows(1, 2));
  await runtime.lake.remove(first.file.path);
  await expect(bringBack(first, 'replace')).rejects.toMatchObject({ code: 'nothing_to_restore' });
  expect(await count()).toBe(2);
});
