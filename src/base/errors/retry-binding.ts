import pRetry from 'p-retry';

/**
 * For a call to a queue, a bucket or a Workflow that is safe to repeat. Each of them throws when it
 * is throttled or briefly down, and none tries again by itself. Their rates are counted by the
 * second, so the last of the three tries comes over a second after the first.
 */
export function retryBinding<Result>(call: () => Promise<Result>): Promise<Result> {
  return pRetry(call, { retries: 2, minTimeout: 250, factor: 4, randomize: true });
}
