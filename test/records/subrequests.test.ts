// Each step of the work after landing, on more data than one invocation could read.

import { setImmediate } from 'node:timers/promises';
import { beforeAll, expect, test, vi } from 'vitest';
import { nextPage } from '../../src/consumers/diff/rows/pages.ts';
import { follow as index } from '../../src/consumers/history/update.ts';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { INVENTORY } from '../../src/consumers/reconcile/inventory.ts';
import { startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { follow as retain } from '../../src/consumers/retention/run.ts';
import { follow as deliver } from '../../src/consumers/sinks/follow/step.ts';
import { requestCommit } from '../../src/consumers/tables/requests.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { createJson } from '../../src/lake/json-blob.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { landingOf } from '../../src/stream/event.ts';
import { erasureStep } from '../retention/support.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { goesOn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { step as compactionStep, range } from '../tables/support.ts';

/** Half of a Worker's default 10,000, which leaves room for retries. */
const MAX_REQUESTS = 5000;
/** Commits and blobs are each read six at once. The real lake queues those that find no connection. */
const MAX_CONNECTIONS = 12;
const PAYLOADS = 5500;
const DATES = 250;

const settings = { key: 'k', query: { eventTime: '/at' }, retention: { raw: { afterDays: 0 } } };
const landed = memoryLake();

async function store(lake, path: string, text: string, facts = {}) {
  const bytes = Buffer.from(text);
  const metadata = { ...facts, digest: digestOf(bytes) };
  await lake.create(path, bytes, { contentType: '', metadata });
  return { path, metadata, size: bytes.length, digest: metadata.digest };
}

/** Repeats `step` while it gives a truthy value, which the next is given. */
async function expectBounded(lake, step: (last) => Promise<unknown>) {
  const counts: number[] = [];
  let last: unknown;
  lake.mostAtOnce = 0;
  do {
    lake.requests.length = 0;
    last = await step(last);
    counts.push(lake.requests.length);
  } while (last);
  expect(Math.max(...counts)).toBeLessThanOrEqual(MAX_REQUESTS);
  expect(lake.mostAtOnce).toBeLessThanOrEqual(MAX_CONNECTIONS);
  return counts;
}

/** Each request takes a turn of the event loop, so that all which can overlap do. */
const runtimeOver = ({ blobs }) =>
  runtimeOn(
    memoryLake(new Map(blobs), () => setImmediate()),
    settings
  );
const total = (counts: number[]) => counts.reduce((a, b) => a + b);

beforeAll(async () => {
  const received = new Date().toISOString();
  const events = [];
  for (const k of range(PAYLOADS)) {
    const text = `{"at":${(k % DATES) * 86_400},"k":${k}}\n`;
    const path = `raw/${STREAM}/${k}.ndjson`;
    events.push(landingOf(await store(landed, path, text, { id: `${k}`, received })));
  }
  await runtimeOn(landed).journal.append(STREAM, events);
});

test('compaction, and then reconcile, erasure and retention', async () => {
  const runtime = runtimeOver(landed);
  const { lake } = runtime;
  await requestCommit(runtime, STREAM);
  const sums = [total(await expectBounded(lake, () => compactionStep(runtime)))];

  const [{ file }] = (await INVENTORY.files(runtime, STREAM, undefined)).items;
  for (const page of Object.values(INVENTORY)) {
    const first = page === INVENTORY.zone ? `0 ${file}` : undefined;
    const counts = await expectBounded(
      lake,
      async (at) => (await page(runtime, STREAM, at ?? first)).cursor
    );
    if (page === INVENTORY.raw) sums.push(total(counts));
  }

  const { erasure } = await startErasure(runtime, {
    stream: STREAM,
    id: '7',
    by: '',
    dryRun: false,
  });
  await expectBounded(lake, async () => !(await erasureStep(runtime, erasure)).done);
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ rows: PAYLOADS - 1 });
  sums.push(
    total(
      await expectBounded(lake, async () => goesOn(await stepOf(retain, runtime, STREAM, 'raw')))
    )
  );
  expect(Math.min(...sums)).toBeGreaterThan(MAX_REQUESTS);
});

test('history, on request and as a follower', async () => {
  const runtime = runtimeOver(landed);
  const query = { key: `${PAYLOADS - 1}`, limit: 200 };
  const counts = await expectBounded(
    runtime.lake,
    async () => void (await stepOf(index, runtime, STREAM))
  );
  const isBehind = async () => !(await historyOf(runtime, STREAM, query)).complete;
  counts.push(...(await expectBounded(runtime.lake, isBehind)));
  expect(total(counts)).toBeGreaterThan(MAX_REQUESTS);
});

test('a diff of batches with the most parts', async () => {
  const runtime = runtimeOn(memoryLake());
  const batchOf = async (id: string) => {
    const parts = [];
    for (const k of range(256)) {
      const path = `raw/${STREAM}/${id}/${k}.ndjson`;
      parts.push({ ...(await store(runtime.lake, path, `{"k":${k},"v":"${id}"}\n`)), rows: 1 });
    }
    await createJson(runtime.lake, id, { format: 1, parts });
    return { id, stream: STREAM, manifest: id };
  };
  const query = { from: await batchOf('a'), to: await batchOf('b'), key: ['k'] };
  for (const rows of [60, 1000]) {
    const bucket = { size: 2 ** 20, rows };
    let page: { cursor: string; counts: { changed: number } };
    await expectBounded(runtime.lake, async (cursor) => {
      page = JSON.parse(String(await nextPage(runtime, { ...query, cursor }, bucket)));
      return page.cursor;
    });
    expect(page.counts.changed).toBe(256);
  }
});

test('deliveries to a table that refuses every row', async () => {
  const runtime = {
    ...runtimeOver(landed),
    config: configSchema.parse({
      sinks: { out: { type: 'table', sasUrl: 'TABLE' } },
      streams: { [STREAM]: { key: 'k', deliver: ['out'] } },
    }),
    secret: () => 'http://127.0.0.1/account/table?sig=none',
  };
  // The sink's requests count as the lake's do.
  const answer = async (_url, { method }) => {
    await runtime.lake.head('the sink');
    return method === 'GET' ? Response.json({ value: [] }) : new Response('', { status: 400 });
  };
  using _fetch = vi.spyOn(globalThis, 'fetch').mockImplementation(answer);
  using _log = vi.spyOn(console, 'log').mockImplementation(() => {});
  const counts = await expectBounded(runtime.lake, async () =>
    goesOn(await stepOf(deliver, runtime, STREAM, 'out'))
  );
  expect(total(counts)).toBeGreaterThan(MAX_REQUESTS);
});
