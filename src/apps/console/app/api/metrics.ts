import { get, withQuery } from './client.ts';
import { type Load, useLoad } from './load.ts';

export const OUTCOMES = ['created', 'duplicate', 'quarantined', 'failed'] as const;
export type Outcome = (typeof OUTCOMES)[number];
export type Counts = Record<Outcome, number>;

export interface Point extends Counts {
  readonly time: string;
  readonly p50Ms?: number | null;
  readonly p99Ms?: number | null;
}

export interface Metrics {
  /** The start of each step, so that a step with no traffic still takes its place. */
  readonly times: readonly string[];
  readonly step: keyof typeof STEP_MS;
  readonly byStream: ReadonlyMap<string, readonly Point[]>;
}

const STEP_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };
const REFRESH_MS = 30_000;

const RANGES = {
  '1h': { step: 'minute', steps: 60 },
  '24h': { step: 'hour', steps: 24 },
  '7d': { step: 'hour', steps: 168 },
  '30d': { step: 'day', steps: 30 },
} as const;

export type Range = keyof typeof RANGES;

export const rangeOf = (name = ''): Range =>
  Object.hasOwn(RANGES, name) ? (name as Range) : '24h';

export function sum(points: readonly (Counts | undefined)[]): Counts {
  const totals = { created: 0, duplicate: 0, quarantined: 0, failed: 0 };
  for (const point of points)
    for (const outcome of OUTCOMES) totals[outcome] += point?.[outcome] ?? 0;
  return totals;
}

export const totalOf = (counts: Counts): number =>
  OUTCOMES.reduce((total, outcome) => total + counts[outcome], 0);

export function useMetrics(stream: string | undefined, range: Range): Load<Metrics> {
  const load = async (signal: AbortSignal): Promise<Metrics> => {
    const { step, steps } = RANGES[range];
    const first = Math.floor(Date.now() / STEP_MS[step]) - steps + 1;
    const timeOf = (index: number): string =>
      new Date((first + index) * STEP_MS[step]).toISOString();
    const times = Array.from({ length: steps }, (_, index) => timeOf(index));
    const path = withQuery('/metrics', { stream, step, since: timeOf(0), until: timeOf(steps) });
    const { series } = await get<{ series: { stream: string; points: Point[] }[] }>(path, signal);
    const filled = (points: Point[]): Point[] => {
      const known = new Map(points.map((point) => [Date.parse(point.time), point]));
      return times.map((time) => known.get(Date.parse(time)) ?? { time, ...sum([]) });
    };
    return {
      times,
      step,
      byStream: new Map(series.map((each) => [each.stream, filled(each.points)])),
    };
  };
  return useLoad(`${stream} ${range}`, load, () => REFRESH_MS);
}
