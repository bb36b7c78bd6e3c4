import { LakegateError } from '../../base/errors/error.ts';
import { withMemory } from '../../base/memory.ts';
import { UNCLAIMED_BYTES } from '../../formats/decode.ts';
import { Caller } from '../../operations/access/caller.ts';
import { schemaFinderOf } from '../../operations/access/schemas.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import {
  challengeIn,
  challengeOfQuery,
  MAX_CHALLENGE_BYTES,
} from '../../sources/webhooks/challenge.ts';
import { contentOf, withFormMemory } from '../../sources/webhooks/content.ts';
import { type Delivery, deliveryOf, loggedId } from '../../sources/webhooks/delivery.ts';
import type { Outcome } from '../../sources/webhooks/outcome.ts';
import { receive } from '../../sources/webhooks/receive.ts';
import { type Scheme, schemeOf } from '../../sources/webhooks/scheme.ts';
import { type Verify, verifierOf } from '../../sources/webhooks/signature.ts';
import { spoolOf } from '../../sources/webhooks/spool/spool.ts';
import { readBody, readWhole } from './body.ts';
import { type Call, param } from './route.ts';
import { eventsScope } from './routes/events.ts';

/** Senders have given up by then. */
const MAX_UPLOAD_MS = 15_000;

const HTTP_STATUS = {
  created: 201,
  already_exists: 200,
  suppressed: 200,
  split: 200,
  quarantined: 200,
  spooled: 202,
};

export async function serveWebhook(call: Call): Promise<Response> {
  const { services, background, log } = call;
  const request = call.c.req.raw;
  const origin = { source: param(call, 'source'), received: services.now() };
  const scheme = schemeFor(call);
  if (scheme.preset === 'slack' && (await isCertificateCheck(request))) return echo('');
  const verify = verifierOf(services, scheme, request);
  const caller = new Caller(`webhook:${origin.source}`, ['write'], [`${origin.source}/*`]);

  return new Promise((resolve, reject) => {
    const work = withMemory(async () => {
      const content = await contentOf(scheme, {
        body: await readSigned(request, scheme, verify),
        contentType: request.headers.get('content-type') ?? undefined,
      });
      const challenge = challengeIn(scheme, content.body);
      if (challenge !== undefined) return resolve(echo(challenge));
      const delivery = deliveryOf(origin, scheme, request.headers, content);
      const { outcome, finished } = receive(services, spoolOf(services), delivery, {
        background,
        count: eventsScope({ ...call, caller }).count,
        findSchema: schemaFinderOf({ services, caller }),
      });
      // Its id and type are known only by then, and a failure counts for its stream too.
      const noted = outcome.finally(() => Object.assign(log, factsOf(services, delivery)));
      resolve(noted.then((each) => answerOf(each, scheme, log)));
      await finished;
    });
    // Finishes the writes and frees the memory even when the sender hangs up.
    background(work.catch(reject));
  });
}

export function serveChallenge(call: Call): Response {
  const { searchParams } = new URL(call.c.req.url);
  return echo(challengeOfQuery(call.services, schemeFor(call), searchParams));
}

function schemeFor(call: Call): Scheme {
  const source = param(call, 'source');
  const scheme = schemeOf(call.services.config, source);
  if (scheme === undefined) {
    throw new LakegateError('not_found', 'The configuration has no webhook source of this name.');
  }
  call.log.source = source;
  return scheme;
}

const echo = (text: string): Response =>
  new Response(text, {
    headers: { 'content-type': 'text/plain', 'x-content-type-options': 'nosniff' },
  });

/** Slack tries a command's URL now and then, with a form that it may not sign. */
async function isCertificateCheck(request: Request): Promise<boolean> {
  const { headers } = request;
  const declared = Number(headers.get('content-length') ?? Number.NaN);
  const isSmallForm =
    declared <= MAX_CHALLENGE_BYTES &&
    /x-www-form-urlencoded/i.test(headers.get('content-type') ?? '');
  if (!isSmallForm) return false;
  const body = await readWhole(request.clone() as Request, declared);
  return new URLSearchParams(new TextDecoder().decode(body)).get('ssl_check') === '1';
}

function factsOf(pipeline: Pipeline, delivery: Delivery): Call['log'] {
  const { source, type, body } = delivery;
  return {
    stream: type && `${source}/${type}`,
    id: loggedId(pipeline, delivery),
    bytes: body.length,
  };
}

function answerOf(outcome: Outcome, { answer }: Scheme, log: Call['log']): Response {
  // Items have been counted one by one.
  log.outcome = outcome.status === 'split' ? 'events' : outcome.status;
  log.code = 'code' in outcome ? outcome.code : undefined;
  if (answer) {
    const headers = { 'content-type': answer.contentType, 'lakegate-status': outcome.status };
    return new Response(answer.body, { headers });
  }
  return Response.json(outcome, { status: HTTP_STATUS[outcome.status] });
}

/** Anyone can send this body, so it claims memory for the bytes that have come, and not for long. */
async function readSigned(request: Request, scheme: Scheme, verify: Verify): Promise<Uint8Array> {
  const declared = Number(request.headers.get('content-length') ?? Number.NaN);
  // Most webhooks are small. They claim nothing yet, so that a full isolate can spool them.
  const body = await (declared <= UNCLAIMED_BYTES
    ? readWhole(request, declared)
    : readBody(request, { maxMs: MAX_UPLOAD_MS }));
  if (scheme.signature.kind === 'twilio') await withFormMemory(body, () => verify(body));
  else verify(body);
  return body;
}
