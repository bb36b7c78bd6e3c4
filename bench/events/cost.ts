// Counts the operations of a steady load with its table, and prices them as docs/capacity.md does.

import { readFileSync } from 'node:fs';
import { DAY_MS } from '../../src/base/units.ts';
import { SHARD_BYTES } from '../../src/stream/events/capacity.ts';
import { exchange, type SeenRequest, startProxy } from '../../test/support/proxy.ts';
import { markdownTable } from '../support/measure.ts';
import type { Measured } from '../support/server.ts';
import { bodiesOf } from './bodies.ts';
import { LAKE_DELAY_MS, latenciesOf } from './latency.ts';
import { cpuMsAtRest, eventsASecond, paced } from './load.ts';
import { options, STREAM, sum, verifyStream, whole, withGateway, withLake } from './rig.ts';
import { watchTable } from './table.ts';

const RATE = 10_000;
const EVENTS_EACH = 100;
const SECONDS = 20 * options.scale;
/** Seven days of ids and a quarter more, at the 36 bytes that the capacity alert reckons with. */
const INDEX_BYTES = (36 * 1.25 * RATE * 7 * DAY_MS) / 1000;
const SHARDS = options.shards ?? Math.ceil(INDEX_BYTES / SHARD_BYTES);
const MONTH_SECONDS = (30 * DAY_MS) / 1000;
/** Azure bills a read or a write for each such piece. */
const PIECE_BYTES = 4 * 2 ** 20;

type Counts = Record<'requests' | 'rowsWritten' | 'rowsRead', number>;

const countsOf = async ({ url }: Measured): Promise<Counts> =>
  JSON.parse(`${(await exchange(`${url}/counts`)).body}`);

const methodOf = ({ method, query }: SeenRequest): string =>
  query.get('comp') === 'list' ? 'LIST' : method;
const sentBytes = ({ headers }: SeenRequest): number => Number(headers['content-length'] ?? 0);
const replyBytes = (request: SeenRequest): number => request.replyBytes ?? 0;

function operations(requests: SeenRequest[], methods: string[]): number {
  const billed = requests.filter((request) => methods.includes(methodOf(request)));
  const bytes = billed.map((request) => Math.max(1, sentBytes(request), replyBytes(request)));
  return sum(bytes.map((each) => Math.ceil(each / PIECE_BYTES)));
}

function byKind(requests: SeenRequest[], millions: number): string {
  const kinds = new Map<string, SeenRequest[]>();
  for (const request of requests) {
    const path = request.query.get('prefix') ?? request.path;
    const folder = /^(system\/)?\w*/.exec(path)?.[0] + (path.includes('_delta_log') ? ' log' : '');
    const kind = `${methodOf(request)} ${folder}`;
    if (!kinds.get(kind)?.push(request)) kinds.set(kind, [request]);
  }
  const rows = [...kinds]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([kind, own]) => [
      kind,
      whole(own.length / millions),
      ...[sentBytes, replyBytes].map((bytes) => (sum(own.map(bytes)) / 1e6 / millions).toFixed(1)),
    ]);
  return markdownTable(['Storage, for a million events', 'Requests', 'MB in', 'MB out'], rows);
}

async function measure(
  sasUrl: string,
  proxy: Awaited<ReturnType<typeof startProxy>>,
  server: Measured
) {
  const bodies = bodiesOf('1 KB', EVENTS_EACH);
  const target = { server, path: `/events/${STREAM}` };
  // Opens the stream, its shards and its table.
  const opening = paced(target, bodies, { eventsASecond: RATE / 10, seconds: 1 });
  await watchTable(sasUrl, opening);
  const opened = (await opening).events;
  const [cpuBefore, before] = [await cpuMsAtRest(server), await countsOf(server)];
  proxy.requests.length = 0;

  const sending = paced(target, bodies, { eventsASecond: RATE, seconds: SECONDS });
  const all = sending.then((sent) => ({ ...sent, events: opened + sent.events }));
  const { rows } = await watchTable(sasUrl, all);
  const sent = await sending;
  if (rows < opened + sent.events) throw new Error('The table did not keep up.');
  const [cpuMs, after] = [(await cpuMsAtRest(server)) - cpuBefore, await countsOf(server)];
  await verifyStream(sasUrl, STREAM, opened + sent.events);

  const { requests } = proxy;
  const millions = sent.events / 1e6;
  const months = sent.events / RATE / MONTH_SECONDS;
  const counted = (name: keyof Counts): number => after[name] - before[name];
  const items: [what: string, count: number, dollarsEach: number][] = [
    ['Storage: writes and listings', operations(requests, ['PUT', 'LIST']), 7.15e-6],
    ['Storage: reads', operations(requests, ['GET', 'HEAD']), 0.57e-6],
    ["Azure's egress, GB", sum(requests.map(replyBytes)) / 1e9, 0.087],
    ['Workers: requests', sent.times.length + sent.retries, 0.3e-6],
    ["Workers: CPU ms, with the objects' own", cpuMs, 0.02e-6],
    ['Workers Logs: a line a request', sent.times.length + sent.retries, 0.6e-6],
    ['Objects: requests and alarms', counted('requests'), 0.15e-6],
    ['Objects: rows written', counted('rowsWritten'), 1e-6],
    ['Objects: rows read', counted('rowsRead'), 0.001e-6],
    [
      "Objects: busy months of the shards, the coordinator and the table's job",
      (SHARDS + 2) * months,
      4.15,
    ],
    ['Objects: GB-months of a full window, on paper', (INDEX_BYTES / 1e9) * months, 0.2],
  ];
  const priced = items.map(([what, count, price]) => [
    what,
    Number((count / millions).toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 5 }),
    ((count * price) / millions).toFixed(4),
  ]);
  const total = sum(items.map(([, count, price]) => count * price)) / millions;
  const [median, p99] = latenciesOf(sent.latencies);
  return [
    `${whole(RATE)} a second of 1 KB, ${EVENTS_EACH} a request, to ${SHARDS} shards, with the lake ${LAKE_DELAY_MS} ms away. ` +
      `${whole(eventsASecond(sent))} a second were acknowledged, in a median of ${median} ms and a p99 of ${p99} ms.`,
    byKind(requests, millions),
    markdownTable(
      ['For a million events', 'Count', 'Dollars'],
      [...priced, ['**All**', '', `**${total.toFixed(3)}**`]]
    ),
    "The index and the table are young, so their later merges are not counted, nor is keeping the lake's files.",
  ].join('\n\n');
}

export const cost = (): Promise<string> =>
  withLake(async (sasUrl) => {
    const proxy = await startProxy(sasUrl);
    proxy.delayMs = LAKE_DELAY_MS;
    const beside = readFileSync(new URL('counter.js', import.meta.url), 'utf8');
    return withGateway(proxy.sasUrl, { hasTable: true, shards: SHARDS, beside }, (server) =>
      measure(sasUrl, proxy, server)
    ).finally(proxy.stop);
  });
