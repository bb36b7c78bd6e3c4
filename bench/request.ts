import { readFileSync } from 'node:fs';
import pMap from 'p-map';
import { canonicalize } from '../src/canonical/index.ts';
import { corpusFiles } from '../test/support/corpus.ts';
import { DURABLE_OBJECTS } from '../test/support/worker.ts';
import { generated, order, smallEvent } from './support/kernel-inputs.ts';
import { formatSize, markdownTable, median } from './support/measure.ts';
import {
  ADMIN_KEY,
  type Measured,
  measuredGateway,
  measuredPeer,
  startInstantLake,
} from './support/workerd.ts';

const CONNECTIONS = 8;
const WARM_UP_ROUNDS = 6;
const ROUNDS = 15;

interface Case {
  readonly name: string;
  readonly bodies: readonly string[];
  readonly requests: number;
}

const compact = (value: unknown): string => JSON.stringify(value);
const webhooks = corpusFiles('webhooks')
  .map((file) => compact(JSON.parse(readFileSync(file, 'utf8'))))
  .filter((text) => Math.abs(text.length - 12_000) < 2000);

const cases: Case[] = [
  { name: 'Event', bodies: generated(50, smallEvent).map(compact), requests: 250 },
  webhooks.length > 0
    ? { name: 'GitHub webhook', bodies: webhooks, requests: 250 }
    : { name: 'Orders', bodies: [compact({ orders: generated(12, order) })], requests: 250 },
  { name: 'Export', bodies: [compact({ orders: generated(1000, order) })], requests: 8 },
];

/** Describes every member of the bodies, so the validator has to visit them all. */
function contractFor(bodies: readonly string[]): string {
  const describe = (values: unknown[]): object => {
    const objects = values.filter((v): v is Record<string, unknown> => v?.constructor === Object);
    const items = values.filter(Array.isArray).flat();
    const names = [...new Set(objects.flatMap(Object.keys))];
    const members = (name: string): unknown[] =>
      objects.filter((o) => name in o).map((o) => o[name]);
    return {
      type: [
        ...new Set(
          values.map((v) => (v === null ? 'null' : Array.isArray(v) ? 'array' : typeof v))
        ),
      ],
      ...(items.length > 0 && { items: describe(items) }),
      ...(names.length > 0 && {
        properties: Object.fromEntries(names.map((name) => [name, describe(members(name))])),
        required: names.filter((name) => members(name).length === objects.length),
      }),
    };
  };
  return compact(describe(bodies.map((body) => JSON.parse(body))));
}

interface Contestant {
  readonly name: string;
  readonly worker: Measured;
  /** The source in the path. Each case has a type of its own. */
  readonly source?: string;
  readonly headers?: Record<string, string>;
  /** Is sent the canonical form, and so hashes and writes as many bytes as the gateway does. */
  readonly isSentCanonical?: boolean;
  /** The share of the requests that a slow one gets. */
  readonly share?: number;
}

async function cpuPerRequest(
  { worker, source = 'free', headers, share = 1 }: Contestant,
  type: string,
  bodies: Buffer[],
  requests: number
): Promise<number> {
  const path = `/ingest/${source}/${type}`;
  const send = async (_: unknown, index: number): Promise<void> => {
    const status = await worker.post(path, bodies[index % bodies.length] as Buffer, headers);
    if (status !== 201) throw new Error(`${path} answered ${status}`);
  };
  const count = Math.ceil(requests * share);
  const before = worker.cpuMs();
  await pMap(Array(count).fill(0), send, { concurrency: CONNECTIONS });
  return (worker.cpuMs() - before) / count;
}

async function asProducer(worker: Measured): Promise<Pick<Contestant, 'worker' | 'headers'>> {
  const answer = await fetch(`${worker.url}/keys`, {
    method: 'POST',
    headers: { authorization: `Bearer ${ADMIN_KEY}` },
    body: compact({ name: 'producer', streams: ['*'], rights: ['write'] }),
  });
  const { key } = (await answer.json()) as { key: string };
  return { worker, headers: { authorization: `Bearer ${key}` } };
}

const COORDINATOR = { className: 'IdleCoordinator', useSQLite: true };
const idle = {
  beside: readFileSync('bench/request/idle-coordinator.js', 'utf8'),
  miniflare: { durableObjects: { ...DURABLE_OBJECTS, COORDINATOR } },
};

const lake = await startInstantLake();
const peer = async (name: string, options = {}): Promise<Measured> =>
  measuredPeer(`bench/request/${name}.ts`, await lake.newSasUrl(), options);
const gateway = await asProducer(
  await measuredGateway(await lake.newSasUrl(), {
    ...idle,
    config: {
      streams: Object.fromEntries(
        cases.map((_, n) => [`file/t${n}`, { contract: { file: `${n}.json` } }])
      ),
    },
    files: Object.fromEntries(cases.map(({ bodies }, n) => [`${n}.json`, contractFor(bodies)])),
  })
);
const whole = await asProducer(await measuredGateway(await lake.newSasUrl()));
const bare = await peer('bare', { durableObjects: { COORDINATOR } });
const contestants: Contestant[] = [
  { name: 'Bare safe write', worker: bare },
  { name: 'The same, sent the canonical form', worker: bare, isSentCanonical: true },
  { name: 'Forwarder', worker: await peer('forwarder') },
  { name: 'Lakegate', ...gateway },
  { name: 'With a contract file', source: 'file', ...gateway },
  { name: 'With a registry contract', source: 'registered', ...gateway },
  { name: "With the coordinator's own work", ...whole },
  { name: 'Plain design', worker: await peer('plain'), share: 1 / 8 },
];

const header = ['Worker'];
const rows = contestants.map(({ name }) => [name]);
try {
  for (const [n, { name, bodies: texts, requests }] of cases.entries()) {
    const schema = compact({ schemaType: 'JSON', schema: contractFor(texts) });
    const subject = `/registry/subjects/registered.t${n}-value/versions`;
    const status = await gateway.worker.post(subject, schema);
    if (status !== 200) throw new Error(`The registry answered ${status}`);
    const bodies = texts.map((text) => Buffer.from(text));
    const canonical = bodies.map((body) => Buffer.from(canonicalize(body)));
    const times = contestants.map((): number[] => []);
    for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      for (const [index, contestant] of contestants.entries()) {
        const sent = contestant.isSentCanonical ? canonical : bodies;
        times[index]?.push(await cpuPerRequest(contestant, `t${n}`, sent, requests));
      }
    }
    const medians = times.map((each) => median(each.slice(-ROUNDS)));
    const size = Math.round(bodies.reduce((sum, body) => sum + body.length, 0) / bodies.length);
    header.push(`${name}, ${formatSize(size)}`);
    for (const [index, ms] of medians.entries()) {
      rows[index]?.push(`${ms.toFixed(3)} (${(ms / (medians[0] as number)).toFixed(2)}x)`);
    }
  }
} finally {
  for (const part of new Set([...contestants.map(({ worker }) => worker), lake])) await part.stop();
}

console.log("Milliseconds of workerd's CPU time a request, and the multiple of the first row's.\n");
console.log(markdownTable(header, rows));
