// What the real services do, by their documentation, and their stand-ins here do not.

import { expect, onTestFinished, test } from 'vitest';
import { readCursor } from '../../src/consumers/sinks/cursor.ts';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { listLetters } from '../../src/consumers/sinks/letters.ts';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { MAX_DELAY_SECONDS } from '../../src/operations/config/settings/sinks.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import {
  cosmosSink,
  serviceBusSink,
  storageQueueSink,
  tableSink,
  webhookSink,
} from '../support/sinks.ts';
import { land, range } from '../tables/support.ts';

const TARGET = { stream: STREAM, sink: 'out' };

const isWrite = ({ method, headers }) =>
  method === 'POST' && !/query/.test(headers['content-type']);

async function deliveringTo(start, payloads = 1) {
  const sink = await start();
  onTestFinished(() => sink.stop());
  const runtime = {
    ...runtimeOn(memoryLake()),
    config: configSchema.parse({
      sinks: { out: { ...sink.settings, timeoutSeconds: 30 } },
      streams: { '*': { deliver: ['out'] } },
    }),
    secret: (name) => sink.env[name],
  };
  for (const n of range(payloads)) await land(runtime, `p${n}`, '{}');
  await commitLanded(runtime, STREAM);
  const retriesAfterStep = async () => {
    await stepOf(follow, runtime, STREAM, TARGET.sink);
    return (await readCursor(runtime.lake, TARGET)).retries;
  };
  return { sink, runtime, retriesAfterStep };
}

test.each([
  ['a table', tableSink, { status: 503 }],
  ["a table's batch", tableSink, { status: 202, body: 'HTTP/1.1 503 Service Unavailable\r\n' }],
  ['a queue', storageQueueSink, { status: 503 }],
  ['Service Bus', serviceBusSink, { status: 503 }],
  ["Cosmos DB's batch", cosmosSink, { status: 207, body: '[{"statusCode":429}]' }],
  ['a webhook', webhookSink, { status: 429 }],
])(
  'throttling by %s that names no time is a pause, and uses up no retry',
  async (_, start, reply) => {
    const { sink, runtime, retriesAfterStep } = await deliveringTo(start);
    sink.front.fault = (seen) => (isWrite(seen) ? reply : undefined);
    const before = Date.now();
    const [retry] = await retriesAfterStep();
    expect(retry).toMatchObject({ failures: 0, pauses: 1 });
    expect(retry.due - before).toBeGreaterThanOrEqual(5000);

    sink.front.fault = () => undefined;
    runtime.clock.ahead = 5000;
    expect([await retriesAfterStep(), (await sink.held()).length]).toEqual([[], 1]);
  }
);

test("a webhook's bare 503 is a failure", async () => {
  const { sink, retriesAfterStep } = await deliveringTo(webhookSink);
  sink.front.fault = () => ({ status: 503 });
  expect(await retriesAfterStep()).toMatchObject([{ failures: 1, pauses: 0 }]);
});

test('a partitioned Service Bus queue that detects duplicates gets one message a request', async () => {
  const { sink, retriesAfterStep } = await deliveringTo(serviceBusSink, 5);
  sink.front.fault = ({ body }) => (JSON.parse(body).length > 1 ? { status: 400 } : undefined);
  expect([await retriesAfterStep(), (await sink.held()).length]).toEqual([[], 5]);
});

test.each([
  { status: 449, body: '{}' },
  { status: 207, body: '[{"statusCode":449}]' },
])('a write that Cosmos DB asks for again, with %o, is repeated at once', async (reply) => {
  const { sink, retriesAfterStep } = await deliveringTo(cosmosSink);
  let times = 1;
  sink.front.fault = (seen) => (isWrite(seen) && times-- > 0 ? reply : undefined);
  expect([await retriesAfterStep(), (await sink.held()).length]).toEqual([[], 1]);
  expect(sink.front.requests.find(isWrite).headers.prefer).toBe('return=minimal');
});

test("a Cosmos container's metadata is not read for each record", async () => {
  const { sink, runtime } = await deliveringTo(cosmosSink);
  for (const key of 'abc') await (await storeOf(runtime, STREAM)).get(key);
  expect(sink.front.requests.filter(({ url }) => url.endsWith('/records'))).toHaveLength(1);
});

test.each([1, 2])(
  'a partition key of over 101 bytes, in a container of version %i',
  async (version) => {
    const { sink, runtime } = await deliveringTo(cosmosSink);
    const body = JSON.stringify({ partitionKey: { paths: ['/partition'], version } });
    sink.front.fault = () => ({ status: 200, body });
    const open = (length) =>
      storeOf(runtime, parseStream(`a/${'b'.repeat(length - 'a/:0'.length)}`));
    await open(101);
    if (version === 2) await open(102);
    else await expect(open(102)).rejects.toThrow('large partition keys');
  }
);

test('a sink that only ever asks for a pause ends in a dead letter, and holds up nothing', async () => {
  const { sink, runtime, retriesAfterStep } = await deliveringTo(webhookSink);
  sink.front.fault = () => ({ status: 429, headers: { 'retry-after': '999999999' } });
  for (const _ of range(20 + 3)) {
    expect(await retriesAfterStep()).toHaveLength(1);
    runtime.clock.ahead += MAX_DELAY_SECONDS * 1000;
  }
  expect(await retriesAfterStep()).toEqual([]);
  expect((await listLetters(runtime.lake, TARGET, {})).items).toMatchObject([{ count: 1 }]);
});

test('a table that does not exist is not taken for a race', async () => {
  const { sink, retriesAfterStep } = await deliveringTo(tableSink);
  sink.front.fault = () => ({ status: 404 });
  expect(await retriesAfterStep()).toMatchObject([
    { reason: 'The sink answered 404. Check that it exists.' },
  ]);
});
