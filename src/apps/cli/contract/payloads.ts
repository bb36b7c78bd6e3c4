import { readFileSync } from 'node:fs';
import { pMapIterable } from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import { canonicalizeRecord } from '../../../canonical/index.ts';
import type { Table } from '../../../contracts/infer/table.ts';
import { type DecodeContext, decode } from '../../../formats/decode.ts';
import { isTabular } from '../../../formats/decoded.ts';
import { literalPrefix, matchesStream, type Stream } from '../../../lake/stream.ts';
import type { Config } from '../../../operations/config/schema.ts';
import { isSegment, placeOf } from '../../../stream/events/paths.ts';
import { eventsIn } from '../../../stream/events/segment.ts';
import { contextsFor, type FmtOptions } from '../fmt/options.ts';
import type { Gateway } from '../gateway.ts';
import { Origins } from './origin.ts';

/** A payload as canonical records, each ended by a line feed. */
export interface Payload {
  readonly path: string;
  readonly records: Uint8Array;
  /** The line on which each record starts, unless the payload is one document. */
  readonly lines?: ArrayLike<number> | undefined;
  readonly table?: Table | undefined;
}

export interface Sampling {
  /** A stream, or a pattern of streams. */
  readonly streams: string;
  readonly covers?: ((stream: string) => boolean) | undefined;
  readonly count: number;
  /** No more payloads are read once those before hold so many bytes. */
  readonly maxBytes?: number;
  /** The listing, which goes by name and not by time, ends after so many objects. */
  readonly maxListed?: number;
}

export interface Sample {
  /** The latest first. */
  readonly payloads: AsyncIterable<Payload>;
  /** Whether the listing was cut short, so that later payloads may exist. */
  readonly isPartial: boolean;
}

interface Listed {
  readonly path: string;
  readonly size: number;
  readonly modified: string;
  readonly received?: string;
  readonly events?: number;
}

const PAGE_SIZE = 1000;
const CONCURRENT_READS = 6;
/** A listing tells only the compressed size of a segment. */
const USUAL_INFLATION = 5;
/** Of a batch's folder, only the parts are payloads. */
const PAYLOAD_PATH = /^raw\/([^/]+\/[^/]+)\/(?:[^/]+\.(?:json|yaml)|.+\.ndjson)$/;

const streamOf = (path: string): string | undefined =>
  placeOf(path)?.shard.stream ?? PAYLOAD_PATH.exec(path)?.[1];

/** `modified` counts whole seconds only. */
const timeOf = ({ received, modified }: Listed): number => Date.parse(received ?? modified);

/** The payloads that were stored last in the streams of a pattern. */
export async function latestPayloads(
  gateway: Gateway,
  config: Config,
  { streams, covers = () => true, count, maxBytes = Infinity, maxListed = Infinity }: Sampling
): Promise<Sample> {
  const query = { prefix: `raw/${literalPrefix(streams)}`, limit: PAGE_SIZE };
  const contextOf = await contextsFor({ url: gateway.url });
  const latestOf = (items: Listed[]): Listed[] =>
    items.sort((a, b) => timeOf(b) - timeOf(a)).slice(0, count);
  let kept: Listed[] = [];
  let listed = 0;
  for await (const item of gateway.items<Listed>('/objects', query, maxListed)) {
    listed++;
    const stream = item.events !== 0 && streamOf(item.path);
    if (stream && matchesStream(streams, stream) && covers(stream)) kept.push(item);
    if (kept.length > count + PAGE_SIZE) kept = latestOf(kept);
  }
  const origins = new Origins(gateway, config, contextOf(''));
  const read = async ({ path }: Listed): Promise<Payload> => {
    const bytes = await gateway.object(path);
    if (isSegment(path)) return eventsOf(path, bytes);
    const payload = await payloadOf(path, bytes, contextOf(path));
    return { ...payload, table: await origins.tableOf(path, streamOf(path) as Stream) };
  };
  const chosen = within(maxBytes, latestOf(kept));
  const payloads = pMapIterable(chosen, read, { concurrency: CONCURRENT_READS });
  return { payloads, isPartial: listed === maxListed };
}

function eventsOf(path: string, segment: Uint8Array): Payload {
  const events = eventsIn(segment);
  const lineFeed = Buffer.from('\n');
  const records = Buffer.concat(events.flatMap(({ json }) => [json, lineFeed]));
  return { path, records, lines: events.map((_, index) => index + 1) };
}

function* within(maxBytes: number, items: readonly Listed[]): Generator<Listed> {
  let bytes = 0;
  for (const item of items) {
    if (bytes >= maxBytes) return;
    bytes += item.size * (isSegment(item.path) ? USUAL_INFLATION : 1);
    yield item;
  }
}

export async function* localPayloads(
  paths: readonly string[],
  { url, csv, sheet, xml }: Pick<FmtOptions, 'url' | 'csv' | 'sheet' | 'xml'>
): AsyncGenerator<Payload> {
  const contextOf = await contextsFor({ url, csv, sheet, xml });
  for (const path of paths) yield payloadOf(path, readFileSync(path), contextOf(path));
}

async function payloadOf(
  path: string,
  bytes: Uint8Array,
  context: DecodeContext
): Promise<Payload> {
  try {
    const decoded = await decode(bytes, context);
    if (decoded.kind === 'records') {
      const [rejected] = decoded.rejected;
      if (rejected) throw new LakegateError(rejected.code, rejected.message, rejected);
      const table = isTabular(decoded.format)
        ? { notation: context.settings.csv ?? {}, fixed: new Set<string>() }
        : undefined;
      return { path, records: decoded.value, lines: decoded.lines, table };
    }
    if (decoded.documentLines)
      return { path, records: decoded.value, lines: decoded.documentLines };
    return { path, records: Buffer.concat([canonicalizeRecord(decoded.value), Buffer.from('\n')]) };
  } catch (cause) {
    if (!(cause instanceof LakegateError)) throw cause;
    const place = [path, cause.line, cause.column].filter(Boolean).join(':');
    throw new LakegateError(cause.code, `${place}: ${cause.message}`, { cause });
  }
}
