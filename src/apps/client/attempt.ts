import type { ErrorCode } from '../../base/errors/codes.ts';
import { retryAfterSeconds } from '../../base/retry.ts';
import { jsonIn, unexpectedMessage, unreachableMessage } from './connection.ts';
import { SendError } from './send-error.ts';

/** As much of `fetch` as the client uses. */
export type Fetch = (
  url: string,
  init: {
    method: 'POST' | 'GET';
    headers: Record<string, string>;
    body?: Uint8Array<ArrayBuffer> | undefined;
    redirect: 'manual';
    signal: AbortSignal;
  }
) => Promise<Answer>;

type Answer = Pick<Response, 'status' | 'text'> & { readonly headers: Pick<Headers, 'get'> };

export interface Delivery<Result> {
  readonly id: string;
  readonly url: string;
  readonly headers: Record<string, string>;
  /** Without one, the request is a GET. */
  readonly body?: Uint8Array<ArrayBuffer>;
  readonly signal: AbortSignal | undefined;
  /** Reads a 2xx. Undefined for one from a login page or a catch-all route, which stored nothing. */
  read(answer: unknown, text: string): Result | undefined;
}

interface Problem {
  readonly code?: ErrorCode;
  readonly detail?: string;
  readonly line?: number;
  readonly column?: number;
}

/** One request. Throws a `SendError`, or the signal's reason. */
export async function attempt<Result>(
  fetch: Fetch,
  delivery: Delivery<Result>,
  timeoutMs: number
): Promise<Result> {
  const { id, url, headers, body, signal } = delivery;
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener('abort', abort);
  let response: Answer;
  let text: string;
  try {
    const init = { method: body ? 'POST' : 'GET', headers, body, redirect: 'manual' } as const;
    response = await fetch(url, { ...init, signal: controller.signal });
    text = await response.text();
  } catch (cause) {
    signal?.throwIfAborted();
    const { origin } = new URL(url);
    throw controller.signal.aborted
      ? new SendError('gateway_timeout', `${origin} did not answer in ${timeoutMs} ms.`, { id })
      : new SendError('gateway_unreachable', unreachableMessage(origin, cause), { id, cause });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
  const answer = jsonIn(text);
  const isSuccess = response.status >= 200 && response.status < 300;
  const result = isSuccess ? delivery.read(answer, text) : undefined;
  if (result === undefined) throw errorOf(id, response, Object(answer));
  return result;
}

function errorOf(id: string, { status, headers }: Answer, problem: Problem): SendError {
  const facts = { id, status, retryAfter: retryAfterSeconds(headers) };
  const { code, detail, line, column, ...details } = problem;
  return typeof code === 'string' && typeof detail === 'string'
    ? new SendError(code, detail, { ...facts, line, column, details })
    : new SendError('unexpected_answer', unexpectedMessage(status), facts);
}
