export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/**
 * The pause after so many failures in a row, counted from 1. It doubles each time. Up to half is
 * taken off at random, so that callers who failed together do not come back together.
 */
export function backoffMs(failures: number, { firstMs, longestMs }: Backoff): number {
  const fullMs = Math.min(longestMs, firstMs * 2 ** (failures - 1));
  return Math.round(fullMs * (1 - Math.random() / 2));
}
