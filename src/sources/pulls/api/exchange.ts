import { LakegateError } from '../../../base/errors/error.ts';
import { withConnection } from '../../../base/invocation.ts';
import { sourceFailed } from '../steps/retry.ts';

/** Within the time that a step has. */
const MAX_TRANSFER_MS = 8 * 60_000;

export interface Answer {
  readonly url: URL;
  readonly status: number;
  readonly headers: Headers;
  chunks: AsyncGenerator<Uint8Array>;
  /** Ends the exchange, however much has been read. */
  close(): void;
}

/** One request, with no redirect followed. The runtime's errors quote URLs, so none is passed on. */
export async function exchange(url: URL, init: RequestInit, timeoutMs: number): Promise<Answer> {
  const control = new AbortController();
  const deadline = Date.now() + MAX_TRANSFER_MS;
  const inTime = async <Result>(work: () => Promise<Result>, fault: string): Promise<Result> => {
    const timer = setTimeout(() => control.abort(), Math.min(timeoutMs, deadline - Date.now()));
    try {
      return await work();
    } catch {
      throw sourceFailed(`${url.host} ${control.signal.aborted ? 'took too long' : fault}.`);
    } finally {
      clearTimeout(timer);
    }
  };
  // Cloudflare's cache would otherwise answer for any site, and keeps a .csv for two hours.
  const { status, headers, body } = await withConnection(() =>
    inTime(
      () => fetch(url, { ...init, cache: 'no-store', redirect: 'manual', signal: control.signal }),
      'cannot be reached'
    )
  );
  async function* chunksOf(reader = body?.getReader()): AsyncGenerator<Uint8Array> {
    while (reader) {
      const { done, value } = await inTime(() => reader.read(), 'broke off its answer');
      if (done) return;
      if (Date.now() > deadline) throw sourceFailed(`${url.host} took too long.`);
      yield value;
    }
  }
  return { url, status, headers, chunks: chunksOf(), close: () => control.abort() };
}

/** At least so many bytes from the start of an answer, or all. Its `chunks` still give them. */
export async function peek(answer: Answer, size: number): Promise<Uint8Array> {
  const { chunks } = answer;
  const read: Uint8Array[] = [];
  for (let length = 0; length < size; ) {
    const { done, value } = await chunks.next();
    if (done) break;
    read.push(value);
    length += value.length;
  }
  const head = Buffer.concat(read);
  answer.chunks = prepended(head, chunks);
  return head;
}

async function* prepended(
  head: Uint8Array,
  chunks: AsyncGenerator<Uint8Array>
): AsyncGenerator<Uint8Array> {
  yield head;
  yield* chunks;
}

export async function bodyOf(answer: Answer, maxBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of answer.chunks) {
    size += chunk.length;
    if (size > maxBytes) throw answerTooLarge(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function answerTooLarge(maxBytes: number): LakegateError {
  const message = `An answer holds more than ${maxBytes / 2 ** 20} MiB. Ask for smaller pages.`;
  return new LakegateError('pull_too_large', message);
}

/** The body of an error may echo the request, so only the status is told. */
export function errorOf({ url, status }: Answer): LakegateError {
  const message = `${url.host} answered ${status}.`;
  if (status >= 500 || [408, 425, 429].includes(status)) return sourceFailed(message);
  const hint = status === 401 || status === 403 ? " Check the pull's auth and its secret." : '';
  return new LakegateError('pull_refused', message + hint);
}
