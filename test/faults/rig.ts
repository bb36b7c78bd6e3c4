import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { containerSasUrl, startAzurite } from '../../src/apps/cli/dev/azurite.ts';
import { ADMIN_KEY } from '../support/gateway.ts';
import { type SeenRequest, startProxy } from '../support/proxy.ts';
import { SECRET, startApi } from '../support/pulls.ts';
import { FTP_PASSWORD, startFtpServer } from '../support/pulls-ftp.ts';
import * as testSinks from '../support/sinks.ts';
import type { Front } from '../support/sinks-front.ts';
import { env as senderSecrets, sources } from '../webhooks/senders.ts';
import { type Evidence, lakeReader } from './evidence.ts';
import { assemble, instanceIn } from './instance.ts';
import { CANARY, PII_SECRET, pullOf, SINKS_OF } from './plan.ts';
import { producerOf } from './producer.ts';
import { countsOf, report } from './report.ts';
import { CONTRACT } from './schemas.ts';

const PAGE = 10;
const SHARDS = [2, 3, 1];

/** Slow enough that the run is open when its Worker is killed. */
const startSource = () =>
  startApi(async ({ url }) => {
    await setTimeout(800);
    const { records } = pullOf();
    const end = Number(url.searchParams.get('start')) + PAGE;
    const link = end < records.length ? `</?start=${end}>; rel="next"` : '';
    return Response.json({ items: records.slice(end - PAGE, end) }, { headers: { link } });
  });

async function startStores() {
  const index = new URL('../support/azurite-index.mjs', import.meta.url);
  vi.stubEnv('NODE_OPTIONS', `--max-semi-space-size=64 --import=${index}`);
  const { child, ready } = startAzurite();
  onTestFinished(() => child.stop());
  const [azurite, hook, bus, queue, table, cosmos] = await Promise.all([
    ready,
    testSinks.webhookSink(),
    testSinks.serviceBusSink(),
    testSinks.storageQueueSink(),
    testSinks.tableSink(),
    testSinks.cosmosSink(),
  ]).finally(() => vi.unstubAllEnvs());
  const sinks = { hook, bus, queue, table, cosmos };
  for (const { stop } of Object.values(sinks)) onTestFinished(async () => void (await stop()));
  return { azurite, sinks };
}

const mapped = <From, To>(record: Record<string, From>, change: (value: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

function configOf(
  sinks: Record<string, testSinks.TestSink>,
  apiUrl: string,
  ftpPort: string,
  shards: number
) {
  const streams = mapped<string[], object>(SINKS_OF, (deliver) => ({ deliver }));
  streams['*'] = {
    events: { id: '/event_id', shards },
    query: { everyMinutes: 1 },
    uploads: { settleSeconds: 1 },
  };
  streams['crm/*'] = {
    contract: { file: 'contract.json' },
    sensitive: { secret: 'PII', drop: ['/card'], hash: ['/email'] },
  };
  const stream = 'vendor/rows';
  return {
    sources: { github: sources.github },
    sinks: mapped(sinks, ({ settings }) => ({ ...settings, retrySeconds: [1, 1, 3] })),
    streams,
    pulls: {
      rows: {
        ...{ stream, url: apiUrl, records: '/items', paging: 'link' },
        auth: { type: 'bearer', secret: 'SOURCE' },
      },
      files: {
        ...{ stream, url: `ftp://127.0.0.1:${ftpPort}`, schedule: '* * * * *', stableSeconds: 0.5 },
        auth: { type: 'basic', username: 'partner', secret: 'FTP' },
      },
    },
  };
}

/** Tells each half minute what was asked of the lake and the sinks, and forgets it. */
function reportTraffic(proxy: { requests: SeenRequest[] }, fronts: Record<string, Front>) {
  const timer = setInterval(() => {
    // The latest stays, to tell whether all is quiet.
    const toLake = proxy.requests
      .splice(0, proxy.requests.length - 1)
      .map(({ method, path, query }) => {
        const folder = /^(system\/)?\w*/.exec(query.get('prefix') ?? path)?.[0];
        return `${query.has('prefix') ? 'LIST' : method} ${folder}`;
      });
    const toSinks = Object.entries(fronts).flatMap(([name, { requests }]) =>
      requests.splice(0, requests.length - 1).map(() => name)
    );
    const most = Object.entries(countsOf([...toLake, ...toSinks])).sort(([, a], [, b]) => b - a);
    report(
      `  ${toLake.length + toSinks.length} requests: ${most
        .slice(0, 8)
        .map((pair) => pair.join(' '))
        .join(', ')}`
    );
  }, 30_000);
  onTestFinished(() => clearInterval(timer));
}

/** A lake behind the proxy, five sinks, two sources to pull from, and two gateways not yet started. */
export async function startRig(seed: number) {
  const [{ azurite, sinks }, source, ftp] = await Promise.all([
    startStores(),
    startSource(),
    startFtpServer('none'),
  ]);
  const sasUrl = await containerSasUrl(azurite, 'lake');
  const proxy = await startProxy(sasUrl, { adls: true });
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-faults-'));
  const secrets = {
    LAKEGATE_ADMIN_KEY: ADMIN_KEY,
    LAKE_ACCOUNT_KEY: azurite.accountKey,
    GITHUB: senderSecrets.GITHUB,
    SOURCE: SECRET,
    FTP: FTP_PASSWORD,
    PII: PII_SECRET,
  };
  const env = { ...secrets, LAKE_SAS_URL: proxy.sasUrl };
  for (const sink of Object.values(sinks)) Object.assign(env, sink.env);
  const instances = ['one', 'other'].map((name) => instanceIn(folder, name, env));
  onTestFinished(async () => {
    await Promise.all(instances.map(({ kill }) => kill()));
    proxy.stop();
    ftp.stop();
    rmSync(folder, { recursive: true, force: true });
  });
  let deployments = 0;
  /** With another number of shards. A gateway runs it from its next start. */
  const deploy = () =>
    assemble(folder, {
      'lakegate.json': configOf(sinks, source.url, ftp.port, SHARDS[deployments++ % SHARDS.length]),
      'contract.json': CONTRACT,
    });
  await deploy();

  let turn = 0;
  const gateway = () => instances[turn++ % 2].url();
  const producer = producerOf({ gateway, lakeSasUrl: proxy.sasUrl, ftpFolder: ftp.folder }, seed);
  const readLake = lakeReader(sasUrl);
  const held = async <Item>(name: keyof typeof sinks) => [...(await sinks[name].held())] as Item[];
  const evidence = async (): Promise<Evidence> => ({
    ...(await readLake()),
    notices: { hook: await held('hook'), bus: await held('bus'), queue: await held('queue') },
    rows: {
      table: (await held<{ record: { lg_json0: string } }>('table')).map(
        ({ record }) => record.lg_json0
      ),
      cosmos: (await held<{ json: string }>('cosmos')).map(({ json }) => json),
    },
    logs: instances.flatMap(({ logs }) => logs()).join('\n'),
    secrets: [
      CANARY,
      ...Object.values(secrets),
      ...Object.values(sinks).map(({ secret }) => secret),
      ...[sasUrl, ...producer.tally.signedUrls].map(
        (url) => new URL(url).searchParams.get('sig') as string
      ),
    ],
  });
  const fronts = Object.values(sinks).map(({ front }) => front);
  reportTraffic(
    proxy,
    mapped(sinks, ({ front }) => front)
  );
  return { sasUrl, proxy, fronts, instances, producer, deploy, evidence, minutesAhead: 0 };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
