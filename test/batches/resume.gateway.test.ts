import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import {
  deliver,
  finish,
  logOf,
  outputOf,
  run,
  runtimeOn,
  STREAM,
  step,
} from '../support/batches.ts';
import { eventsIn } from '../support/journal.ts';
import { freshLake, pathsIn } from '../support/lake.ts';

const WRITES = ['create', 'replace', 'stageBlock', 'commitBlocks', 'remove'];

/** A lake whose every write is carried out, and then ends its caller the first time that it is made. */
function crashing(lake: Lake) {
  const made = new Set<string>();
  return new Proxy(lake, {
    get:
      (target, method: keyof Lake) =>
      async (path: string, ...rest: unknown[]) => {
        const result = await Reflect.apply(target[method], target, [path, ...rest]);
        const write = `${method} ${path} ${method === 'replace' ? rest[2] : ''}`;
        if (!WRITES.includes(method) || made.has(write)) return result;
        made.add(write);
        throw new LakegateError('lake_unavailable', 'Crashed.');
      },
  });
}

test('a crash after any write loses nothing and repeats nothing', async () => {
  const { lake } = await freshLake();
  const first = await run(runtimeOn(lake), 'a.csv', 'id,v\n1,a\n');
  const id = await deliver(runtimeOn(lake), 'a.csv', 'id,v\n1,b\n2,b\n3,b,c\n', {
    corrects: first.id,
  });
  const faulty = crashing(lake);
  let crashes = 0;
  while (!(await finish(runtimeOn(faulty), id).catch(() => undefined)))
    expect(++crashes).toBeLessThan(40);
  const batch = await logOf(lake, id);
  expect(crashes).toBeGreaterThan(12);
  expect(batch).toMatchObject({ rows: { read: 3, rejected: 1 }, supersedes: [first.id] });
  expect(await outputOf(lake, batch)).toBe('{"id":"1","v":"b"}\n{"id":"2","v":"b"}\n');
  expect((await logOf(lake, first.id)).supersededBy).toBe(id);
  expect(await eventsIn(lake, STREAM)).toMatchObject([{ subject: first.id }, { subject: id }]);
  expect(await pathsIn(lake, 'system/batches/open/')).toEqual([]);
});

// Long names make several steps of a small file.
const name = 'näme'.repeat(100);
const values = Array.from({ length: 52_000 }, (_, n) => `€${n}`.padEnd(40, '.'));
const text = `\ufeff${name};b\n${values.map((value) => `${value};"\n"\n`).join('')}`;
const large = gzipSync(Buffer.from(text, 'utf16le'));

test('two runners that take every step at once write each record once', async () => {
  const runtime = runtimeOn((await freshLake()).lake);
  const id = await deliver(runtime, 'a.csv.gz', large);
  while (!(await logOf(runtime.lake, id)).isClosed) {
    await Promise.all([step(runtime, id), step(runtimeOn(runtime.lake), id)]);
  }
  const batch = await logOf(runtime.lake, id);
  const expected = values.map((value) => `{"b":"\\n","${name}":"${value}"}\n`).join('');
  expect(batch.outputs).toHaveLength(4);
  expect((await outputOf(runtime.lake, batch)) === expected).toBe(true);
});

test('a checksum that fails after parts are written leaves none in raw/', async () => {
  const runtime = runtimeOn((await freshLake()).lake);
  const batch = await run(
    runtime,
    'a.csv.gz',
    Buffer.concat([large.subarray(0, -8), Buffer.alloc(8)])
  );
  expect(batch.error?.code).toBe('invalid_compression');
  expect(batch.rows.accepted).toBeGreaterThan(0);
  expect(await pathsIn(runtime.lake, 'raw/')).toEqual([]);
});

test('a batch whose blocks the lake has lost fails, leaves nothing, and can be replayed', async () => {
  const { lake } = await freshLake();
  const runtime = runtimeOn(lake);
  const stage = lake.stageBlock.bind(lake);
  vi.spyOn(lake, 'stageBlock')
    .mockImplementationOnce(stage)
    .mockImplementationOnce((path, body) => stage(`${path}.elsewhere`, body));
  const lost = await run(runtime, 'a.ndjson', `"${'x'.repeat(2 ** 20)}"\n`.repeat(12));
  expect(lost).toMatchObject({ state: 'failed', error: { code: 'parts_lost' } });
  expect(await pathsIn(lake, 'raw/')).toEqual([]);
  const again = await finish(runtime, (await replayBatch(runtime, lost, 'admin')).id);
  expect(again).toMatchObject({ state: 'done', rows: { accepted: 12 } });
});
