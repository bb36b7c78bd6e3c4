import { expect, test } from 'vitest';
import { nextPage } from '../../src/consumers/diff/rows/pages.ts';
import { readErasure, startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { decide } from '../../src/sources/batches/corrections/decide.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { advance as drain } from '../../src/sources/webhooks/spool/drain.ts';
import { entryOf } from '../../src/sources/webhooks/spool/entry.ts';
import { finish, logOf, run, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { land } from '../tables/support.ts';
import { erase, erasureStep, fresh, holdersOf } from './support.ts';

const MARK = 'Zq7secret';

/** Its `advance` goes on until the erasure has to wait, or is done. */
async function erasing(runtime, id: string) {
  const named = await startErasure(runtime, { stream: STREAM, id, by: 'test', dryRun: false });
  const advance = async () => {
    for (;;) {
      const { done, waitMs } = await erasureStep(runtime, named.erasure);
      if (done || waitMs) return done;
    }
  };
  return { advance, record: async () => (await readErasure(runtime.lake, named)).value };
}

/**
 * Holds up each request of `work` in turn, as a slow lake would, while an erasure gets as far as it
 * can. Once the erasure says that it is done, no blob may hold the payload at any later moment.
 */
async function overlap(seed, id: string, work, { crashes = false, env = () => ({}) } = {}) {
  for (let at = 1, requests = 1; requests >= at - 1; at++) {
    const blobs = new Map(seed.lake.blobs);
    const bindings = env();
    const other = { ...fresh({}, memoryLake(blobs)), env: bindings };
    other.clock.ahead = 1000;
    let erasure: Awaited<ReturnType<typeof erasing>>;
    let isDone = false;
    const leaks: string[] = [];
    requests = 0;
    const slow = memoryLake(blobs, async () => {
      if (isDone) leaks.push(...(await holdersOf(other.lake, MARK)));
      if (++requests > at && crashes) throw new Error('crash');
      if (requests !== at) return;
      erasure = await erasing(other, id);
      isDone = await erasure.advance();
    });
    await work({ ...fresh({}, slow), env: bindings }).catch((error) => {
      if (requests < at) throw error;
    });
    erasure ??= await erasing(other, id);
    if (crashes) other.clock.ahead = 3600_000;
    expect(await erasure.advance(), `request ${at}`).toBe(true);
    expect([...leaks, ...(await holdersOf(other.lake, MARK))], `request ${at}`).toEqual([]);
    if (!crashes) expect(await pathsIn(other.lake, 'system/replays/')).toEqual([]);
  }
}

async function replayAll(runtime, redeliver?) {
  const { items } = await selectEntries(runtime.lake, { stream: '*', state: 'waiting', limit: 9 });
  return replay(runtime, items, {
    dryRun: false,
    background() {},
    redeliver,
  });
}

/** Refused for its taken id, which is free again by the replay. */
async function quarantined(body: string, type: string, first = '{}', extension = 'json') {
  const seed = fresh();
  await land(seed, 'a', first, type);
  await expect(land(seed, 'a', body, type)).rejects.toMatchObject({ code: 'id_conflict' });
  await seed.lake.remove(`raw/${STREAM}/a.${extension}`);
  return seed;
}

test.each([false, true])('a replay from quarantine leaves nothing (crash: %s)', async (crashes) => {
  await overlap(await quarantined(`{v: "${MARK}"}`, 'application/json5'), 'a', replayAll, {
    crashes,
  });
  const lines = `["${MARK}"]\n[${MARK}\n`;
  const seed = await quarantined(lines, 'application/x-ndjson', '{}\n', 'ndjson');
  await overlap(seed, 'a', replayAll, { crashes });
});

test('a drain of the spool leaves nothing', async () => {
  const seed = fresh();
  const [source, type] = STREAM.split('/');
  const body = Buffer.from(`{"v":"${MARK}"}`);
  const delivery = { source, type, id: 'a', body, received: new Date() };
  const { key, metadata } = entryOf(seed, { ...delivery, contentType: 'application/json' });
  const env = () => {
    const object = { key, size: body.length, uploaded: new Date(), customMetadata: metadata };
    let objects = [{ ...object, bytes: async () => body }];
    const SPOOL = {
      list: async ({ prefix }) => ({ objects: objects.filter(() => key.startsWith(prefix)) }),
      get: async () => objects[0] ?? null,
      delete: async () => {
        objects = [];
      },
    };
    return { SPOOL };
  };
  await overlap(seed, 'a', (runtime) => drain(runtime, '', () => {}), { env });
});

test('a comparison of batches leaves no working file', async () => {
  const seed = fresh({ supersede: false });
  const from = await run(seed, 'a.csv', `k,v\n1,${MARK}\n2,${MARK}\n`);
  const to = await run(seed, 'b.csv', 'k,v\n1,other\n');
  const compare = (runtime) => nextPage(runtime, { from, to, key: ['k'] }, { size: 999, rows: 1 });
  await overlap(seed, from.id, compare);
});

const FILE = `k,v\n1,${MARK}\n,${MARK}\n`;

/** Each sets a batch up, and gives what would start to read its file again. */
const REREADS = {
  replay: async (seed) => [
    await run(seed, 'a.csv', FILE),
    (on, batch) => replayBatch(on, batch, ''),
  ],
  restoration: async (seed) => {
    const first = await run(seed, 'a.csv', FILE);
    await finish(seed, (await withdraw(seed, first, { sender: '' })).id);
    return [await logOf(seed.lake, first.id), (on, batch) => restore(on, batch, '', undefined)];
  },
  'added hold': async (seed) => {
    await run(seed, 'a-2026-01-01.csv', 'k,v\n2,other\n');
    const held = await run(seed, 'a-2026-01-01.csv', FILE);
    expect(held.state).toBe('held');
    return [held, (on, batch) => decide(on, batch, { action: 'add', by: '' })];
  },
};

test.each(Object.keys(REREADS))('a batch leaves nothing, whenever its %s starts', async (way) => {
  const seed = fresh({ key: 'k', maxRejected: 5 });
  const [first, reread] = await REREADS[way](seed);
  for (let at = 1, requests = 1; requests >= at - 1; at++) {
    const blobs = new Map(seed.lake.blobs);
    const other = fresh({}, memoryLake(blobs));
    requests = 0;
    const slow = memoryLake(blobs, async () => {
      if (++requests !== at) return;
      const child = await reread(other, first).catch(() => undefined);
      if (child) await finish(other, child.id);
    });
    await erase(fresh({}, slow), first.id);
    expect(await holdersOf(other.lake, MARK), `request ${at}`).toEqual([]);
  }
});

test('a payload that is sent anew while the erasure waits for a replay stays', async () => {
  const { lake } = await quarantined(`"${MARK}"`, 'application/json');
  const other = fresh({}, lake);
  other.clock.ahead = 1000;
  let erasure: Awaited<ReturnType<typeof erasing>>;
  const slow = memoryLake(lake.blobs, async (path) => {
    if (erasure || !path.startsWith('raw/')) return;
    erasure = await erasing(other, 'a');
    await erasure.advance();
    await land(other, 'a', 'v: anew\n', 'application/yaml');
  });
  await replayAll(fresh({}, slow));
  await erasure.advance();
  expect(await pathsIn(lake, 'raw/')).toEqual([`raw/${STREAM}/a.yaml`]);
  expect((await erasure.record()).blobs.map(({ path }) => path)).toContain(`raw/${STREAM}/a.json`);
});

test('the entry of a webhook whose id only its replay found goes with that id', async () => {
  const runtime = fresh();
  const body = Buffer.from(`"${MARK}"`);
  const facts = { id: 'hash', key: 'webhook:vendor', code: 'x', reason: '{}', lacks: 'id,type' };
  const metadata = { ...facts, received: new Date().toISOString() };
  await runtime.lake.create('quarantine/vendor/unidentified/hash.0', body, { metadata });
  const found = { stream: STREAM, id: 'a', sender: 'hook', body, contentType: 'application/json' };
  expect(await replayAll(runtime, async () => found)).toMatchObject([{ status: 'created' }]);
  await erase(runtime, 'a');
  expect(await holdersOf(runtime.lake, MARK)).toEqual([]);
});
