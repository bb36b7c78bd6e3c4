import pMap from 'p-map';
import type { Page } from '../../../lake/lake.ts';
import type { IssuedKey, Key } from '../../../operations/access/requests.ts';
import { type Batch, isAtRest } from '../../../sources/batches/batch.ts';
import { type Gateway, GatewayError } from '../gateway.ts';
import { batchPath, follow } from '../waiting.ts';
import * as data from './data.ts';

const PRODUCER = { name: 'demo-producer', streams: ['demo-*/*'], rights: ['write'] };
const BATCH_TIMEOUT_MS = 120_000;

type Outcome = 'created' | 'duplicate' | 'quarantined';

export interface Loaded {
  readonly streams: string[];
  readonly payloads: Record<Outcome, number>;
  readonly batches: Pick<Batch, 'id' | 'rows'>[];
  /** The id of the key that sent the payloads. Its secret is shown to nobody. */
  readonly key: string;
}

/** Uses the public API alone. A second run stores nothing new. */
export async function loadDemo(gateway: Gateway): Promise<Loaded> {
  for (const [stream, versions] of Object.entries(data.CONTRACTS)) {
    for (const schema of versions) {
      const path = `/registry/subjects/${stream.replace('/', '.')}-value/versions`;
      await gateway.json('POST', path, { schemaType: 'JSON', schema: JSON.stringify(schema) });
    }
  }
  const { id, key } = await producerKey(gateway);
  const payloads = { created: 0, duplicate: 0, quarantined: 0 };
  for (const examples of [data.FIRST_SENT, data.SENT_AGAIN, data.REFUSED]) {
    const outcomes = await pMap(examples, (each) => send(gateway, key, each), { concurrency: 4 });
    for (const outcome of outcomes) payloads[outcome]++;
  }
  return {
    streams: [data.ORDERS, data.READINGS, data.SETTINGS, data.PRICES],
    payloads,
    batches: (await priceBatches(gateway)).map(({ id, rows }) => ({ id, rows })),
    key: id,
  };
}

/** A secret is shown only once, so a later run gives the same key a new one. */
async function producerKey(gateway: Gateway): Promise<IssuedKey> {
  for await (const { id, name, streams } of gateway.items<Key>('/keys')) {
    const isOurs = name === PRODUCER.name && streams.join() === PRODUCER.streams.join();
    if (isOurs) return gateway.json('POST', `/keys/${id}/rotate`, {});
  }
  return gateway.json('POST', '/keys', PRODUCER);
}

async function send(gateway: Gateway, key: string, example: data.Example): Promise<Outcome> {
  const { stream, id, body, type = 'application/json', contractVersion } = example;
  const headers = {
    authorization: `Bearer ${key}`,
    'content-type': type,
    'idempotency-key': id,
    ...(contractVersion && { 'x-contract-version': String(contractVersion) }),
  };
  try {
    const options = { method: 'POST', headers, body };
    const { status } = await gateway.send<{ status: string }>(`/ingest/${stream}`, options);
    return status === 'created' ? 'created' : 'duplicate';
  } catch (error) {
    const isKept = error instanceof GatewayError && 'quarantine' in error.body;
    if (isKept && data.REFUSED.includes(example)) return 'quarantined';
    throw error;
  }
}

/** A file with bad rows, then its correction, which supersedes it. */
async function priceBatches(gateway: Gateway): Promise<Batch[]> {
  const listed = await gateway.json<Page<Batch>>('GET', `/batches?stream=${data.PRICES}&limit=200`);
  const earlier = listed.items.filter(({ state }) => state !== 'failed').reverse();
  const batches: Batch[] = [];
  for (const [index, body] of [data.priceList(data.BAD_PRICES), data.priceList({})].entries()) {
    const id = earlier[index]?.id ?? (await putFile(gateway, body, batches[0]?.id));
    batches.push(await finished(gateway, id));
  }
  return batches;
}

async function putFile(gateway: Gateway, body: string, corrects?: string): Promise<string> {
  const init = { method: 'PUT', headers: { 'content-type': 'text/csv' }, body };
  const path = `/files/${data.PRICES}/${data.PRICE_FILE}${corrects ? `?corrects=${corrects}` : ''}`;
  return (await gateway.send<{ batch: string }>(path, init)).batch;
}

async function finished(gateway: Gateway, id: string): Promise<Batch> {
  const deadline = Date.now() + BATCH_TIMEOUT_MS;
  const isOver = (batch: Batch): boolean => isAtRest(batch) || Date.now() > deadline;
  const batch = await follow(gateway, batchPath(id), isOver);
  if (batch.state === 'done') return batch;
  throw new Error(`The example batch is ${batch.state}. See "lakegate batch show ${id}".`);
}
