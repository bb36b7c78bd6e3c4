import { withConnection } from '../../base/invocation.ts';
import type { Flush } from '../metrics/meter.ts';
import { countOf, type Histogram, pairsOf, SCALE } from '../metrics/tally.ts';
import type { OtlpSettings } from './settings.ts';

// OTLP/HTTP in its JSON encoding: ids in hex, enums as numbers, 64-bit integers as text.

const SPAN_KIND_SERVER = 2;
const STATUS_ERROR = 2;
const TEMPORALITY_DELTA = 1;
const TIMEOUT_MS = 10_000;
const scope = { name: 'lakegate' };

type Attributes = Readonly<Record<string, string | number | undefined>>;

export type Log = Record<string, string | number | undefined>;

export interface Span {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId: string | undefined;
  readonly started: number;
  readonly ended: number;
  readonly log: Log;
}

export function exportSpans(settings: OtlpSettings, spans: readonly Span[]): Promise<void> {
  const resource = { attributes: listOf({ 'service.name': settings.service }) };
  const scopeSpans = [{ scope, spans: spans.map(spanOf) }];
  return post(settings, 'traces', { resourceSpans: [{ resource, scopeSpans }] });
}

/** Only these members of the log line leave the gateway. An id or a key's name could say too much. */
function spanOf({ log, started, ended, ...ids }: Span): object {
  const hasFailed = Number(log.status) >= 500;
  return {
    ...ids,
    name: `${log.method} ${log.route}`,
    kind: SPAN_KIND_SERVER,
    startTimeUnixNano: nanoseconds(started),
    endTimeUnixNano: nanoseconds(ended),
    attributes: listOf({
      'http.request.method': log.method,
      'http.route': log.route,
      'http.response.status_code': log.status,
      'error.type': hasFailed ? log.code : undefined,
      'lakegate.stream': log.stream,
      'lakegate.outcome': log.outcome,
      'lakegate.code': log.code,
    }),
    status: hasFailed ? { code: STATUS_ERROR } : {},
  };
}

export function exportMetrics(settings: OtlpSettings, flush: Flush): Promise<void> {
  const dataPoints = Object.entries(flush.streams).flatMap(([stream, tally]) =>
    Object.entries(tally).map(([outcome, histogram]) => ({
      attributes: listOf({ 'lakegate.stream': stream, 'lakegate.outcome': outcome }),
      startTimeUnixNano: nanoseconds(flush.began),
      timeUnixNano: nanoseconds(flush.ended + 1),
      ...bucketsOf(histogram),
    }))
  );
  const metric = {
    name: 'lakegate.request.duration',
    unit: 'ms',
    exponentialHistogram: { aggregationTemporality: TEMPORALITY_DELTA, dataPoints },
  };
  const attributes = listOf({
    'service.name': settings.service,
    'service.instance.id': flush.isolate,
  });
  const scopeMetrics = [{ scope, metrics: [metric] }];
  return post(settings, 'metrics', {
    resourceMetrics: [{ resource: { attributes }, scopeMetrics }],
  });
}

/** Our bucket 0 is the zero bucket, and our bucket 1, which ends at 1 ms, has the index -1. */
function bucketsOf(histogram: Histogram): object {
  const counts = new Map(pairsOf(histogram));
  const countIn = (bucket: number): string => String(counts.get(bucket) ?? 0);
  const length = Math.max(...counts.keys());
  return {
    count: String(countOf(histogram)),
    scale: SCALE,
    zeroCount: countIn(0),
    positive: { offset: -1, bucketCounts: Array.from({ length }, (_, at) => countIn(at + 1)) },
  };
}

function listOf(attributes: Attributes): object[] {
  return Object.entries(attributes).flatMap(([key, value]) => {
    if (value === undefined) return [];
    const typed = typeof value === 'number' ? { intValue: String(value) } : { stringValue: value };
    return [{ key, value: typed }];
  });
}

function nanoseconds(milliseconds: number): string {
  return `${milliseconds}000000`;
}

/** Never fails: telemetry that the collector does not take is logged as lost. */
async function post(
  { endpoint, headers }: OtlpSettings,
  signal: string,
  body: object
): Promise<void> {
  const answer = await withConnection(() =>
    fetch(`${endpoint}/v1/${signal}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
      // The headers hold a secret, and workerd would send them on.
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
  ).catch(() => undefined);
  await answer?.body?.cancel().catch(() => undefined);
  if (answer?.ok) return;
  const reason = answer
    ? `The collector answered ${answer.status}`
    : 'No answer from the collector';
  console.log(JSON.stringify({ task: 'otlp', lost: signal, reason }));
}
