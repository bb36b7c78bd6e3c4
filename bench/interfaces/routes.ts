import { createHmac } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import pMap from 'p-map';
import { generated, order } from '../support/kernel-inputs.ts';
import { markdownTable } from '../support/measure.ts';
import { ADMIN_KEY, type Measured, measuredGateway, measuredPeer } from '../support/workerd.ts';

// workerd's CPU time for one request, four at a time, with Azurite as the lake.

const ROUNDS = 3;
const ROUND_MS = 200;
const SCALES = [1, 10];
const CONFIG = { sources: { github: { webhook: { preset: 'github', secrets: ['SECRET'] } } } };

type Row = [
  name: string,
  size: string,
  ours: string,
  baseline: string,
  bare: string,
  body?: string,
];

const ordersOf = (scale: number): object[] => generated(10 * scale, order);

function rowsAt(scale: number): Row[] {
  const body = JSON.stringify(ordersOf(scale));
  const [orders, items] = [`${10 * scale} orders`, `${30 * scale} items`];
  const [from, to] = ['from', 'to'].map((id) => `raw/a/x${scale}/${id}.json`);
  const [list, limit] = ['/list?prefix=', `&maxresults=${30 * scale}`];
  const blob = '/raw/a/many/0.json';
  // biome-ignore format: one row a line
  return [
    ['/canonicalize', orders, '/canonicalize', 'Parses and sorts', '/canonicalize', body],
    ['/webhooks', orders, '/webhooks/github', 'Verifies and forwards', '/webhook', body],
    ['/objects/{path}', orders, `/objects/${from}`, 'Passes the blob on', `/${from}`],
    ['/diff', orders, `/diff?from=${from}&to=${to}`, 'fast-json-patch', `/diff?from=${from}&to=${to}`],
    ['/objects', items, `/objects?prefix=raw/a/many/&limit=${30 * scale}`, 'Passes the XML on', `${list}raw/a/many/${limit}`],
    ['/quarantine', items, `/quarantine?stream=a/many&limit=${30 * scale}`, 'Passes the XML on', `${list}quarantine/a/many/${limit}`],
    ['/registry, by id', `${10 * scale} fields`, `/registry/schemas/ids/${SCALES.indexOf(scale) + 1}`, 'Reads one blob', blob],
    ['/registry, look-up', `${10 * scale} fields`, `/registry/subjects/x${scale}`, 'Reads one blob', blob, schemaOf(scale)],
    ['/metrics', `${5 * scale} streams`, `/metrics?stream=x${scale}/*`, 'Reads one blob', blob],
  ];
}

function schemaOf(scale: number): string {
  const fields = generated(10 * scale, (_, index) => ({ name: `field${index}`, type: 'string' }));
  return JSON.stringify({ schema: JSON.stringify({ type: 'record', name: 'Order', fields }) });
}

async function send(worker: Measured, path: string, body?: string): Promise<string> {
  const headers = {
    authorization: `Bearer ${ADMIN_KEY}`,
    'content-type': 'application/json',
    'x-github-event': 'push',
    'x-github-delivery': crypto.randomUUID(),
    'x-hub-signature-256': `sha256=${createHmac('sha256', 'secret')
      .update(body ?? '')
      .digest('hex')}`,
  };
  const answer = await fetch(worker.url + path, { method: body ? 'POST' : 'GET', headers, body });
  const text = await answer.text();
  if (answer.status > 201) throw new Error(`${path} answered ${answer.status} ${text}`);
  return text;
}

async function fill(gateway: Measured): Promise<void> {
  for (const scale of SCALES) {
    const orders = ordersOf(scale);
    await send(gateway, `/ingest/a/x${scale}?id=from`, JSON.stringify(orders));
    await send(gateway, `/ingest/a/x${scale}?id=to`, JSON.stringify(orders.with(3, { id: 1 })));
    await send(gateway, `/registry/subjects/x${scale}/versions`, schemaOf(scale));
    for (let n = 0; n < 5 * scale; n++) await gateway.post(`/ingest/x${scale}/s${n}`, '{}');
  }
  // The second body of each id is cut short, and goes to quarantine.
  const bodies = Array.from({ length: 600 }, (_, n) => [n >> 1, n % 2 ? '{' : '{}'] as const);
  await pMap(bodies, ([id, body]) => gateway.post(`/ingest/a/many?id=${id}`, body), {
    concurrency: 8,
  });
  while (JSON.parse(await send(gateway, '/metrics')).series.length < 55) await pause(200);
}

async function msPerRequest(worker: Measured, path: string, body?: string): Promise<number> {
  const [before, end] = [worker.cpuMs(), performance.now() + ROUND_MS];
  let count = 0;
  const connection = async (): Promise<void> => {
    for (; count < 12 || performance.now() < end; count++) await send(worker, path, body);
  };
  await Promise.all(Array.from({ length: 4 }, connection));
  return (worker.cpuMs() - before) / count;
}

export async function routeTable(sasUrl: string, wanted: RegExp): Promise<string> {
  const [usual = [], large = []] = SCALES.map(rowsAt);
  const rows = usual.flatMap((row, n) => (wanted.test(row[0]) ? [row, large[n] as Row] : []));
  if (rows.length === 0) return '';
  const gateway = await measuredGateway(sasUrl, { config: CONFIG, env: { SECRET: 'secret' } });
  const bare = await measuredPeer('bench/interfaces/bare-worker.ts', sasUrl);
  await fill(gateway);
  const cells = [];
  for (const [name, size, path, baseline, barePath, body] of rows) {
    let [ours, theirs] = [Infinity, Infinity];
    for (let round = 0; round < ROUNDS; round++) {
      ours = Math.min(ours, await msPerRequest(gateway, path, body));
      theirs = Math.min(theirs, await msPerRequest(bare, barePath, body));
    }
    cells.push([
      name,
      size,
      ours.toFixed(2),
      baseline,
      theirs.toFixed(2),
      `${(theirs / ours).toFixed(2)}x`,
    ]);
  }
  await Promise.all([gateway, bare].map((each) => each.stop()));
  return markdownTable(
    ['Route', 'Size', 'Lakegate, CPU ms', 'A bare Worker', 'CPU ms', 'Bare ÷ Lakegate'],
    cells
  );
}
