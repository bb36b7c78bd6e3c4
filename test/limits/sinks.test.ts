import { describe, expect, onTestFinished } from 'vitest';
import { Link } from '../../src/consumers/sinks/link.ts';
import { serviceBus } from '../../src/consumers/sinks/notices/service-bus.ts';
import { storageQueue } from '../../src/consumers/sinks/notices/storage-queue.ts';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { entityOf } from '../../src/consumers/sinks/records/entity.ts';
import { queryable } from '../../src/consumers/sinks/records/numbers.ts';
import { rowMaker } from '../../src/consumers/sinks/records/row.ts';
import { Tally } from '../../src/consumers/sinks/sending.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { STREAM } from '../support/batches.ts';
import { cosmosSink, serviceBusSink, storageQueueSink } from '../support/sinks.ts';
import { expecting, KIB, LANDED, recordOf, stringOf, testEdges, times } from './edges.ts';

async function started(start) {
  const sink = await start();
  onTestFinished(() => sink.stop());
  const settings = { ...sink.settings, timeoutSeconds: 30 };
  return { sink, settings, secret: (name: string) => sink.env[name] };
}

describe('a sink of notices', () => {
  /** Sends notices of these sizes, and gives the number of requests. */
  async function sending(start, sender, sizes: number[]) {
    const { settings, secret } = await started(start);
    const [link, tally] = [new Link(settings), new Tally(false)];
    const notices = sizes.map((size) => ({
      id: crypto.randomUUID(),
      type: 't',
      body: '1'.repeat(size),
    }));
    await sender(settings, { link, secret })(notices, tally);
    expecting(tally.refused.size === 0, 'refused');
    expect(tally.delivered.size).toBe(sizes.length);
    return link.requests;
  }
  const toBus = (sizes: number[]) => sending(serviceBusSink, serviceBus, sizes);
  const inOneBatch = async (sizes: number[]) => expecting((await toBus(sizes)) === 1, 'split');
  const BrokerProperties = { MessageId: crypto.randomUUID(), Label: 't' };
  const BESIDE_BODY = JSON.stringify({ Body: '', BrokerProperties }).length + 1;
  testEdges([
    ['a queue message', 48 * KIB, 'refused', (n) => sending(storageQueueSink, storageQueue, [n])],
    ['messages to Service Bus', 100, 'split', (n) => inOneBatch(Array(n).fill(1))],
    ['bytes to Service Bus', 200_000, 'split', (n) => inOneBatch([1e5, n - 1e5 - 2 * BESIDE_BODY])],
  ]);
});

describe('a sink of records', () => {
  const { id: _, ...version } = LANDED;
  const rowOf = (json: string) => ({ ...version, key: 'k', json });

  async function inCosmos(size: number) {
    const { settings, secret } = await started(cosmosSink);
    const config = configSchema.parse({
      sinks: { out: settings },
      streams: { '*': { deliver: ['out'] } },
    });
    const store = await storeOf({ config, secret }, STREAM);
    // Too large to have a copy for queries beside it.
    const besideRecord = store.pack(rowOf(stringOf(1e6))).bytes - 1e6;
    const row = rowOf(stringOf(size - besideRecord));
    const packed = store.pack(row);
    expecting(packed !== undefined, 'refused');
    await store.write([{ key: 'k', body: packed.body }]);
    expect((await store.get('k')).json.length).toBe(row.json.length);
  }

  function columns(count: number) {
    const json = `{${times(count, (n) => `"c${1000 + n}":1`)}}`;
    expecting(`c${999 + count}` in entityOf(rowOf(json), 'a:b', 'k').body, 'left out');
  }
  const keyed = (length: number) =>
    rowMaker({ key: 'k' })(recordOf(`{"k":${stringOf(length + 2)}}`));
  const inTable = (length: number) => entityOf(rowOf(stringOf(length)), 'a:b', 'k');
  const nested = (depth: number) => queryable('['.repeat(depth) + ']'.repeat(depth));
  testEdges([
    ['a key', 1024, 'refused', (n) => expecting(typeof keyed(n) === 'object', 'refused')],
    ['units in a table', 480_000, 'refused', (n) => expecting(!!inTable(n), 'refused')],
    ['columns of a table', 220, 'left out', columns],
    ['bytes of a Cosmos DB item', 1_900_000, 'refused', inCosmos],
    ['nesting of its copy', 120, 'left out', (n) => expecting(!!nested(n), 'left out')],
  ]);
});
