import { LakegateError } from '../../base/errors/error.ts';
import { withMemory } from '../../base/memory.ts';
import type { FormatSettings } from '../../formats/settings.ts';
import type { Stream } from '../../lake/stream.ts';
import { schemaFinderOf } from '../../operations/access/schemas.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Payload, Scope } from '../../pipeline/submission.ts';
import { MAX_PAYLOAD_BYTES, readBody } from './body.ts';
import { type LargeAnswer, sendLarge } from './large-answer.ts';
import type { Call } from './route.ts';

/** Reads the request's payload, and holds its memory until the answer has been sent. */
export function withPayload(
  { c, services, caller, background, log }: Call,
  stream: Stream | undefined,
  work: (payload: Payload, scope: Scope) => Promise<Response | LargeAnswer>
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const finished = withMemory(async () => {
      const settings = (): FormatSettings => (stream ? settingsOf(services.config, stream) : {});
      const payload = await readPayload(c.req.raw, settings);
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

async function readPayload(request: Request, settings: () => FormatSettings): Promise<Payload> {
  const body = await readBody(request, MAX_PAYLOAD_BYTES, settings);
  if (body.length === 0) throw new LakegateError('empty_body', 'The body is empty.');
  const { headers } = request;
  return {
    body,
    contentType: headers.get('content-type') ?? undefined,
    contentEncoding: headers.get('content-encoding') ?? undefined,
    contractVersion: headers.get('x-contract-version') ?? undefined,
  };
}
