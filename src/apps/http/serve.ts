import type { Context } from 'hono';
import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../base/invocation.ts';
import { withMemory } from '../../base/memory.ts';
import { type Stream, streamOf } from '../../lake/stream.ts';
import { ANONYMOUS, type Caller } from '../../operations/access/caller.ts';
import { requireOrigin } from '../../operations/access/write-key.ts';
import { countedStream, outcomeOf } from '../../operations/metrics/request.ts';
import { parentOf } from '../../operations/tracing/context.ts';
import type { Services } from '../worker/services.ts';
import { refuseWithBodyDropped } from './body.ts';
import { isPreflight, originsOfPath, preflightAnswer, withCors } from './cors.ts';
import { presentedKey } from './credentials.ts';
import { parseInput, readJsonBody } from './input.ts';
import { errorResponse } from './problem.ts';
import { type Call, param, type Route } from './route.ts';

/** A request, with its caller once that is known. */
type Exchange = Pick<Call, 'c' | 'background' | 'log'> & { caller: Caller | undefined };

export function streamParam(call: Pick<Call, 'c'>): Stream {
  return streamOf(param(call, 'source'), param(call, 'type'));
}

/** A stream that is new counts against the caller's key. */
export function openStream({ journal }: Services, caller: Caller, stream: Stream): Promise<void> {
  return journal.open(stream, `key ${caller.grant?.id ?? caller.name}`);
}

/** Every request passes here: the access check, the route, the error answer, the log and counts. */
export async function serve(
  route: Route,
  c: Context,
  servicesOf: () => Services
): Promise<Response> {
  const started = Date.now();
  const log: Call['log'] = { method: c.req.method, route: route.path };
  const background: Background = (work) => c.executionCtx.waitUntil(work);
  const exchange: Exchange = { c, background, log, caller: undefined };
  let services: Services | undefined;
  let response: Response;
  let origins = originsOfPath(c.req.path);
  try {
    services = servicesOf();
    origins ??= services.config.cors?.origins;
    response =
      origins && isPreflight(c.req.raw)
        ? preflightAnswer(c.req.raw, origins)
        : await run(route, services, exchange);
  } catch (thrown) {
    const error =
      thrown instanceof LakegateError
        ? thrown
        : new LakegateError('internal_error', 'The gateway failed. It is safe to send again.');
    Object.assign(log, loggable(thrown));
    if (error.details?.quarantine) log.outcome = 'quarantined';
    response = await refuseWithBodyDropped(c.req.raw, errorResponse(error, c.req.path));
  }
  log.status = response.status;
  const ended = Date.now();
  log.ms = ended - started;
  const stream = countedStream(log, exchange.caller);
  const parent = parentOf(c.req.raw.headers.get('traceparent'));
  if (parent) log.traceId = parent.traceId;
  const isKnown = exchange.caller !== undefined || stream !== undefined;
  services?.telemetry?.record({ parent, isKnown, started, ended, log }, background);
  console.log(JSON.stringify(log));
  if (stream) services?.meter.count(stream, outcomeOf(log.outcome), log.ms, ended, background);
  return origins ? withCors(response, c.req.raw, origins) : response;
}

async function run(route: Route, services: Services, exchange: Exchange): Promise<Response> {
  const { c, background, log } = exchange;
  const identify = (key: string): Promise<Caller> => authorize(route, services, exchange, key);
  const isOpen = route.access === 'public' || route.takesWriteKey;
  const caller = isOpen ? ANONYMOUS : await identify(presentedKey(c.req.raw));
  const query = route.query && parseInput(route.query, c.req.query());
  const call: Call = { c, services, caller, query, body: undefined, background, log, identify };
  const { body: bodySchema } = route;
  if (bodySchema === undefined) return route.handle(call);
  return withMemory(async () => {
    const body = parseInput(bodySchema, await readJsonBody(c.req.raw));
    return route.handle({ ...call, body });
  });
}

async function authorize(
  route: Route,
  services: Services,
  exchange: Exchange,
  key: string
): Promise<Caller> {
  const { c, background, log } = exchange;
  if (route.access === 'public') return ANONYMOUS;
  const caller = await services.authenticator.identify(key, background);
  exchange.caller = caller;
  log.key = caller.name;
  const stream = route.path.includes('{source}/{type}') ? streamParam({ c }) : undefined;
  log.stream = stream;
  log.keyId = caller.grant?.id;
  // Before the count, so that a page which has copied a key does not use up its limit.
  if (route.takesWriteKey) {
    requireOrigin(caller, c.req.raw.headers.get('origin'), services.config.cors?.origins);
  } else if (caller.grant?.origins) {
    throw new LakegateError(
      'forbidden',
      "This key is publishable. It only sends to Segment's API, under /v1."
    );
  }
  if (caller.grant) await services.rateLimiter.admit(caller.grant);
  caller.require(route.access, stream);
  if (stream && route.access === 'write') await openStream(services, caller, stream);
  return caller;
}
