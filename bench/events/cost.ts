// Counts the operations of a steady load with its table, and prices them as docs/capacity.md does.

import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { DAY_MS } from '../../src/base/units.ts';
import { writePauseMs } from '../../src/operations/config/settings/events.ts';
import { SHARD_BYTES } from '../../src/stream/events/capacity.ts';
import { isSegment } from '../../src/stream/events/paths.ts';
import { exchange, type SeenRequest } from '../../test/support/proxy.ts';
import { markdownTable } from '../support/measure.ts';
import type { Measured } from '../support/server.ts';
import { bodiesOf } from './bodies.ts';
import { LAKE_DELAY_MS, type LakeProxy, latenciesOf, withDistantLake } from './latency.ts';
import { paced, type Sent } from './load.ts';
import { options, STREAM, sum, verify, verifyStream, whole, withGateway } from './rig.ts';
import { watchTable } from './table.ts';

const RATE = 10_000;
const EVENTS_EACH = 100;
const SECONDS = 16 * options.scale;
/** Seven days of ids and a quarter more, at the 36 bytes that the capacity alert reckons with. */
const INDEX_BYTES = (36 * 1.25 * RATE * 7 * DAY_MS) / 1000;
const SHARDS = options.shards ?? Math.ceil(INDEX_BYTES / SHARD_BYTES);
/**
 * One local thread runs every shard, so the load, the writes and the table's commits are slowed
 * alike, which leaves the counts an event as they are. The journal keeps its pace, and so counts high.
 */
const SLOWDOWN = options.slowdown;
const WRITES = options.writesASecond ?? Math.round(1000 / writePauseMs(undefined, 1));
const SLOWED = { shards: SHARDS, writesASecond: Math.round(WRITES / SLOWDOWN) };
const PAUSE_MS = writePauseMs(SLOWED, SHARDS);
const TABLE_SECONDS = 2;
/**
 * A run is too short for merges. In a full window an id is written to seven pages at most, each a
 * row of 1,000 ids that is later deleted.
 */
const MERGE_ROWS_AN_ID = (7 * 2) / 1000;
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

function kindOf(request: SeenRequest): string {
  const path = request.query.get('prefix') ?? request.path;
  const folder = /^(system\/)?\w*/.exec(path)?.[0];
  return `${methodOf(request)} ${folder}${path.includes('_delta_log') ? ' log' : ''}`;
}

/** What one run used, from its first request until the table had its last event. */
interface Used {
  readonly sent: Sent;
  readonly requests: SeenRequest[];
  readonly cpuMs: number;
  readonly objects: (name: keyof Counts) => number;
}

const monthsOf = ({ sent }: Used): number => sent.events / RATE / MONTH_SECONDS;
const callsOf = ({ sent }: Used): number => sent.times.length + sent.retries;
const segmentsOf = ({ requests }: Used): number =>
  requests.filter(({ method, path }) => method === 'PUT' && isSegment(path)).length;

const ITEMS: [what: string, dollarsEach: number, count: (used: Used) => number][] = [
  [
    'Storage: writes and listings',
    7.15e-6,
    ({ requests }) => operations(requests, ['PUT', 'LIST']),
  ],
  ['Storage: reads', 0.57e-6, ({ requests }) => operations(requests, ['GET', 'HEAD'])],
  ["Azure's egress, GB", 0.087, ({ requests }) => sum(requests.map(replyBytes)) / 1e9],
  ['Workers: requests', 0.3e-6, callsOf],
  ["Workers: CPU ms, with the objects' own", 0.02e-6, ({ cpuMs }) => cpuMs],
  ['Workers Logs: a line a request', 0.6e-6, callsOf],
  ['Objects: requests and alarms', 0.15e-6, ({ objects }) => objects('requests')],
  ['Objects: rows written', 1e-6, ({ objects }) => objects('rowsWritten')],
  ['Objects: rows read', 0.001e-6, ({ objects }) => objects('rowsRead')],
  [
    'Objects: rows of merges and expiry, on paper',
    1e-6,
    (used) => MERGE_ROWS_AN_ID * used.sent.events + segmentsOf(used),
  ],
  [
    "Objects: busy months, with the coordinator and the table's job",
    4.15,
    (used) => (SHARDS + 2) * monthsOf(used),
  ],
  [
    'Objects: GB-months of a full window, on paper',
    0.2,
    (used) => (INDEX_BYTES / 1e9) * monthsOf(used),
  ],
];

