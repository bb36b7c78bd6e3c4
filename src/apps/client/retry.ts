import pRetry from 'p-retry';
import { SendError } from './send-error.ts';

/** Twice the longest that the gateway asks for. A longer wait is the caller's to decide on. */
const MAX_RETRY_AFTER_SECONDS = 120;

/** Waits for what `Retry-After` asks, and then a jittered back-off, so that senders spread out. */
export function withRetries<Result>(
  run: () => Promise<Result>,
  retries: number,
  signal: AbortSignal | undefined
): Promise<Result> {
  return pRetry(run, {
    retries,
    signal,
    minTimeout: 200,
    maxTimeout: 30_000,
    randomize: true,
    shouldRetry: async ({ error }) => {
      if (!(error instanceof SendError && error.retryable)) return false;
      const { retryAfter = 0 } = error;
      if (retryAfter > MAX_RETRY_AFTER_SECONDS) return false;
      await waitOrAbort(retryAfter * 1000, signal);
      return true;
    },
  });
}

function waitOrAbort(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener('abort', end);
  });
}
