import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import pMap from 'p-map';
import { type Azurite, containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { LINE_FEED } from '../../src/canonical/ascii.ts';
import type { BlobInfo } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { startSteadyAzurite } from '../../test/support/azurite.ts';
import { lakeAt } from '../../test/support/lake.ts';
import { exchange } from '../../test/support/proxy.ts';
import type { WorkerOptions } from '../../test/support/worker.ts';
import { type Measured, measuredGateway } from '../support/workerd.ts';
import { ID_POINTER } from './bodies.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: 'string', default: '1' },
    connections: { type: 'string', default: '32' },
    shards: { type: 'string' },
    writes: { type: 'string' },
    slowdown: { type: 'string', default: '4' },
    share: { type: 'string', default: '0.25' },
  },
});

export const options = {
  parts: positionals,
  scale: Number(values.scale),
  connections: Number(values.connections),
  shards: values.shards === undefined ? undefined : Number(values.shards),
  writesASecond: values.writes === undefined ? undefined : Number(values.writes),
  slowdown: Number(values.slowdown),
  share: Number(values.share),
};

export const STREAM = 'web/events';
export const WARM_UP_STREAM = 'web/warm-up';

export const whole = (value: number): string => Math.round(value).toLocaleString('en-US');
export const times = (ratio: number): string => `${ratio.toFixed(2)}x`;

/** Each run has an Azurite of its own, which keeps its blobs in memory. */
export async function withLake<Result>(
  work: (sasUrl: string, azurite: Azurite) => Promise<Result>
): Promise<Result> {
  const { child, ready } = startSteadyAzurite({ isIndexed: true });
  try {
    return await work(await containerSasUrl(await ready, 'lake'), await ready);
  } finally {
    await child.stop();
  }
}

export interface GatewayOptions extends WorkerOptions {
  /** The table's settings. Without them there is none. */
  readonly query?: object;
  readonly events?: object;
}

export async function withGateway<Result>(
  sasUrl: string,
  { query = { enabled: false }, events: own, ...rest }: GatewayOptions,
  work: (server: Measured) => Promise<Result>
): Promise<Result> {
  const { shards, writesASecond } = options;
  const events = { id: ID_POINTER, shards, writesASecond, ...own };
  const config = {
    keys: { rateLimit: 10_000_000 },
    streams: { 'web/*': { events, query } },
  };
  const server = await measuredGateway(sasUrl, { ...rest, config });
  return work(server).finally(server.stop);
}

export function blobsUnder(sasUrl: string, prefix: string): Promise<BlobInfo[]> {
  const lake = lakeAt(sasUrl);
  const blobs = everyItem((cursor) => lake.list(prefix, { cursor }));
  return pMap(blobs, (blob) => blob);
}

export const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

/** Downloads the blobs, inflates them if need be, and counts. */
export async function linesIn(sasUrl: string, blobs: readonly BlobInfo[]): Promise<number> {
  const linesOf = async ({ path }: BlobInfo): Promise<number> => {
    const { body } = await exchange(sasUrl.replace('?', `/${encodeURIComponent(path)}?`));
    const text = body[0] === 0x1f ? gunzipSync(body) : body;
    let lines = 0;
    for (let at = text.indexOf(LINE_FEED); at >= 0; at = text.indexOf(LINE_FEED, at + 1)) lines++;
    return lines;
  };
  return sum(await pMap(blobs, linesOf, { concurrency: 4 }));
}

export function verify(place: string, stored: number, sent: number): void {
  if (stored !== sent) throw new Error(`${place} has ${stored} events, and ${sent} were sent.`);
}

/** Gives the bytes that they take. */
export async function verifyStream(sasUrl: string, stream: string, sent: number): Promise<number> {
  const blobs = await blobsUnder(sasUrl, `raw/${stream}/`);
  verify(`raw/${stream}/`, await linesIn(sasUrl, blobs), sent);
  return sum(blobs.map(({ size }) => size));
}
