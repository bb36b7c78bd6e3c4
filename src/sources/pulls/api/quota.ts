import { retryAfterSeconds } from '../../../base/retry.ts';
import type { Answer } from './exchange.ts';

/** As in `x-ratelimit-reset`, `x-rate-limit-reset`, `ratelimit-reset` and `…-reset-requests`. */
const RESET = /rate-?limit.*-reset/;
const UNIT_SECONDS: Readonly<Record<string, number>> = { h: 3600, m: 60, s: 1, ms: 0.001 };
/** No pause is as long as this, and no Unix time since 2001 is less. */
const LEAST_UNIX_SECONDS = 1e9;

interface Quota {
  readonly remaining: string | null | undefined;
  readonly reset: string;
}

/** The pause that a refusal asks for, by `Retry-After` or by the reset of a quota that is spent. */
export function pauseSecondsOf(
  { status, headers }: Pick<Answer, 'status' | 'headers'>,
  now: number
): number | undefined {
  const asked = retryAfterSeconds(headers, now);
  if (asked !== undefined || (status !== 403 && status !== 429)) return asked;
  // A reset is told by the source's clock.
  const sent = Date.parse(headers.get('date') ?? '') || now;
  // GitHub tells its quota with every answer, also with a 403 that is about rights.
  const waits = quotasOf(headers)
    .filter(({ remaining }) => !(Number(remaining) > 0))
    .map(({ reset }) => secondsUntil(reset, sent))
    .filter(Number.isFinite);
  return waits.length > 0 ? Math.max(1, ...waits) : undefined;
}

function quotasOf(headers: Headers): Quota[] {
  const quotas: Quota[] = [];
  for (const [name, reset] of headers) {
    if (!RESET.test(name)) continue;
    quotas.push({ reset, remaining: headers.get(name.replace(/reset(-after)?/, 'remaining')) });
  }
  // The IETF's drafts: `"day";r=0;t=30, "hour";…` and, earlier, `limit=9, remaining=0, reset=30`.
  for (const policy of (headers.get('ratelimit') ?? '').split(/,\s*(?![\w\s]+=)/)) {
    const reset = /\b(?:t|reset)=(\d+)/.exec(policy)?.[1];
    if (reset) quotas.push({ reset, remaining: /\b(?:r|remaining)=(\d+)/.exec(policy)?.[1] });
  }
  return quotas;
}

/** From seconds to go, a Unix time in seconds or milliseconds, a span such as `6m0s`, or a date. */
function secondsUntil(reset: string, now: number): number {
  if (/^[\d.]+$/.test(reset)) {
    const value = Number(reset);
    if (value < LEAST_UNIX_SECONDS) return value;
    return (value < LEAST_UNIX_SECONDS * 1000 ? value : value / 1000) - now / 1000;
  }
  if (!/^([\d.]+(ms|[hms]))+$/.test(reset)) return (Date.parse(reset) - now) / 1000;
  return [...reset.matchAll(/([\d.]+)(ms|[hms])/g)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0),
    0
  );
}
