// What a sink of records holds after deletes, corrections, retention and changes of its stream's key.

import { expect, onTestFinished, test, vi } from 'vitest';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { changeCursor, readCursor } from '../../src/consumers/sinks/cursor.ts';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { statusOf } from '../../src/consumers/sinks/status.ts';
import { hashWith } from '../../src/pipeline/redaction/rewrite.ts';
import { erase, reconcile, retain, runErasure } from '../retention/support.ts';
import { run, STREAM } from '../support/batches.ts';
import { commitLanded } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { cosmosSink, cosmosSinkBy, tableSink } from '../support/sinks.ts';
import { compact, land, range } from '../tables/support.ts';
import { lines, streamInto } from './current.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const OUT = { stream: STREAM, sink: 'out' };
const KEYED = { key: 'k', newestBy: 'at', deletedWhen: { gone: true } };
const EXPIRING = { retention: { raw: { afterDays: 0 } } };

async function delivering(settings: object, start = cosmosSink) {
  const sink = await start();
  onTestFinished(() => sink.stop());
  const stream = streamInto({ out: sink, renamed: sink }, {});
  const { runtime } = stream;
  const configure = (next: object) => stream.configure({ deliver: ['out'], ...next });
  configure(settings);
  const deliver = (name = 'out') => stream.deliver([name]);
  const send = async (id: string, record: object, lateMs = 0) => {
    const now = () => new Date(+runtime.now() - lateMs);
    await land({ ...runtime, now }, id, JSON.stringify(record));
    await commitLanded(runtime, STREAM);
    await deliver();
  };
  const file = async (name: string, records: object[], corrects?: string) => {
    const { id } = await run(runtime, `${name}.ndjson`, lines(records), { corrects });
    await deliver();
    return id;
  };
  const expire = async () => {
    await compact(runtime);
    runtime.clock.ahead += 3_600_000;
    await retain(runtime);
    expect(await pathsIn(runtime.lake, 'raw/')).toEqual([]);
  };
  const status = async () => (await statusOf(runtime, STREAM))[0];
  return { ...stream, sink, configure, deliver, send, file, expire, status };
}

test.each([
  ['Table Storage', tableSink],
  ['Cosmos DB', cosmosSink],
])('a delete leaves nothing of the record in %s, and keeps older ones out', async (_, start) => {
  const { sink, runtime, send, records, record, status } = await delivering(KEYED, start);
  await send('a', { k: 'a', at: 5, name: 'Ada' });
  await send('b', { k: 'a', gone: true, name: 'Ada' });
  await send('c', { k: 'a', at: 4, name: 'Ada' });
  expect([await records(), await record('out', 'a')]).toEqual([{}, undefined]);
  expect(JSON.stringify(await sink.held())).not.toContain('Ada');
  expect(await status()).toMatchObject({ state: 'current', deadLetters: 0 });
  expect((await reconcile(runtime)).findings).toEqual([]);
  await send('d', { k: 'a', at: 6 });
  expect(await records()).toEqual({ a: { k: 'a', at: 6 } });
  // It was received before the delete, which therefore outranks it and all that it outranks.
  await send('e', { k: 'a', at: 7 }, 60_000);
  expect(await records()).toEqual({});
});

test('a record that a change feed outranked returns when a late change shows it to be later', async () => {
  const { send, records } = await delivering({ key: 'k' });
  const source = (lsn: number) => ({ connector: 'postgresql', lsn });
  const change = (lsn: number) => ({
    op: 'u',
    before: null,
    after: { k: 'a' },
    source: source(lsn),
  });
  await send('plain', { k: 'a' });
  await send('one', change(1));
  expect(await records()).toEqual({ a: change(1) });
  await send('two', change(2), 60_000);
  expect(await records()).toEqual({ a: { k: 'a' } });
});

test('a correction removes rows and brings others back after retention has emptied raw/', async () => {
  const { runtime, send, file, expire, records } = await delivering({ ...KEYED, ...EXPIRING });
  await send('p', { k: 'a', at: 1 });
  await file('first', [{ k: 'b', at: 5 }]);
  const wrong = await file(
    'second',
    [...'abc'].map((k) => ({ k, at: 9 }))
  );
  await expire();
  await file('third', [{ k: 'b', at: 2 }], wrong);
  expect(await records()).toEqual({ a: { k: 'a', at: 1 }, b: { k: 'b', at: 5 } });
  const { versions } = await historyOf(runtime, STREAM, { key: 'a', limit: 9 });
  expect(versions.filter(({ current }) => current)).toMatchObject([{ id: 'p' }]);
});

