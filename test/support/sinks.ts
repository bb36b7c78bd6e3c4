import { randomBytes } from 'node:crypto';
import { CosmosClient } from '@azure/cosmos';
import { AzureNamedKeyCredential, generateAccountSas, TableClient } from '@azure/data-tables';
import { QueueClient, QueueSASPermissions, StorageSharedKeyCredential } from '@azure/storage-queue';
import { createHttpServer } from '@vercel/cosmosdb-server';
import { Webhook } from 'standardwebhooks';
import { expect } from 'vitest';
import { Child, scriptIn } from '../../src/apps/cli/dev/child.ts';
import { portForChild } from './ports.ts';
import { type Front, forwardTo, listen, startFront } from './sinks-front.ts';
import { serviceBusServer } from './sinks-service-bus.ts';

const ACCOUNT = 'lakegate';
const expiresOn = new Date(Date.now() + 86_400_000);
const randomKey = () => randomBytes(32).toString('base64');

/** A sink's service behind a front, and what a gateway needs to deliver to it. */
export interface TestSink {
  front: Front;
  settings: object;
  env: Record<string, string>;
  /** Must show in no log and no dead letter. */
  secret: string;
  /** Notices as CloudEvents, or rows, read without the gateway. */
  held(): Promise<object[]>;
  stop(): unknown;
}

async function azurite(service: 'queue' | 'table') {
  const key = randomKey();
  const port = await portForChild();
  const child = new Child('Azurite', {
    script: scriptIn('azurite', `dist/src/${service}/main.js`),
    args: [
      `--${service}Host`,
      '127.0.0.1',
      `--${service}Port`,
      String(port),
      '--inMemoryPersistence',
      '--silent',
      '--disableTelemetry',
      '--skipApiVersionCheck',
    ],
    env: { AZURITE_ACCOUNTS: `${ACCOUNT}:${key}` },
  });
  await child.printed(/successfully (listens|started)/);
  const origin = `http://127.0.0.1:${port}`;
  const front = await startFront(forwardTo(origin));
  const stop = () => {
    front.stop();
    return child.stop();
  };
  return { key, origin, front, stop };
}

const signatureIn = (url: string) => /sig=(\w*)/.exec(url.replace(/%../g, ''))?.[1] as string;

export async function webhookSink(): Promise<TestSink> {
  const env = { HOOK_SECRET: `whsec_${randomKey()}`, HOOK_NEXT: `whsec_${randomKey()}` };
  const events: object[] = [];
  const front = await startFront(({ body, headers }) => {
    try {
      for (const secret of Object.values(env)) new Webhook(secret).verify(body, headers as never);
    } catch {
      return { status: 401 };
    }
    const event = JSON.parse(body);
    const isCloudEvent = headers['content-type']?.startsWith('application/cloudevents+json');
    if (!isCloudEvent || headers['webhook-id'] !== event.id) return { status: 400 };
    events.push(event);
    return { status: 204 };
  });
  const settings = { type: 'webhook', url: `${front.url}/hook`, secrets: Object.keys(env) };
  return {
    front,
    settings,
    env,
    secret: env.HOOK_SECRET.slice(6),
    held: async () => events,
    stop: front.stop,
  };
}

export async function serviceBusSink(): Promise<TestSink> {
  const secret = randomKey();
  const bus = serviceBusServer('notices', 'send', secret);
  const front = await startFront(bus.serve);
  return {
    front,
    secret,
    settings: { type: 'service-bus', connection: 'BUS' },
    env: {
      BUS: `Endpoint=${front.url}/;SharedAccessKeyName=send;SharedAccessKey=${secret};EntityPath=notices`,
    },
    held: async () =>
      bus.messages.map(({ Body, BrokerProperties }) => {
        const event = JSON.parse(Body);
        expect(BrokerProperties).toEqual({ MessageId: event.id, Label: event.type });
        return event;
      }),
    stop: front.stop,
  };
}

export async function storageQueueSink(): Promise<TestSink> {
  const { key, origin, front, stop } = await azurite('queue');
  const queue = new QueueClient(
    `${origin}/${ACCOUNT}/notices`,
    new StorageSharedKeyCredential(ACCOUNT, key)
  );
  await queue.create();
  const url = queue.generateSasUrl({ permissions: QueueSASPermissions.parse('a'), expiresOn });
  const events: object[] = [];
  const held = async () => {
    for (;;) {
      const { receivedMessageItems } = await queue.receiveMessages({
        numberOfMessages: 32,
        visibilityTimeout: 3600,
      });
      if (receivedMessageItems.length === 0) return events;
      for (const message of receivedMessageItems) {
        expect(message.expiresOn.getUTCFullYear()).toBe(9999);
        events.push(JSON.parse(Buffer.from(message.messageText, 'base64').toString()));
      }
    }
  };
  const settings = { type: 'storage-queue', sasUrl: 'QUEUE' };
  return {
    front,
    settings,
    env: { QUEUE: url.replace(origin, front.url) },
    secret: signatureIn(url),
    held,
    stop,
  };
}

export async function tableSink(): Promise<TestSink> {
  const { key, origin, front, stop } = await azurite('table');
  const credential = new AzureNamedKeyCredential(ACCOUNT, key);
  const table = new TableClient(`${origin}/${ACCOUNT}`, 'records', credential, {
    allowInsecureConnection: true,
  });
  await table.createTable();
  // Azurite refuses a batch under the SAS of one table.
  const permissions = { query: true, write: true, add: true, update: true, delete: true };
  const sas = generateAccountSas(credential, { permissions, expiresOn });
  const held = async () => {
    const rows: object[] = [];
    for await (const row of table.listEntities()) {
      rows.push({ stream: row.partitionKey?.replace(':', '/'), key: row.lg_key, record: row });
    }
    return rows;
  };
  const env = { TABLE: `${front.url}/${ACCOUNT}/records?${sas}` };
  return {
    front,
    settings: { type: 'table', sasUrl: 'TABLE' },
    env,
    secret: signatureIn(sas),
    held,
    stop,
  };
}

export const cosmosSink = () => cosmosSinkBy('/partition');

export async function cosmosSinkBy(partitionKey: string): Promise<TestSink> {
  const server = await listen(createHttpServer({ keepAlive: true }));
  const secret = randomKey();
  const client = new CosmosClient({
    endpoint: server.url,
    key: secret,
    connectionPolicy: { enableEndpointDiscovery: false },
  });
  const { database } = await client.databases.create({ id: 'lake' });
  const { container } = await database.containers.create({
    id: 'records',
    partitionKey,
  });
  const front = await startFront(forwardTo(server.url));
  return {
    front,
    secret,
    settings: { type: 'cosmos', connection: 'COSMOS', database: 'lake', container: 'records' },
    env: { COSMOS: `AccountEndpoint=${front.url}/;AccountKey=${secret};` },
    held: async () =>
      (await container.items.readAll({ maxItemCount: 10_000 }).fetchAll()).resources,
    stop: () => [front, server].map((each) => each.stop()),
  };
}
