import pMap from 'p-map';
import { LakegateError } from '../../base/errors/error.ts';
import { Claim, withMemory } from '../../base/memory.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import {
  type DayFile,
  dayPath,
  hourPath,
  MINUTES_KEPT_DAYS,
  minutesKeptSince,
  readFile,
} from './files.ts';
import type { Metrics, MetricsQuery, Point, Step } from './shapes.ts';
import { countOf, merge, type Outcome, percentile, type Tally } from './tally.ts';

const HOUR_FILES = { pathOf: hourPath, fileMs: HOUR_MS, periodMs: MINUTE_MS };
const DAY_FILES = { pathOf: dayPath, fileMs: DAY_MS, periodMs: HOUR_MS };
const STEPS = {
  minute: { ...HOUR_FILES, stepMs: MINUTE_MS, usualMs: HOUR_MS, maxDays: 1 },
  hour: { ...DAY_FILES, stepMs: HOUR_MS, usualMs: DAY_MS, maxDays: 31 },
  day: { ...DAY_FILES, stepMs: DAY_MS, usualMs: 30 * DAY_MS, maxDays: 92 },
};
const MAX_POINTS = 100_000;
const HEAP_PER_POINT = 400;

/** One lake request for each hour of minutes, or for each day of hours or days. */
export function readMetrics(
  { lake, now }: { lake: Lake; now: () => Date },
  query: MetricsQuery,
  isWanted: (stream: string) => boolean
): Promise<Metrics> {
  const { step, since, until } = rangeOf(query, now().getTime());
  const { pathOf, fileMs, periodMs, stepMs } = STEPS[step];
  const starts: number[] = [];
  for (let start = floor(since, fileMs); start < until; start += fileMs) starts.push(start);

  const series = new Map<string, Point[]>();
  let count = 0;
  // No step is longer than a file, so each file gives finished points.
  const addFile = (start: number, { periods }: Pick<DayFile, 'periods'>): void => {
    const steps = new Map<string, Tally>();
    for (const [period, tallies] of Object.entries(periods)) {
      const time = floor(start + Number(period) * periodMs, stepMs);
      if (time < floor(since, stepMs) || time >= until) continue;
      for (const [stream, tally] of Object.entries(tallies)) {
        if (!isWanted(stream)) continue;
        const key = `${stream} ${time}`;
        const sum = steps.get(key) ?? {};
        merge(sum, tally);
        steps.set(key, sum);
      }
    }
    count += steps.size;
    if (count > MAX_POINTS) throw refusal('That is too many points. Name fewer streams.');
    for (const [key, tally] of steps) {
      const [stream, time] = key.split(' ') as [string, string];
      const points = series.get(stream) ?? [];
      points.push(pointOf(Number(time), tally, query.outcome));
      series.set(stream, points);
    }
  };

  return withMemory(async () => {
    const points = new Claim();
    const load = async (start: number): Promise<void> => {
      await withMemory(async () => {
        const file = await readFile<DayFile>(lake, pathOf(start));
        if (file) addFile(start, file.value);
      });
      await points.growTo(count * HEAP_PER_POINT);
    };
    await pMap(starts, load, { concurrency: 4 });
    const inOrder = (stream: string): Metrics['series'][number] => ({
      stream,
      points: (series.get(stream) ?? []).sort((a, b) => (a.time < b.time ? -1 : 1)),
    });
    return { step, series: [...series.keys()].sort().map(inOrder) };
  });
}

function rangeOf(query: MetricsQuery, now: number): { step: Step; since: number; until: number } {
  const until = query.until === undefined ? now + 1 : Date.parse(query.until);
  const since =
    query.since === undefined
      ? until - STEPS[query.step ?? 'hour'].usualMs
      : Date.parse(query.since);
  if (since >= until) throw refusal('since: Give a time before until.');
  const hasMinutes = since >= minutesKeptSince(now);
  const step = query.step ?? stepFor(until - since, hasMinutes);
  const { maxDays } = STEPS[step];
  // A client works out `since` a little before its request arrives, and may round it down.
  if (until - since > maxDays * DAY_MS + STEPS[step].fileMs) {
    throw refusal(`since: By the ${step}, one request covers at most ${maxDays * 24} hours.`);
  }
  if (step === 'minute' && !hasMinutes) {
    throw refusal(`step: Minutes are kept for ${MINUTES_KEPT_DAYS} days. Ask for hours.`);
  }
  return { step, since, until };
}

function stepFor(lengthMs: number, hasMinutes: boolean): Step {
  if (hasMinutes && lengthMs <= 6 * HOUR_MS) return 'minute';
  return lengthMs <= 14 * DAY_MS ? 'hour' : 'day';
}

function pointOf(time: number, tally: Tally, outcome: Outcome | undefined): Point {
  const { suppressed, ...answered } = tally;
  const timed = outcome ? [tally[outcome]] : Object.values(answered);
  return {
    time: new Date(time).toISOString(),
    created: countOf(tally.created),
    duplicate: countOf(tally.duplicate),
    quarantined: countOf(tally.quarantined),
    failed: countOf(tally.failed),
    ...(suppressed && { suppressed: countOf(suppressed) }),
    p50Ms: percentile(timed, 0.5),
    p99Ms: percentile(timed, 0.99),
  };
}

function floor(time: number, unit: number): number {
  return Math.floor(time / unit) * unit;
}

function refusal(message: string): LakegateError {
  return new LakegateError('invalid_request', message);
}
