import { retry } from '../../base/retry.ts';
import { pause } from '../../base/time.ts';
import { type Batch, isAtRest } from '../../sources/batches/batch.ts';
import { type Gateway, GatewayError, isAnswer } from './gateway.ts';

const FIRST_POLL_MS = 50;
const LONGEST_POLL_MS = 3000;
/** The gateway tries a failed step again by itself, so a short failure is not yet the job's. */
const LONGEST_TROUBLE_MS = 30_000;
const RETRY = { firstMs: 1000, longestMs: 30_000, longestRetryAfterMs: 120_000 };

interface Repeatable {
  readonly body?: unknown;
  readonly attempts?: number;
  onRetry?(error: Error): void;
}

/**
 * A request that is safe to repeat. It rides out a busy or restarting gateway, for about a minute
 * by default. One that has never answered is more likely a wrong URL, and is not waited for.
 */
export function withRetries<Answer>(
  gateway: Gateway,
  call: () => Promise<Answer>,
  { attempts = 7, onRetry }: Repeatable = {}
): Promise<Answer> {
  const isTransient = (error: unknown): boolean => {
    const passes =
      error instanceof GatewayError
        ? (error.status >= 500 || error.status === 429) && !isAnswer(error, 'not_configured')
        : gateway.hasAnswered && (error as Error).cause !== undefined;
    if (passes) onRetry?.(error as Error);
    return passes;
  };
  return retry({ ...RETRY, attempts, isTransient }, call);
}

export function callWithRetries<Answer>(
  gateway: Gateway,
  method: string,
  path: string,
  options: Repeatable = {}
): Promise<Answer> {
  return withRetries(gateway, () => gateway.json<Answer>(method, path, options.body), options);
}

/** Reads a job's state until it is over. Throws if `troubleOf` finds fault with it for too long. */
export async function follow<State>(
  gateway: Gateway,
  path: string,
  isOver: (state: State) => boolean,
  troubleOf: (state: State) => string | undefined = () => undefined
): Promise<State> {
  let lastWell = Date.now();
  for (let ms = FIRST_POLL_MS; ; ms = Math.min(ms * 1.2, LONGEST_POLL_MS)) {
    const state = await callWithRetries<State>(gateway, 'GET', path);
    if (isOver(state)) return state;
    const trouble = troubleOf(state);
    if (trouble === undefined) lastWell = Date.now();
    else if (Date.now() - lastWell > LONGEST_TROUBLE_MS) {
      throw new Error(`${trouble} The gateway keeps trying.`);
    }
    await pause(ms);
  }
}

export const batchPath = (id: string): string => `/batches/${encodeURIComponent(id)}`;

/** The batch as it is now or, with `waits`, once it has ended or is held. */
export function batchOf(gateway: Gateway, id: string, waits = false): Promise<Batch> {
  return follow<Batch>(gateway, batchPath(id), (batch) => !waits || isAtRest(batch));
}