test('a new sink gets from the table what retention has deleted', async () => {
  const { runtime, configure, deliver, expire, records } = await delivering({});
  configure({ ...KEYED, ...EXPIRING, deliver: [] });
  await land(runtime, 'p', '{"k":"a","at":1}');
  await commitLanded(runtime, STREAM);
  await expire();
  configure(KEYED);
  await deliver();
  expect(await records()).toEqual({ a: { k: 'a', at: 1 } });
});

test('a small correction asks the store only about its own keys', async () => {
  const { sink, runtime, file, records } = await delivering({ key: 'k' });
  await file(
    'all',
    range(300).map((k) => ({ k }))
  );
  const wrong = await file('one', [{ k: 7, v: 'wrong' }]);
  await compact(runtime);
  sink.front.requests.length = 0;
  await file('fixed', [{ k: 'other' }], wrong);
  expect(sink.front.requests.length).toBeLessThan(12);
  expect((await records())[7]).toEqual({ k: 7 });
});

test('a change of key goes on through failures, merges and new records', async () => {
  const settings = { key: 'k', ...EXPIRING };
  const { sink, runtime, configure, file, expire, step, send, deliver, records, status } =
    await delivering(settings, tableSink);
  const all = range(1100).map((n) => ({ k: `k${n}`, j: `j${n}` }));
  await file('all', all);
  await expire();
  configure({ ...settings, key: 'j' });
  expect(await status()).toMatchObject({ state: 'behind', refilling: true });
  await step('out');
  await step('out');
  sink.front.fault = () => ({ status: 500 });
  await deliver();
  expect(await status()).toMatchObject({ state: 'retrying', reason: 'The sink answered 500.' });
  sink.front.fault = () => undefined;
  await send('new', { j: 'new' });
  await compact(runtime);
  runtime.clock.ahead += 10_000;
  await deliver();
  expect(Object.keys(await records()).sort()).toEqual([...all.map(({ j }) => j), 'new'].sort());
  expect(await status()).toMatchObject({ state: 'current', deadLetters: 0 });
}, 120_000);

test('a sink that is renamed while the key changes keeps no row under the old one', async () => {
  const { configure, send, deliver, records } = await delivering({ key: 'k' });
  await send('p', { k: 'a', j: 'b' });
  configure({ key: 'j', deliver: ['renamed'] });
  await deliver('renamed');
  expect(Object.keys(await records('renamed'))).toEqual(['b']);
});

test.each([
  ['the same key is not refilled', 'k', 'a', false],
  ['another key is refilled', 'j', 'b', true],
])('a sink of release 0.1.0 with %s', async (_, key, held, isWritten) => {
  const { sink, runtime, configure, send, deliver, records } = await delivering(
    { key: 'k' },
    tableSink
  );
  await send('p', { k: 'a', j: 'b' });
  const store = await storeOf(runtime, STREAM);
  const { body } = store.pack({ ...(await store.get('a')), rule: undefined });
  await store.write([{ key: 'a', body, etag: (await store.versions(['a'])).get('a').etag }]);
  await changeCursor(runtime.lake, OUT, ({ rule: _rule, isFirstRule: _is, ...old }) => old);
  configure({ key });
  sink.front.requests.length = 0;
  await deliver();
  expect(sink.front.requests.some(({ method }) => method !== 'GET')).toBe(isWritten);
  expect(Object.keys(await records())).toEqual([held]);
  expect((await readCursor(runtime.lake, OUT)).refill).toBeUndefined();
});

test('erasing the newest version by its id brings back the one before, and takes a tombstone', async () => {
  const { sink, runtime, send, deliver, records } = await delivering(KEYED);
  await send('first', { k: 'a', at: 1 });
  await send('second', { k: 'a', at: 2 });
  await send('third', { k: 'a', gone: true });
  await erase(runtime, 'second');
  await deliver();
  expect(await records()).toEqual({});
  expect(JSON.stringify(await sink.held())).not.toContain('second');
  await erase(runtime, 'third');
  await deliver();
  expect(await records()).toEqual({ a: { k: 'a', at: 1 } });
});