/** The difference of the two runs, which leaves out what starting and stopping take. */
function describe(short: Used, long: Used): string {
  const aMillion = (count: (used: Used) => number): number =>
    (1e6 * (count(long) - count(short))) / (long.sent.events - short.sent.events);
  const kinds = [...new Set(long.requests.map(kindOf))].sort().map((kind) => {
    const total = (amount: (request: SeenRequest) => number): number =>
      aMillion(({ requests }) => sum(requests.filter((one) => kindOf(one) === kind).map(amount)));
    const megabytes = [sentBytes, replyBytes].map((bytes) => (total(bytes) / 1e6).toFixed(1));
    return [kind, whole(total(() => 1)), ...megabytes];
  });
  const priced = ITEMS.map(([what, price, count]) => [
    what,
    aMillion(count).toLocaleString('en-US', { maximumSignificantDigits: 3 }),
    (aMillion(count) * price).toFixed(4),
  ]);
  const total = sum(ITEMS.map(([, price, count]) => aMillion(count) * price));
  return [
    `${whole(RATE)} a second of 1 KB, ${EVENTS_EACH} a request, to ${SHARDS} shards, ${SLOWDOWN} times slower. ` +
      `The slowest answer took ${latenciesOf(long.sent.latencies).at(-1)} ms, where a shard's pause is ${whole(PAUSE_MS)}.`,
    markdownTable(['Storage, for a million events', 'Requests', 'MB in', 'MB out'], kinds),
    markdownTable(
      ['For a million events', 'Count', 'Dollars'],
      [...priced, ['**All**', '', `**${total.toFixed(3)}**`]]
    ),
    "The table is young, so its later merges are not counted, nor is keeping the lake's files.",
  ].join('\n\n');
}

async function count(sasUrl: string, proxy: LakeProxy, server: Measured): Promise<string> {
  const bodies = bodiesOf('1 KB', EVENTS_EACH);
  const target = { server, path: `/events/${STREAM}` };
  let events = 0;
  const run = async (pauses: number): Promise<Used> => {
    const [cpuBefore, before] = [server.cpuMs(), await countsOf(server)];
    const seconds = (pauses * PAUSE_MS) / 1000;
    const sent = await paced(target, bodies, { eventsASecond: RATE / SLOWDOWN, seconds });
    events += sent.events;
    await server.post(`/compactions/${STREAM}`, '{}');
    const { rows } = await watchTable(sasUrl, Promise.resolve({ events }));
    verify('The table', rows, events);
    // So that the next run finds every shard free to write.
    await setTimeout(PAUSE_MS);
    const [cpuMs, after] = [server.cpuMs() - cpuBefore, await countsOf(server)];
    const objects = (name: keyof Counts): number => after[name] - before[name];
    return { sent, requests: proxy.requests.splice(0), cpuMs, objects };
  };
  // Opens the stream, its shards and its table.
  await run(0.1);
  const [short, long] = [await run(0.5), await run(0.5 + Math.ceil((1000 * SECONDS) / PAUSE_MS))];
  await verifyStream(sasUrl, STREAM, events);
  return describe(short, long);
}

/** The pause between a shard's writes decides it, so it keeps its length while the load is slowed. */
async function timeAnswers(server: Measured): Promise<string> {
  const bodies = bodiesOf('1 KB', EVENTS_EACH);
  const target = { server, path: `/events/${STREAM}` };
  const send = (seconds: number) =>
    paced(target, bodies, { eventsASecond: RATE / SLOWDOWN, seconds });
  await send(1);
  const [median, p99] = latenciesOf((await send(SECONDS / 4)).latencies);
  return `At the full ${WRITES} writes a second, with the lake ${LAKE_DELAY_MS} ms away, an answer takes a median of ${median} ms and a p99 of ${p99} ms.`;
}

export async function cost(): Promise<string> {
  const slowed = {
    events: SLOWED,
    query: { everySeconds: TABLE_SECONDS * SLOWDOWN },
    beside: readFileSync(new URL('counter.js', import.meta.url), 'utf8'),
  };
  const counts = await withDistantLake((sasUrl, proxy) =>
    withGateway(proxy.sasUrl, slowed, (server) => count(sasUrl, proxy, server))
  );
  const answers = await withDistantLake((_, proxy) =>
    withGateway(proxy.sasUrl, { events: { shards: SHARDS } }, timeAnswers)
  );
  return `${counts}\n\n${answers}`;
}
