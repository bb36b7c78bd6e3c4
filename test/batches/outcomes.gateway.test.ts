import { describe, expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import {
  expectBatch,
  failBatch,
  newBatchId,
  receiveBatch,
} from '../../src/sources/batches/intake.ts';
import { readManifest, readPart } from '../../src/sources/batches/manifest.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { pastThreshold } from '../../src/sources/batches/steps/threshold.ts';
import {
  deliver,
  finish,
  logOf,
  outputOf,
  rejectedOf,
  run,
  runtimeOn,
  STREAM,
  step,
} from '../support/batches.ts';
import { eventsIn } from '../support/journal.ts';
import { freshLake, pathsIn } from '../support/lake.ts';

const [A, B] = ['id,v\n1,a\n', 'id,v\n1,b\n'];
const fresh = async (settings = {}) => runtimeOn((await freshLake()).lake, settings);

test('a batch publishes its parts and then a manifest, and reports that once', async () => {
  const runtime = await fresh();
  const { lake } = runtime;
  const id = await deliver(runtime, 'a.csv', A);
  while ((await logOf(lake, id)).work?.phase !== 'publish') await step(runtime, id);
  expect(await pathsIn(lake, 'raw/')).toEqual([]);
  const batch = await finish(runtime, id);
  await finish(runtime, id);
  const folder = `raw/${STREAM}/${id}`;
  expect(await pathsIn(lake, 'raw/')).toEqual([
    `${folder}/_manifest.json`,
    `${folder}/part-00000.ndjson`,
  ]);
  const [part] = (await readManifest(lake, `${folder}/_manifest.json`))?.parts ?? [];
  expect(Buffer.from(await readPart(lake, part)).toString()).toBe('{"id":"1","v":"a"}\n');
  expect((await lake.head(part.path))?.metadata.digest).toBe(part.digest);
  const data = {
    batch: id,
    name: 'a.csv',
    manifest: batch.manifest,
    rows: batch.rows,
    supersedes: [],
  };
  expect(await eventsIn(lake, STREAM)).toMatchObject([{ kind: 'batch.done', data }]);
  expect(await pathsIn(lake, 'system/batches/open/')).toEqual([]);
});

test('an upload is awaited, and then received or failed, once', async () => {
  const runtime = await fresh();
  const upload = () => ({ id: newBatchId(runtime.now()), stream: STREAM, name: 'a', sender: 'v' });
  const [kept, lost] = [upload(), upload()];
  const expired = new LakegateError('not_found', 'No file came.');
  expect(await expectBatch(runtime, kept)).toMatchObject({ state: 'received', awaitsFile: true });
  const calls = ['x', 'y', 'z'].map((path) => receiveBatch(runtime, { ...kept, path, size: 1 }));
  expect(new Set((await Promise.all(calls)).map(({ file }) => file?.path)).size).toBe(1);
  expect((await failBatch(runtime, kept.id, expired))?.state).toBe('received');
  await expectBatch(runtime, lost);
  await failBatch(runtime, lost.id, expired);
  expect((await receiveBatch(runtime, { ...lost, path: 'x', size: 1 })).state).toBe('failed');
  await finish(runtime, lost.id);
  expect(await eventsIn(runtime.lake, STREAM)).toMatchObject([{ kind: 'batch.failed' }]);
  expect((await finish(runtime, kept.id)).error?.code).toBe('landed_file_changed');
});

describe('a file that comes again', () => {
  test('publishes nothing twice, whatever its name and however many race', async () => {
    const runtime = await fresh();
    const ids = [];
    for (const name of ['a.csv', 'a.csv', 'b.csv']) ids.push(await deliver(runtime, name, A));
    const batches = await Promise.all([...ids, ids[0]].map((id) => finish(runtime, id)));
    batches.push(await run(runtime, 'c.csv', A));
    const all = await Promise.all(batches.map(({ id }) => finish(runtime, id)));
    const first = all.find(({ duplicateOf }) => !duplicateOf);
    for (const batch of all) {
      expect(batch).toMatchObject({ state: 'done', rows: first?.rows, outputs: first?.outputs });
      expect(batch.duplicateOf ?? batch.id).toBe(first?.id);
    }
    expect(await pathsIn(runtime.lake, 'raw/')).toHaveLength(2);
    const events = await eventsIn(runtime.lake, STREAM);
    expect(events.filter((event) => 'data' in event && event.data.manifest)).toHaveLength(1);
  });

  test.each(['012', '021', '102', '120', '201', '210'])(
    'A, B, A ends with A current when they finish as %s',
    async (order) => {
      const runtime = await fresh({ supersede: true });
      const ids: string[] = [];
      for (const file of [A, B, A]) ids.push(await deliver(runtime, 'a.csv', file));
      for (const index of order) await finish(runtime, ids[Number(index)]);
      const batches = await Promise.all(ids.map((id) => logOf(runtime.lake, id)));
      const current = batches.filter((batch) => !batch.supersededBy && !batch.duplicateOf);
      expect(batches.map(({ state }) => state)).toEqual(['done', 'done', 'done']);
      expect(current).toHaveLength(1);
      expect(await outputOf(runtime.lake, current[0])).toContain('"a"');
    }
  );

  test('is read after all when the first is superseded before its turn', async () => {
    const runtime = await fresh({ supersede: true });
    const first = await run(runtime, 'a.csv', A);
    const [second, third] = [
      await deliver(runtime, 'a.csv', B),
      await deliver(runtime, 'a.csv', A),
    ];
    await step(runtime, third);
    expect((await finish(runtime, second)).supersedes).toEqual([first.id]);
    expect(await finish(runtime, third)).toMatchObject({ supersedes: [second], rows: { read: 1 } });
  });

  test('adds to the first when the stream does not supersede', async () => {
    const runtime = await fresh({ supersede: false });
    const first = await run(runtime, 'a.csv', A);
    expect((await run(runtime, 'a.csv', B)).supersedes).toBeUndefined();
    expect((await run(runtime, 'a.csv', A)).duplicateOf).toBe(first.id);
  });

  test('supersedes nothing when it fails, and lands after a fix', async () => {
    const strict = await fresh({ maxRejected: 0 });
    const first = await run(strict, 'a.csv', A);
    const bad = await run(strict, 'a.csv', `${B}2,b,c\n`);
    expect(bad).toMatchObject({ state: 'failed', rows: { read: 2, accepted: 1, rejected: 1 } });
    expect(await rejectedOf(strict.lake, bad.id)).toMatchObject([{ line: 3, text: '2,b,c' }]);
    expect(await pathsIn(strict.lake, `raw/${STREAM}/${bad.id}/`)).toEqual([]);
    expect((await logOf(strict.lake, first.id)).supersededBy).toBeUndefined();
    const again = await run(runtimeOn(strict.lake, { supersede: true }), 'a.csv', `${B}2,b,c\n`);
    expect(again).toMatchObject({ state: 'done', supersedes: [first.id] });
  });
});

test.each([
  [undefined, 5_000_000, 50_000],
  [undefined, 1000, 100],
  [undefined, 10, 5],
  [undefined, 1, 0],
  ['29%', 100, 29],
  ['0.5 %', 1000, 5],
  [12, 1e6, 12],
])('maxRejected %s allows of %i rows %i', (setting, read, most) => {
  const fails = (rejected: number) =>
    pastThreshold(setting, { read, rejected, accepted: read - rejected }, true) !== undefined;
  expect([fails(most), fails(most + 1)]).toEqual([false, true]);
});

describe('a replay', () => {
  const typed = (type: string) => ({ mapping: { fields: { v: { type } } } });
  const file = `id,v\n1,1.5\n${'2,2\n'.repeat(80_000)}3,"x\ny"\n4,4.5\n5,5\n`;

  test('lands each rejected row once, and is superseded with its batch', async () => {
    const { lake } = await freshLake();
    const parent = await run(runtimeOn(lake, typed('integer')), 'a.csv', file);
    const replay = async (type: string) => {
      const runtime = runtimeOn(lake, typed(type));
      const stale = await logOf(lake, parent.id);
      const children = await Promise.all([1, 2, 3].map(() => replayBatch(runtime, stale, 'admin')));
      expect(new Set(children.map(({ id }) => id)).size).toBe(1);
      return finish(runtime, children[0].id);
    };
    const child = await replay('number');
    expect(child).toMatchObject({ replayOf: parent.id, rows: { read: 3, rejected: 1 } });
    expect(await outputOf(lake, child)).toBe('{"id":"1","v":1.5}\n{"id":"4","v":4.5}\n');
    const last = await replay('string');
    expect(await outputOf(lake, last)).toBe('{"id":"3","v":"x\\ny"}\n');
    expect((await replay('string')).id).toBe(last.id);
    const corrected = await run(
      runtimeOn(lake, typed('integer')),
      'a.csv',
      file.replace('1.5', '2'),
      { corrects: parent.id }
    );
    expect(corrected.supersedes).toEqual([parent.id, child.id, last.id]);
  });

  test('publishes nothing once its batch is superseded', async () => {
    const runtime = await fresh(typed('integer'));
    const parent = await run(runtime, 'a.csv', 'id,v\n1,1\n2,x\n');
    const child = await replayBatch(runtime, parent, 'admin');
    const corrected = await run(runtime, 'a.csv', 'id,v\n1,1\n', { corrects: parent.id });
    const late = await finish(runtimeOn(runtime.lake), child.id);
    expect(late).toMatchObject({ supersededBy: corrected.id, outputs: [] });
    await expect(replayBatch(runtime, corrected, 'admin')).rejects.toThrow('no rejected row');
  });

  test('of a failed batch reads its whole file', async () => {
    const runtime = await fresh(typed('integer'));
    const parent = await run(runtime, 'a.csv', A);
    expect(parent.error?.code).toBe('rejected_past_threshold');
    const child = await replayBatch(runtime, parent, 'admin');
    const batch = await finish(runtimeOn(runtime.lake), child.id);
    expect(await outputOf(runtime.lake, batch)).toBe('{"id":"1","v":"a"}\n');
  });
});