test('the version before an erased one returns after a crash that follows the removal', async () => {
  const { sink, runtime, send, deliver, records } = await delivering(KEYED);
  await send('first', { k: 'a', at: 1 });
  await send('second', { k: 'a', at: 2 });
  const request = { stream: STREAM, id: 'second', by: 'test', dryRun: false };
  const { erasure } = await startErasure(runtime, request);
  const lake = new Proxy(runtime.lake, {
    get:
      (real, name) =>
      async (...args) => {
        if ((await sink.held()).length === 0) throw new Error('Crashed.');
        return real[name](...args);
      },
  });
  await expect(runErasure({ ...runtime, lake }, erasure)).rejects.toThrow('Crashed.');
  await runErasure(runtime, erasure);
  await deliver();
  expect(await records()).toEqual({ a: { k: 'a', at: 1 } });
});

const withSecret = (runtime) => {
  const { secret } = runtime;
  runtime.secret = (name) => (name.startsWith('S_') ? secret(name) : 'salt');
  runtime.env = { ADMIN_KEY: 'set', PII: 'set' };
};

async function edit(runtime, request: object) {
  const all = { stream: STREAM, by: 'test', dryRun: false, ...request };
  await runErasure(runtime, (await startErasure(runtime, all)).erasure);
}

test.each([
  ['records', ['/k'], (row) => row],
  [
    'a change feed',
    ['/before/k', '/after/k'],
    ({ gone, ...row }: { gone?: boolean }) =>
      gone ? { op: 'd', before: row } : { op: 'u', after: row },
  ],
])('a key of %s that is hashed late takes its tombstone along', async (_, hash, form) => {
  const { sink, runtime, configure, send, deliver, records } = await delivering(KEYED);
  withSecret(runtime);
  const hashed = (k: string) => hashWith('salt', k);
  await send('1', form({ k: 'zoe', at: 5 }));
  await send('2', form({ k: 'zoe', gone: true }));
  await send('3', form({ k: 'ron', at: 5 }));
  configure({ ...KEYED, sensitive: { secret: 'PII', hash } });
  await send('4', form({ k: 'zoe', at: 4 }));
  await send('5', form({ k: 'ron', gone: true }));
  await send('6', form({ k: 'eve', at: 1 }));
  await edit(runtime, { redacts: true });
  await deliver();
  expect(JSON.stringify(await sink.held())).not.toMatch(/"(zoe|ron|placed)"/);
  expect(Object.keys(await records())).toEqual([hashed('eve')]);
});

test.each([
  ['/shop', ['id', 'shop'], '["7","n"]', { shop: 'n' }],
  ['/owner/no', '/owner/no', '3', { id: '3', owner: { no: '3' } }],
  ['/id', 'id', '7', { id: '7' }],
])('a container can be partitioned by %s', async (path, key, text, item) => {
  const { sink, send, records, record } = await delivering({ key }, () => cosmosSinkBy(path));
  const sent = { id: 7, shop: 'n', owner: { no: 3 } };
  await send('p', sent);
  expect(await sink.held()).toMatchObject([{ ...item, record: sent }]);
  expect([await records(), await record('out', text)]).toEqual([{ [text]: sent }, sent]);
  expect(await record('out', 'other')).toBeUndefined();
});

test.each([
  ['/shop', 'id', 'or a field of the key'],
  ['/path', 'path', 'cannot have the partition key /path'],
])('a container partitioned by %s is refused with the key %s', async (path, key, reason) => {
  const { send, status } = await delivering({ key }, () => cosmosSinkBy(path));
  await send('p', { id: 1, shop: 'n', path: 'a' });
  expect((await status()).reason).toContain(reason);
});

test("another stream's item with the same key is neither shown nor replaced", async () => {
  const { sink, runtime, send, record, status } = await delivering({ key: 'k' }, () =>
    cosmosSinkBy('/k')
  );
  await (await storeOf(runtime, STREAM)).container.items.create({ id: 'a', k: 'a', stream: 'x/y' });
  await send('p', { k: 'a' });
  expect((await status()).reason).toContain('a container of its own');
  expect(await record('out', 'a')).toBeUndefined();
  expect(await sink.held()).toMatchObject([{ stream: 'x/y' }]);
});
