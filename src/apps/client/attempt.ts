import type { ErrorCode } from '../../base/errors/codes.ts';
import { retryAfterSeconds } from '../../base/retry.ts';
import type { Receipt as GatewayReceipt } from '../../pipeline/receipt.ts';
import { jsonIn, unexpectedMessage, unreachableMessage } from './connection.ts';
import type { Receipt } from './receipt.ts';
import { SendError } from './send-error.ts';

/** As much of `fetch` as the client uses. */
export type Fetch = (
  url: string,
  init: {
    method: 'POST';
    headers: Record<string, string>;
    body: Uint8Array<ArrayBuffer>;
    redirect: 'manual';
    signal: AbortSignal;
  }
) => Promise<Answer>;

type Answer = Pick<Response, 'status' | 'text'> & { readonly headers: Pick<Headers, 'get'> };

export interface Delivery {
  readonly id: string;
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body: Uint8Array<ArrayBuffer>;
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
}

interface Problem {
  readonly code?: ErrorCode;
  readonly detail?: string;
  readonly line?: number;
  readonly column?: number;
}

/** One request. Throws a `SendError`, or the signal's reason. */
export async function attempt(fetch: Fetch, delivery: Delivery): Promise<Receipt> {
  const { id, url, headers, body, timeoutMs, signal } = delivery;
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener('abort', abort);
  let response: Answer;
  let text: string;
  try {
    const init = { method: 'POST', headers, body, redirect: 'manual' } as const;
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
  return receiptOf(id, response, Object(jsonIn(text)));
}

function receiptOf(id: string, response: Answer, answer: object): Receipt {
  // A 2xx from a login page or a catch-all route has stored nothing.
  const receipt = answer as GatewayReceipt;
  const isStored = receipt.status === 'created' || receipt.status === 'already_exists';
  const { status } = response;
  if (status >= 200 && status < 300 && isStored && typeof receipt.path === 'string')
    return { id, ...receipt };
  const facts = { id, status, retryAfter: retryAfterSeconds(response.headers) };
  const { code, detail, line, column, ...details } = answer as Problem;
  if (typeof code === 'string' && typeof detail === 'string') {
    throw new SendError(code, detail, { ...facts, line, column, details });
  }
  throw new SendError('unexpected_answer', unexpectedMessage(status), facts);
}
