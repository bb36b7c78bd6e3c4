// Fetching and erasing events by their id, after they have come through the pipeline and its shards.

import { describe, expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { findEvent } from '../../src/consumers/events/find.ts';
import { listEvents } from '../../src/consumers/events/list.ts';
import { startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ingestEvents } from '../../src/pipeline/events/land.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { ENV } from '../ingest/rig.ts';
import {
  DAY,
  erase,
  erasureStep,
  holdersOf,
  reconcile,
  retain,
  runErasure,
} from '../retention/support.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, liveRows } from '../tables/support.ts';

const ADA = 'ada@example.com';
const BY_ID = { events: { id: '/id' } };
const SENSITIVE = { sensitive: { secret: 'PII', hash: ['/id'] } };
const SCOPE = { background: () => {} };

function fresh(settings: object = BY_ID) {
  const secrets = { env: ENV, secret: (name) => ENV[name] };
  return Object.assign(runtimeOn(memoryLake(), settings), secrets);
}

/** As another deployment on the same lake and shards. */
const reconfigured = (runtime, settings) => ({
  ...runtime,
  config: configSchema.parse({ streams: { [STREAM]: settings } }),
});

function send(runtime, events: (object | string)[], more = {}) {
  const lines = events.map((event) => (typeof event === 'string' ? event : JSON.stringify(event)));
  const body = Buffer.from(lines.join('\n'));
  const submission = { stream: STREAM, sender: 'app', body, contentType: 'application/x-ndjson' };
  return ingestEvents(runtime, { ...submission, ...more }, SCOPE);
}

const fetched = (runtime, id: string, segment?: string) =>
  findEvent(runtime, STREAM, id, { segment }).then(
    ({ json }) => JSON.parse(`${Buffer.from(json)}`),
    ({ code, message }) => `${code}: ${message}`
  );

const entriesOf = async ({ lake }) =>
  (await selectEntries(lake, { stream: '*', state: 'all', limit: 99 })).items;

async function keptLines(runtime) {
  const blobs = await Promise.all(
    (await entriesOf(runtime)).map(({ path }) => runtime.lake.read(path))
  );
  return blobs.map(
    (blob) => `${Buffer.from(blob.metadata.sealed ? unsealed(runtime, blob) : blob.bytes)}`
  );
}

function signal() {
  let resolve: (value?: unknown) => void;
  const promise = new Promise((own) => {
    resolve = own;
  });
  return { promise, resolve };
}

async function passWindow(runtime) {
  for (const days of [1, 9, 10]) {
    runtime.clock.ahead = days * DAY;
    for (const shard of runtime.events.running.values()) await shard.alarm();
  }
}

describe('fetching', () => {
  test('finds an event by its shard within the window, and by the table after it', async () => {
    const runtime = fresh();
    await send(runtime, [{ id: 'a', n: 1 }, { id: 7 }, { id: 'é/\n' }]);
    expect(await fetched(runtime, '7')).toEqual({ id: 7 });
    expect(await fetched(runtime, 'é/\n')).toEqual({ id: 'é/\n' });
    await compact(runtime);
    await passWindow(runtime);
    expect(await runtime.events.locate(STREAM, 'a')).toBeUndefined();
    expect(await fetched(runtime, 'a')).toEqual({ id: 'a', n: 1 });
    expect(await fetched(runtime, 'b')).toMatch(/^not_found: No recent event.*lakegate query/);

    const [{ path }] = await liveRows(runtime.lake);
    await send(runtime, [{ id: 'a', n: 2 }]);
    expect(await fetched(runtime, 'a')).toEqual({ id: 'a', n: 2 });
    expect(await fetched(runtime, 'a', path)).toEqual({ id: 'a', n: 1 });
  });

  test('finds none in a segment that retention has deleted, and its id is still known', async () => {
    const runtime = fresh({ ...BY_ID, retention: { raw: { afterDays: 0 } } });
    await send(runtime, [{ id: 'a' }]);
    await compact(runtime);
    expect((await retain(runtime)).deleted).toEqual([]);
    for (const shard of runtime.events.running.values()) await shard.alarm();
    expect((await retain(runtime)).deleted).toHaveLength(1);
    expect(await fetched(runtime, 'a')).toMatch(/^not_found: Its segment is deleted/);
    runtime.events.running.clear();
    runtime.events.storages.clear();
    expect(await send(runtime, [{ id: 'a' }, { id: 'b' }])).toMatchObject({
      created: 1,
      duplicates: 1,
    });
  });

  test('writes nothing for a stream that has no events', async () => {
    const runtime = fresh();
    expect(await fetched(runtime, 'a')).toMatch(/^not_found/);
    expect(await pathsIn(runtime.lake, '')).toEqual([]);
  });

  test("lists a segment's events in pages that an erasure does not shift", async () => {
    const runtime = fresh();
    await send(runtime, [{ id: 'a' }, { id: 'b' }, { id: 'c' }]);
    const [path] = await pathsIn(runtime.lake, 'raw/');
    const { items, cursor } = await listEvents(runtime.lake, path, { cursor: 0, limit: 2 });
    expect(items).toMatchObject([{ id: 'a', size: 10, key: 'app' }, { id: 'b' }]);
    await erase(runtime, 'a');
    expect(await listEvents(runtime.lake, path, { cursor: +cursor, limit: 2 })).toMatchObject({
      items: [{ id: 'c', ordinal: 2 }],
      cursor: undefined,
    });
  });
});

describe('erasure', () => {
  test('leaves a retry a duplicate, also for a shard that has lost its storage', async () => {
    const runtime = fresh();
    const events = [{ id: 'a\tb', who: ADA }, { id: 'c' }];
    await send(runtime, events);
    await compact(runtime);
    await erase(runtime, 'a\tb');
    expect(await fetched(runtime, 'a\tb')).toMatch(/^not_found/);
    expect(await send(runtime, events)).toMatchObject({ created: 0, duplicates: 2 });
    runtime.events.running.clear();
    runtime.events.storages.clear();
    expect(await send(runtime, events)).toMatchObject({ created: 0, duplicates: 2 });
    expect(await fetched(runtime, 'c')).toEqual({ id: 'c' });
    expect(await holdersOf(runtime.lake, ADA)).toEqual([]);
    expect((await reconcile(runtime)).findings).toEqual([]);
  });

  test('takes the rejected copies out of quarantine, and leaves the others on their lines', async () => {
    const runtime = fresh();
    await send(runtime, [{ id: 'a' }, { id: 'b' }]);
    await send(runtime, [{ id: 'a', who: ADA }, { id: 'c' }, '{"cut', { id: 'b', refers: 'a' }]);
    await send(runtime, [{ id: 'a', who: ADA, again: true }]);
    const paths = (await entriesOf(runtime)).map(({ path }) => path).sort();
    expect((await erase(runtime, 'a', true)).rejected.sort()).toEqual(paths);
    expect(await holdersOf(runtime.lake, ADA)).toHaveLength(2);
    expect((await erase(runtime, 'a')).rejected.sort()).toEqual(paths);
    expect(await holdersOf(runtime.lake, ADA)).toEqual([]);
    expect(await keptLines(runtime)).toEqual(['\n\n{"cut\n{"id":"b","refers":"a"}\n']);
    expect(await entriesOf(runtime)).toMatchObject([
      {
        message: expect.stringMatching(/^Events rejected: 2. On line 3/),
        causes: [{ line: 3 }, { line: 4, code: 'id_conflict' }],
        events: true,
      },
    ]);
  });

  test("finds a rejected event by its request's id and its position, sealed or not", async () => {
    for (const runtime of [fresh({}), fresh(SENSITIVE)]) {
      await send(runtime, ['{"one', { id: 1 }, '{"three'], { id: 'r', firstPosition: 11 });
      await erase(runtime, 'r:13');
      expect(await keptLines(runtime)).toEqual(['{"one\n\n\n']);
      expect((await erase(runtime, 'r:12')).events).toHaveLength(1);
    }
  });

  test("finds its own stream's events in the quarantine of a feed, and no other's", async () => {
    const runtime = fresh();
    const events = [
      { id: 'a', type: 'orders' },
      { id: 'a', type: 'refunds' },
    ];
    const body = Buffer.from(JSON.stringify(events));
    const rules = { id: '/id', typeFrom: '/type' };
    const open = () => Promise.reject(new LakegateError('forbidden', 'No.'));
    await ingestEvents(
      runtime,
      { stream: 'vendor/feed', sender: 'app', body, rules },
      { ...SCOPE, open }
    );
    await erase(runtime, 'a');
    expect(await keptLines(runtime)).toEqual(['\n{"id":"a","type":"refunds"}\n']);
  });

  test.each(['as it was sent', 'as it is stored'])(
    'finds a hashed id %s, after a change of secret',
    async (form) => {
      const first = fresh({ ...BY_ID, ...SENSITIVE });
      await send(first, [{ id: ADA }, { id: 'b' }]);
      await compact(first);
      const [{ id: hashed }, other] = await liveRows(first.lake);
      const sensitive = { ...SENSITIVE.sensitive, secret: 'NEXT' };
      const runtime = reconfigured(first, { ...BY_ID, sensitive });
      const id = form === 'as it was sent' ? ADA : hashed;
      expect(hashed).toMatch(/^[\da-f]{64}$/);
      expect((await findEvent(runtime, STREAM, id)).id).toBe(hashed);
      await send(runtime, [{ id: ADA, changed: true }]);
      expect(await erase(runtime, id)).toMatchObject({ events: [{ ordinal: 0 }], zoneRows: 1 });
      expect([await liveRows(runtime.lake), await keptLines(runtime)]).toEqual([[other], []]);
    }
  );

  test('waits for a replay that has read the event, and erases what that lands', async () => {
    const runtime = fresh();
    await send(runtime, [{ key: 'a', who: ADA }, { key: 'b' }]);
    const mended = reconfigured(runtime, { events: { id: '/key' } });
    const [hasRead, mayGoOn] = [signal(), signal()];
    const read = async (path) => {
      const blob = await runtime.lake.read(path);
      if (!path.startsWith('quarantine/')) return blob;
      hasRead.resolve();
      await mayGoOn.promise;
      return blob;
    };
    const lake = new Proxy(runtime.lake, {
      get: (own, name) => (name === 'read' ? read : own[name].bind(own)),
    });
    const { erasure } = await startErasure(mended, {
      stream: STREAM,
      id: 'a',
      by: 'test',
      dryRun: false,
    });
    for (let steps = 0; steps < 3; steps++) await erasureStep(mended, erasure);
    const replayed = replay({ ...mended, lake }, await entriesOf(runtime), {
      ...SCOPE,
      dryRun: false,
    });
    await hasRead.promise;
    for (let steps = 0; steps < 12; steps++)
      expect((await erasureStep(mended, erasure)).done).toBe(false);
    mayGoOn.resolve();
    expect(await replayed).toMatchObject([{ status: 'created' }]);
    await runErasure(mended, erasure);
    expect(await holdersOf(runtime.lake, ADA)).toEqual([]);
    expect(await fetched(runtime, 'b')).toEqual({ key: 'b' });
  });
});
