import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { BlobServiceClient, StorageSharedKeyCredential } from '@azure/storage-blob';
import pMap, { pMapSkip } from 'p-map';
import { buildPackage } from '../scripts/build/package.ts';
import { type Azurite, containerSasUrl, startAzurite } from '../src/apps/cli/dev/azurite.ts';
import { linesOf } from '../src/canonical/bytes.ts';
import { AzureLake } from '../src/lake/azure-lake.ts';
import { fixedCredential } from '../src/lake/credential.ts';
import { parseSasUrl } from '../src/lake/credentials/urls.ts';
import type { BlobInfo, Lake } from '../src/lake/lake.ts';
import { everyItem } from '../src/lake/pages.ts';
import { corpusFiles } from '../test/support/corpus.ts';
import { NO_FLUENT_BIT } from './support/fluent-bit.ts';
import { generated, order } from './support/kernel-inputs.ts';
import { formatSize, markdownTable } from './support/measure.ts';
import {
  azuriteAlone,
  type Contender,
  lakegate,
  prettierSubprocess,
  type Running,
  SECRET,
} from './throughput/contenders.ts';
import { fluentBits } from './throughput/fluent-bit.ts';

// Wall time, unlike the other benchmarks, so it needs a quiet machine. The senders, the server and
// Azurite share its cores.

const CONNECTIONS = 16;
const WARM_UP_SHARE = 0.2;
const LATER_SECONDS = 3;

const corpus = corpusFiles('webhooks')
  .map((file) => JSON.stringify(JSON.parse(readFileSync(file, 'utf8'))))
  .filter((text) => Math.abs(text.length - 12_000) < 2000);
const webhooks = (corpus.length > 0 ? corpus : [JSON.stringify(generated(12, order))]).map(
  (text) => ({
    body: Buffer.from(text),
    signature: `sha256=${createHmac('sha256', SECRET).update(text).digest('hex')}`,
  })
);

/** Each connection sends its next webhook when the last is answered. Gives the sorted latencies. */
async function send(running: Running, agent: Agent, count: number): Promise<number[]> {
  const sendOne = async (_: unknown, index: number): Promise<number> => {
    const { body, signature } = webhooks[index % webhooks.length] as (typeof webhooks)[number];
    const id = crypto.randomUUID();
    const headers = {
      'content-type': 'application/json',
      'x-github-delivery': id,
      'x-github-event': 'event',
      'x-hub-signature-256': signature,
      ...running.headers,
    };
    const began = performance.now();
    const options = { method: running.method ?? 'POST', agent, headers };
    const [answer] = await once(request(running.urlFor(id), options).end(body), 'response');
    await once(answer.resume(), 'end');
    if (answer.statusCode > 201) throw new Error(`A webhook got ${answer.statusCode}.`);
    return performance.now() - began;
  };
  const latencies = await pMap(Array(count), sendOne, { concurrency: CONNECTIONS });
  return latencies.sort((a, b) => a - b);
}

function listed(lake: Lake): Promise<BlobInfo[]> {
  const blobs = everyItem((cursor) => lake.list('raw/', { cursor }));
  return pMap(blobs, (blob) => (blob.size > 0 ? blob : pMapSkip));
}

/** A blob that has grown since the listing counts as it was then. */
async function payloadsIn(lake: Lake, blobs: BlobInfo[], contender: Contender): Promise<number> {
  if (!contender.appendsLines) return blobs.length;
  let count = 0;
  for (const { path, size } of blobs) {
    const blob = await lake.read(path, { length: size });
    count += linesOf(blob?.bytes ?? new Uint8Array()).length;
  }
  return count;
}

async function run(contender: Contender, azurite: Azurite) {
  const container = crypto.randomUUID();
  const sasUrl = await containerSasUrl(azurite, container);
  const lake = new AzureLake(fixedCredential(parseSasUrl(sasUrl, 'The SAS')));
  const running = await contender.start(sasUrl, azurite);
  const agent = new Agent({ keepAlive: true });
  try {
    const warmUp = await send(running, agent, contender.requests * WARM_UP_SHARE);
    const began = performance.now();
    const latencies = await send(running, agent, contender.requests);
    const perSecond = (1000 * latencies.length) / (performance.now() - began);
    const listings = [
      await listed(lake),
      await setTimeout(LATER_SECONDS * 1000).then(() => listed(lake)),
    ];
    const counts = await pMap(listings, (blobs) => payloadsIn(lake, blobs, contender));
    const stored = counts.map((count) => `${count} of ${warmUp.length + latencies.length}`);
    return { contender, perSecond, latencies, stored };
  } finally {
    agent.destroy();
    await running.stop();
    const credential = new StorageSharedKeyCredential(azurite.account, azurite.accountKey);
    await new BlobServiceClient(azurite.url, credential).deleteContainer(container);
  }
}

await buildPackage();
const { child, ready } = startAzurite();
try {
  const azurite = await ready;
  // Warms Azurite itself.
  await run(azuriteAlone, azurite);
  const contenders = [prettierSubprocess, lakegate, azuriteAlone, ...fluentBits];
  const results = await pMap(contenders, (each) => run(each, azurite), { concurrency: 1 });

  const bytes = webhooks.reduce((sum, { body }) => sum + body.length, 0) / webhooks.length;
  console.log(`Webhooks of ${formatSize(bytes)}, over ${CONNECTIONS} connections.\n`);
  const header = ['Server', 'Requests a second', 'Against Prettier', 'p50, ms', 'p99, ms'];
  const rows = results.map(({ contender, perSecond, latencies, stored }) => [
    contender.name,
    perSecond.toFixed(perSecond < 100 ? 1 : 0),
    `${(perSecond / (results[0]?.perSecond as number)).toFixed(0)}x`,
    ...[0.5, 0.99].map(
      (share) => latencies[Math.ceil(share * latencies.length) - 1]?.toFixed(0) ?? ''
    ),
    contender.promise,
    ...stored,
  ]);
  const inLake = ['In the lake after the last 2xx', `${LATER_SECONDS} s later`];
  console.log(markdownTable([...header, 'A 2xx means', ...inLake], rows));
  if (fluentBits.length === 0) console.log(`\n${NO_FLUENT_BIT}`);
} finally {
  await child.stop();
}
