// A correction removes the rows of the batch that it supersedes: all of them, and no others.

import { expect, onTestFinished, test } from 'vitest';
import { readCursor } from '../../src/consumers/sinks/cursor.ts';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { finish, logOf, run, runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, goesOn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { cosmosSink, tableSink } from '../support/sinks.ts';
import { land } from '../tables/support.ts';

const isRemoval = ({ body }) => /\bdelete\b/i.test(body);

async function delivering(start = cosmosSink) {
  const sink = await start();
  onTestFinished(() => sink.stop());
  const runtime = { ...runtimeOn(memoryLake()), secret: (name) => sink.env[name] };
  const out = { ...sink.settings, timeoutSeconds: 30 };
  const configure = (settings = {}) => {
    runtime.config = configSchema.parse({
      sinks: { out, renamed: out },
      streams: { [STREAM]: { key: 'k', supersede: true, deliver: ['out'], ...settings } },
    });
  };
  configure();
  const file = (name: string, records: object[]) =>
    run(runtime, `${name}.ndjson`, records.map((each) => `${JSON.stringify(each)}\n`).join(''));
  const payload = async (id: string, record: object) => {
    await land(runtime, id, JSON.stringify(record));
    await commitLanded(runtime, STREAM);
  };
  /** Does what is due, and leaves the retries that must wait. */
  const deliver = async (name = 'out') => {
    while (goesOn(await stepOf(follow, runtime, STREAM, name)));
  };
  const rows = async () => {
    const store = await storeOf(runtime, STREAM);
    const found = await Promise.all([...'abcd'].map((key) => store.get(key)));
    return found.flatMap((row) => (row ? JSON.parse(row.json) : []));
  };
  return { sink, runtime, configure, file, payload, deliver, rows };
}

test.each([
  ['Table Storage', tableSink],
  ['Cosmos DB', cosmosSink],
])(
  'a removal that is repeated late leaves what others wrote meanwhile, in %s',
  async (_, start) => {
    const { sink, runtime, file, payload, deliver, rows } = await delivering(start);
    await file('day', [{ k: 'a' }, { k: 'b' }, { k: 'c' }, { k: 'd' }]);
    await deliver();
    sink.front.fault = (seen) => (isRemoval(seen) ? { status: 500 } : undefined);
    await file('day', [{ k: 'a', by: 'correction' }]);
    await deliver();
    await payload('p', { k: 'b', by: 'payload' });
    await file('other', [{ k: 'c', by: 'batch' }]);
    await deliver();
    expect(await rows()).toHaveLength(4);

    sink.front.fault = (seen) => (isRemoval(seen) ? 'lose-reply' : undefined);
    runtime.clock.ahead = 20_000;
    await deliver();
    sink.front.fault = () => undefined;
    runtime.clock.ahead = 400_000;
    await deliver();
    expect((await rows()).map(({ by }) => by)).toEqual(['correction', 'payload', 'batch']);
    expect((await readCursor(runtime.lake, { stream: STREAM, sink: 'out' })).retries).toEqual([]);
  }
);

test("a row that is replaced between a removal's look and its write stays", async () => {
  const { sink, runtime, file, deliver, rows } = await delivering(tableSink);
  await file('day', [{ k: 'a' }, { k: 'b' }, { k: 'c' }]);
  await deliver();
  await file('day', [{ k: 'a' }]);
  sink.front.fault = async (seen) => {
    if (!isRemoval(seen)) return undefined;
    sink.front.fault = () => undefined;
    const store = await storeOf(runtime, STREAM);
    const { etag, ...version } = (await store.versions(['b'])).get('b');
    const row = { ...version, key: 'b', path: `raw/${STREAM}/p.json`, json: '{"k":"b","v":2}' };
    await store.write([{ key: 'b', etag, body: store.pack(row).body }]);
  };
  await deliver();
  expect(await rows()).toEqual([{ k: 'a' }, { k: 'b', v: 2 }]);
});

test('a sink that is renamed removes the rows that it took under its old name', async () => {
  const { configure, file, deliver, rows } = await delivering();
  await file('day', [{ k: 'a' }, { k: 'b' }]);
  await deliver();
  await file('day', [{ k: 'a' }]);
  configure({ deliver: ['renamed'] });
  await deliver('renamed');
  expect(await rows()).toEqual([{ k: 'a' }]);
});

test('rows from before the stream had newestBy are removed too', async () => {
  const { configure, file, deliver, rows } = await delivering();
  await file('day', [{ k: 'a' }, { k: 'b' }]);
  await deliver();
  configure({ newestBy: 'at' });
  await file('day', [{ k: 'a', at: 1 }]);
  await deliver();
  expect(await rows()).toEqual([{ k: 'a', at: 1 }]);
});

test('the rows of a batch leave when it is withdrawn, and return when it is restored', async () => {
  const { runtime, file, deliver, rows } = await delivering();
  const after = async (started) => {
    await finish(runtime, (await started).id);
    await deliver();
    return rows();
  };
  const first = await file('day', [{ k: 'a' }, { k: 'b' }]);
  await deliver();
  await after(file('day', [{ k: 'a', v: 2 }, { k: 'c' }]));
  const restored = await restore(runtime, await logOf(runtime.lake, first.id), 'admin', 'replace');
  expect(await after(restored)).toEqual([{ k: 'a' }, { k: 'b' }]);
  const current = await logOf(runtime.lake, restored.id);
  expect(await after(withdraw(runtime, current, { sender: 'admin' }))).toEqual([]);
});
