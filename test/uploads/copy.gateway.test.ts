import { BlockBlobClient } from '@azure/storage-blob';
import { expect, it, vi } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import type { Runtime } from '../../src/pipeline/runtime.ts';
import { readBatch } from '../../src/sources/batches/log.ts';
import { advance } from '../../src/sources/uploads/copy-job.ts';
import { sweepDrops } from '../../src/sources/uploads/drop-folders.ts';
import { landFile } from '../../src/sources/uploads/land.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { MIB, minutesOn, sha256 } from './support.ts';

const PATH = 'landing/_drop/acme/x/a.csv';

/** A real lake, with the steps left to the test. */
async function setUp() {
  const { sasUrl, lake } = await freshLake();
  const jobs: string[][] = [];
  const runtime = {
    lake,
    config: configSchema.parse({}),
    now: () => new Date(),
    startJob: async (...job: string[]) => void jobs.push(job),
  } as unknown as Runtime;
  const drop = (bytes: Buffer) =>
    new BlockBlobClient(sasUrl.replace('?', `/${PATH}?`)).uploadData(bytes, {
      blockSize: 8 * MIB,
      maxSingleShotSize: MIB,
    });
  const sweep = (minutes: number) => sweepDrops(runtime, minutesOn(minutes));
  const step = (id: string, on = runtime) => advance(on, id, () => {});
  const keptPath = async (id: string) => (await readBatch(lake, id))?.file?.path as string;
  return { lake, runtime, jobs, drop, sweep, step, keptPath };
}

it('copies a large file in steps, each going on from the last', async () => {
  const { lake, jobs, drop, sweep, step, keptPath } = await setUp();
  const bytes = Buffer.alloc(65 * MIB, 'a period of 23 letters.');
  await drop(bytes);
  await sweep(2);
  const [[, id]] = jobs;
  expect(await step(id)).toEqual({ done: false });
  const staging = vi.spyOn(lake, 'stageBlock');
  expect(await step(id)).toEqual({ done: true });
  expect(staging.mock.calls.map(([, block]) => block.length)).toEqual([MIB]);
  expect(sha256((await lake.read(await keptPath(id)))?.bytes ?? '')).toBe(sha256(bytes));
});

it('loses nothing, whichever request a copy dies at', async () => {
  const { lake, runtime, jobs, drop, sweep, step, keptPath } = await setUp();
  for (let last = 0, isDone = false; !isDone; last++) {
    await drop(Buffer.from(`id\n${last}\n`));
    await sweep(2);
    const [, id] = jobs.at(-1) as string[];
    let left = last;
    const credential = {
      refused: () => false,
      current: () => (left-- > 0 ? lake.credential.current() : Promise.reject(new Error('Killed'))),
    };
    isDone = await step(id, {
      ...runtime,
      lake: Object.assign(Object.create(lake), { credential }),
    }).then(
      ({ done }) => done,
      () => false
    );
    await step(id);
    expect(await textIn(lake, await keptPath(id))).toBe(`id\n${last}\n`);
    expect([
      ...(await pathsIn(lake, PATH)),
      ...(await pathsIn(lake, 'system/uploads/copies/')),
    ]).toEqual([]);
    if (isDone) expect(last).toBeGreaterThan(8);
  }
});

it('leaves a file that was replaced just after its copy', async () => {
  const { lake, runtime, jobs, drop, sweep, step, keptPath } = await setUp();
  await drop(Buffer.from('first'));
  await sweep(2);
  const [[, id]] = jobs;
  await step(id, { ...runtime, startJob: async () => void (await drop(Buffer.from('second'))) });
  expect([await textIn(lake, await keptPath(id)), await textIn(lake, PATH)]).toEqual([
    'first',
    'second',
  ]);
});

it('dates a file by when it was taken, however late its copy ends', async () => {
  const { lake, runtime, jobs, drop, sweep, step } = await setUp();
  await drop(Buffer.from('id\n1\n'));
  await sweep(2);
  const [[, id]] = jobs;
  await step(id, { ...runtime, now: () => minutesOn(30) });
  expect(Date.parse((await readBatch(lake, id))?.received as string)).toBeLessThan(Date.now());
});

it('keeps the first of two files under one id', async () => {
  const { lake, runtime } = await setUp();
  const file = { id: 'run-1', stream: 'acme/x', name: 'a.csv', sender: 'test' } as Parameters<
    typeof landFile
  >[1];
  await landFile(runtime, file, [Buffer.from('first')]);
  const again = await landFile(runtime, file, [Buffer.from('the second')]);
  expect([again.file?.size, await textIn(lake, again.file?.path as string)]).toEqual([5, 'first']);
});
