import { LakegateError } from '../../base/errors/error.ts';
import { withMemory } from '../../base/memory.ts';
import { isPlainJson } from '../../formats/decode.ts';
import { checkId } from '../../lake/paths.ts';
import type { Stream } from '../../lake/stream.ts';
import { schemaFinderOf } from '../../operations/access/schemas.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { hasSensitiveFields } from '../../pipeline/redaction/index.ts';
import type { Payload, Pipeline, Scope } from '../../pipeline/submission.ts';
import { readBody } from './body.ts';
import { type LargeAnswer, sendLarge } from './large-answer.ts';
import type { Call } from './route.ts';

/** Proxies stamp a fresh X-Request-ID on each retry, so an Idempotency-Key comes first. */
export function requestIdOf(inQuery: string | undefined, headers: Headers): string | undefined {
  const id = inQuery || headers.get('idempotency-key') || headers.get('x-request-id');
  return id ? checkId(id) : undefined;
}

/** Reads the request's payload, and holds its memory until the answer has been sent. */
export function withPayload(
  { c, services, caller, background, log }: Call,
  stream: Stream | undefined,
  work: (payload: Payload, scope: Scope) => Promise<Response | LargeAnswer>
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const finished = withMemory(async () => {
      const payload = await readPayload(c.req.raw, services, stream);
      log.bytes = payload.body.length;
      const findSchema = schemaFinderOf({ services, caller });
      const answer = await work(payload, { background, findSchema });
      if (answer instanceof Response) resolve(answer);
      else await sendLarge(answer, resolve);
    });
    // Finishes the writes and frees the memory even when the sender hangs up.
    background(finished.catch(reject));
  });
}

async function readPayload(
  request: Request,
  pipeline: Pipeline,
  stream: Stream | undefined
): Promise<Payload> {
  const { headers } = request;
  const contentType = headers.get('content-type') ?? undefined;
  const contentEncoding = headers.get('content-encoding') ?? undefined;
  const isPlain = (head: Uint8Array): boolean => {
    const settings = stream ? settingsOf(pipeline.config, stream) : {};
    if (settings.mapping?.requests || (stream && hasSensitiveFields(pipeline, stream)))
      return false;
    return isPlainJson(head, { contentType, contentEncoding, settings });
  };
  const body = await readBody(request, { isPlain });
  if (body.length === 0) throw new LakegateError('empty_body', 'The body is empty.');
  const contractVersion = headers.get('x-contract-version') ?? undefined;
  return { body, contentType, contentEncoding, contractVersion };
}
