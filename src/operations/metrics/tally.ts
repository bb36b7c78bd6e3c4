/** `suppressed` counts records, and has no latency. */
export const OUTCOMES = ['created', 'duplicate', 'quarantined', 'failed', 'suppressed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** Pairs of a bucket and its count, flat. Histograms add up exactly, which percentiles do not. */
export type Histogram = number[];

/** The requests of one stream in one period. */
export type Tally = Partial<Record<Outcome, Histogram>>;

/** Each stream's tally. A stream's name holds a slash, so none is a member of `Object.prototype`. */
export type Tallies = Record<string, Tally>;

/**
 * The buckets of OpenTelemetry's exponential histogram at this scale. Stored files depend on it.
 * A bucket's middle is within 10% of all that it holds.
 */
export const SCALE = 2;
const BUCKETS_PER_DOUBLING = 2 ** SCALE;

export function bucketOf(milliseconds: number): number {
  return milliseconds < 1 ? 0 : 1 + Math.ceil(BUCKETS_PER_DOUBLING * Math.log2(milliseconds));
}

function middleOf(bucket: number): number {
  return bucket === 0 ? 0 : Math.round(2 ** ((bucket - 1.5) / BUCKETS_PER_DOUBLING));
}

export function addTo(tally: Tally, outcome: Outcome, bucket: number, count: number): void {
  tally[outcome] ??= [];
  const histogram = tally[outcome];
  let at = 0;
  while (at < histogram.length && histogram[at] !== bucket) at += 2;
  histogram[at] = bucket;
  histogram[at + 1] = (histogram[at + 1] ?? 0) + count;
}

export function tallyIn(tallies: Tallies, stream: string): Tally {
  tallies[stream] ??= {};
  return tallies[stream];
}

export function merge(into: Tally, from: Tally): void {
  for (const outcome of OUTCOMES) {
    for (const [bucket, count] of pairsOf(from[outcome])) addTo(into, outcome, bucket, count);
  }
}

export function countOf(histogram: Histogram | undefined): number {
  return pairsOf(histogram).reduce((sum, [, count]) => sum + count, 0);
}

/** By nearest rank, over all the histograms together. */
export function percentile(histograms: readonly (Histogram | undefined)[], share: number): number {
  const pairs = histograms.flatMap(pairsOf).sort(([a], [b]) => a - b);
  let rank = Math.ceil(share * countOf(pairs.flat()));
  for (const [bucket, count] of pairs) {
    rank -= count;
    if (rank <= 0) return middleOf(bucket);
  }
  return 0;
}

export function pairsOf(histogram: Histogram = []): [bucket: number, count: number][] {
  const pairs: [number, number][] = [];
  for (let at = 0; at < histogram.length; at += 2) {
    pairs.push(histogram.slice(at, at + 2) as [number, number]);
  }
  return pairs;
}
