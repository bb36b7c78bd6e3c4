import { expect, test, vi } from 'vitest';
import { compareWithin, recordSide } from '../../src/consumers/diff/document/answer.ts';
import { follow, updateHistory } from '../../src/consumers/history/update.ts';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { forgetInDiffs } from '../../src/consumers/retention/erasure/copies.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { goesOn, stepOf } from '../support/journal.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { landSegment } from '../support/segments.ts';
import { compact } from '../tables/support.ts';

async function streamKeyedBy(key: unknown) {
  const runtime = runtimeOn((await freshLake()).lake, { key });
  const scope = { background: () => {} };
  return {
    runtime,
    send: (id: string, text: string, contentType = 'application/json') =>
      ingest(
        runtime,
        { stream: STREAM, id, sender: 'test', body: Buffer.from(text), contentType },
        scope
      ),
    history: (key: string, page = {}) => historyOf(runtime, STREAM, { key, limit: 100, ...page }),
    indexFiles: () => pathsIn(runtime.lake, 'system/history/'),
  };
}

const idsOf = ({ versions }) => versions.map(({ id }) => id);

test('versions come in order, and one value in any format is folded', async () => {
  const { runtime, send, history, indexFiles } = await streamKeyedBy('sku');
  const { path, digest } = await send('z', '{"sku":"SECRET","qty":1}');
  await send('y', 'qty: 1.0\nsku: SECRET', 'application/yaml');
  await send('x', '{"sku":"B"}\n{"qty":5}\n{"sku":"SECRET","qty":2}', 'application/x-ndjson');
  await history('B');
  await send('w', '{"sku":"SECRET","qty":1}');
  expect(await history('SECRET')).toMatchObject({
    versions: [{ id: 'z', path, digest, repeats: 1 }, { id: 'x', line: 3 }, { id: 'w' }],
    cursor: null,
    complete: true,
  });
  expect((await history('SECRET', { limit: 2 })).cursor).toBe('2');
  expect(idsOf(await history('SECRET', { cursor: 2 }))).toEqual(['w']);
  expect(idsOf(await history('none'))).toEqual([]);
  for (const file of await indexFiles()) {
    expect(await textIn(runtime.lake, file)).not.toContain('SECRET');
  }
});

test('the rows of a superseded batch are versions, and racing small steps count each once', async () => {
  const { runtime, history } = await streamKeyedBy(['sku', 'day']);
  const file = (qty: number) => `sku,day,qty\nA,1,${qty}\nB,1,7\nC,1,7\n`;
  const first = await run(runtime, 's.csv', file(1));
  const batches = [first, await run(runtime, 's.csv', file(2), { corrects: first.id })];
  const step = () => updateHistory(runtime, STREAM, 2, { reads: 99, bytes: 1e6, rows: 2 });
  while (!(await Promise.all([step(), step()])).includes(true));
  expect((await history('[ "A", 1 ]')).versions).toMatchObject(
    batches.map(({ id, outputs }) => ({ id, path: outputs[0], line: 1, repeats: 0 }))
  );
  expect((await history('["C","1"]')).versions).toMatchObject([{ line: 3, repeats: 1 }]);
  await expect(history('A')).rejects.toMatchObject({ code: 'invalid_request' });
});

test('the follower indexes a large batch in a few requests', async () => {
  const { runtime, history } = await streamKeyedBy('id');
  const rows = Array.from({ length: 120_000 }, (_, id) => `{"id":${id}}`);
  await run(runtime, 'big.ndjson', rows.join('\n'));
  const read = vi.spyOn(runtime.lake, 'read');
  const create = vi.spyOn(runtime.lake, 'create');
  while (goesOn(await stepOf(follow, runtime, STREAM)));
  expect(read.mock.calls.length + create.mock.calls.length).toBeLessThan(20);
  create.mockClear();
  expect((await history('119999')).versions).toMatchObject([{ line: 120_000, repeats: 0 }]);
  expect(create).not.toHaveBeenCalled();
});

test('many small steps leave few runs', async () => {
  const { send, history, indexFiles } = await streamKeyedBy('id');
  for (let n = 0; n < 12; n++) {
    await send(`v${n}`, `{"id":1,"n":${n}}`);
    expect((await history('1')).versions).toHaveLength(n + 1);
  }
  expect((await indexFiles()).length).toBeLessThanOrEqual(5);
});

test('erasure takes out whatever has left the lake', async () => {
  const { runtime, send, history } = await streamKeyedBy('id');
  const sent = [
    await send('a', '{"id":1}'),
    await send('b', '{"id":2}'),
    await send('c', '{"id":3}'),
  ];
  const all = async () => [await history('1'), await history('2'), await history('3')].map(idsOf);
  expect(await all()).toEqual([['a'], ['b'], ['c']]);
  for (const { path } of sent.slice(0, 2)) await runtime.lake.remove(path);
  await forgetInDiffs(runtime, STREAM);
  expect(await all()).toEqual([[], [], ['c']]);
});

test('a changed key setting makes the index anew, and none is refused', async () => {
  const { runtime, send, history } = await streamKeyedBy('id');
  await send('a', '{"id":1,"order":{"no":2}}');
  await history('1');
  runtime.config.streams[STREAM].key = '/order/no';
  expect([await history('1'), await history('2')].map(idsOf)).toEqual([[], ['a']]);
  runtime.config.streams[STREAM].key = undefined;
  await expect(history('2')).rejects.toMatchObject({ code: 'no_record_key' });
});

test("the changes between two versions leave out other entities' documents and lines", async () => {
  const { runtime, send, history } = await streamKeyedBy('id');
  await send('a', 'id: 2\nv: other\n---\nid: 1\nv: 1\n', 'application/yaml');
  await send('b', 'id: 1\nv: 2\n---\nid: 3\n', 'application/yaml');
  await send('c', '{"id":4}\n{"id":1,"v":3}', 'application/x-ndjson');
  await landSegment(runtime, 1, [{ events: { x: '{"id":5}', y: '{"id":1,"v":4}' } }]);
  const { versions } = await history('1');
  expect(versions.map(({ current }) => current)).toEqual([false, false, false, true]);
  for (const [n, to] of versions.slice(1).entries()) {
    const sides = { from: versions[n], to };
    const load = (name) => recordSide(runtime.lake, sides[name].path, sides[name].ordinal);
    const { bytes } = await compareWithin(load, 'patch');
    expect(JSON.parse(`${Buffer.from(bytes)}`).changes).toEqual([
      { op: 'replace', path: '/v', value: n + 2 },
    ]);
  }
  await expect(recordSide(runtime.lake, versions[0].path, 2)).rejects.toThrow('has no record 2');
});

test('the follower indexes a large batch from the table once its parts are deleted', async () => {
  const { runtime, history } = await streamKeyedBy('id');
  const rows = Array.from({ length: 110_000 }, (_, id) => `{"id":${id}}`);
  await run(runtime, 'big.ndjson', rows.join('\n'));
  await compact(runtime);
  for (const path of await pathsIn(runtime.lake, 'raw/')) await runtime.lake.remove(path);
  while (goesOn(await stepOf(follow, runtime, STREAM)));
  for (const key of ['0', '99999', '100000', '109999']) {
    expect((await history(key)).versions).toMatchObject([{ repeats: 0, current: true }]);
  }
});
