import { expect, test, vi } from 'vitest';
import { advance } from '../../src/consumers/check.ts';
import { memoryLake } from '../support/memory-lake.ts';

async function lakeWith(paths: string[]) {
  const lake = memoryLake();
  for (const path of paths) await lake.create(path, Buffer.from('1'), { contentType: '' });
  return lake;
}

/** Takes each job of one check once, and gives those that a runner would try again. */
async function check(lake, isBroken = (_stream: string) => false, jobs = ['']) {
  vi.spyOn(console, 'log').mockImplementation(() => {});
  const called: string[] = [];
  const others: string[] = [];
  const failed: string[] = [];
  const call = async (stream: string) => {
    called.push(stream);
    if (isBroken(stream)) throw new Error('broken');
  };
  const startJob = async (kind, id) =>
    void (kind === 'check' ? jobs.push(id) : others.push(`${kind} ${id}`));
  const runtime = { lake, config: { streams: {} }, journal: { call }, startJob };
  for (const id of jobs) await advance(runtime, id, () => {}).catch(() => failed.push(id));
  return { called, others, failed };
}

test('calls every stream that has payloads or a journal, and resumes open erasures', async () => {
  const many = Array.from({ length: 1100 }, (_, n) => `big/t${n}`);
  const lake = await lakeWith([
    ...many.map((stream) => `raw/${stream}/a.json`),
    'raw/_temporary/0/part',
    'system/journal/old/emptied/segments/999999999998.json',
    'system/erasures/old/emptied/name',
  ]);
  const { called, others, failed } = await check(lake);
  expect(called.sort()).toEqual([...many, 'old/emptied'].sort());
  expect([others, failed]).toEqual([['spills ', 'erasure old/emptied name'], []]);
});

test('a stream that cannot be checked is tried again alone', async () => {
  const lake = await lakeWith(['a', 'b', 'c'].map((type) => `raw/shop/${type}/1.json`));
  const { called, failed } = await check(lake, (stream) => stream === 'shop/b');
  expect(new Set(called).size).toBe(3);
  expect(await check(lake, undefined, failed)).toMatchObject({ called: ['shop/b'], failed: [] });
});
