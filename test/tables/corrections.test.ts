import { expect, test, vi } from 'vitest';
import { readTable } from '../../src/consumers/tables/table.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, liveRows } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});
vi.mock('../../src/consumers/tables/sizes.ts', async (original) => ({
  ...(await original()),
  MAX_UNAPPLIED: 2,
}));

const idsIn = async (lake) => (await liveRows(lake)).map(({ id }) => id);

test('a backlog of corrections to more files than the notes hold leaves no old row', async () => {
  const lake = memoryLake();
  const runtime = runtimeOn(lake, { supersede: 'same-name' });
  const send = async (round: number) => {
    const ids: string[] = [];
    for (const name of ['a', 'b', 'c']) {
      ids.push((await run(runtime, `${name}.ndjson`, `{"${name}":${round}}\n`)).id);
    }
    return ids;
  };
  await send(0);
  await compact(runtime);
  for (const round of [1, 2, 3, 4]) await send(round);
  const last = await send(5);
  await compact(runtime);
  expect(await idsIn(lake)).toEqual(last);
  expect((await readTable(lake, STREAM)).notes.unapplied).toEqual({});
});
