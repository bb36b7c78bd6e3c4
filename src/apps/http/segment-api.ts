import { LakegateError } from '../../base/errors/error.ts';
import { claim, withMemory } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { inflated } from '../../formats/compression/whole-body.ts';
import { claimIfSmall } from '../../formats/decode.ts';
import { declaredCharset } from '../../formats/media-types.ts';
import { type Stream, streamOf } from '../../lake/stream.ts';
import type { Caller } from '../../operations/access/caller.ts';
import {
  SEGMENT_TYPES,
  type SegmentType,
  segmentSourceOf,
} from '../../operations/access/write-key.ts';
import { isRefusal } from '../../pipeline/refusal.ts';
import { asUtf8 } from '../../sources/events/body.ts';
import { landSegmentCalls } from '../../sources/events/segment-api.ts';
import { writeKeyIn } from '../../sources/events/segment-calls.ts';
import { readBody } from './body.ts';
import { presentedWriteKey } from './credentials.ts';
import { type Call, param } from './route.ts';
import { eventsScope } from './routes/events.ts';

/** RudderStack's limit. Segment's is 500 KB. */
const MAX_BODY_BYTES = 4 * MIB;
/** For a body that anyone can send: one with a publishable key, or whose key is yet to be found in it. */
const MAX_PUBLIC_BODY_BYTES = MIB;
const MAX_PUBLIC_UPLOAD_MS = 30_000;
/** By so much a batch may grow when its context goes into each call. */
const MAX_GROWTH = 4;

type CallName = SegmentType | 'batch';

/** The browser SDK names a call by its first letter. */
const CALLS = new Map<string, CallName>([
  ...[...SEGMENT_TYPES, 'batch' as const].flatMap((name) =>
    [name, name.charAt(0)].map((each) => [each, name] as const)
  ),
  ['import', 'batch'],
]);

export async function serveSegment(call: Call): Promise<Response> {
  const name = CALLS.get(param(call, 'call'));
  if (name === undefined) {
    throw new LakegateError('not_found', `Segment's calls are batch, ${SEGMENT_TYPES.join(', ')}.`);
  }
  const key = presentedWriteKey(call.c.req.raw);
  const caller = key === undefined ? undefined : await call.identify(key);
  const work = withMemory(() => receive(call, name, caller));
  // Finishes the writes and frees the memory even when the sender hangs up.
  call.background(work.catch(() => undefined));
  return work;
}

async function receive(call: Call, name: CallName, known: Caller | undefined): Promise<Response> {
  const isPublic = known === undefined || known.grant?.origins !== undefined;
  const limit = isPublic ? MAX_PUBLIC_BODY_BYTES : MAX_BODY_BYTES;
  const body = await readText(call, limit, isPublic ? MAX_PUBLIC_UPLOAD_MS : undefined);
  const caller = known ?? (await call.identify(await keyIn(body)));
  const stream = streamFor(caller, name);
  call.log.stream = stream;
  if (body.length === 0) throw new LakegateError('empty_body', 'The body is empty.');
  if (isPublic) await claimIfSmall(body);
  const isFromBrowser = param(call, 'call').length === 1;
  const calls = {
    name,
    isFromBrowser,
    body,
    stream,
    sender: caller.name,
    maxBytes: MAX_GROWTH * limit,
  };
  const landing = landSegmentCalls(call.services, calls, eventsScope({ ...call, caller }));
  if (caller.grant?.origins === undefined)
    return Response.json({ success: true, ...(await landing) });
  // Counts would tell anyone whether an id is stored, and with what value.
  await landing.catch((error) => Promise.reject(withoutDetails(error)));
  return Response.json({ success: true });
}

/** The SDKs label JSON as text or as a form, so only the `Content-Type`'s charset counts. */
async function readText({ c, log }: Call, limit: number, maxMs?: number): Promise<Uint8Array> {
  const sent = await readBody(c.req.raw, { limit, ...(maxMs && { maxMs }) });
  log.bytes = sent.length;
  if (sent.length === 0) return sent;
  const bytes = await inflated(sent, c.req.header('content-encoding'), limit);
  return asUtf8(bytes, declaredCharset(c.req.header('content-type')), limit);
}

async function keyIn(body: Uint8Array): Promise<string> {
  await claim(body.length);
  const key = writeKeyIn(body);
  if (key !== undefined) return key;
  throw new LakegateError(
    'unauthorized',
    'Send a key as the Basic user name, or as "writeKey" in the body.'
  );
}

/** The stream of a single call. A batch's is where its calls of no known type are kept. */
function streamFor(caller: Caller, name: CallName): Stream {
  const source = segmentSourceOf(caller.streams);
  if (source === undefined) {
    throw new LakegateError(
      'forbidden',
      "The key names the source of Segment's calls, so all its streams must be of one, as in app/*."
    );
  }
  const mayWrite = (type: string): boolean => caller.may('write', `${source}/${type}`);
  const stream = streamOf(
    source,
    name === 'batch' ? (SEGMENT_TYPES.find(mayWrite) ?? 'track') : name
  );
  caller.require('write', stream);
  return stream;
}

function withoutDetails(error: unknown): unknown {
  if (!isRefusal(error)) return error;
  return new LakegateError(error.code, error.message, { line: error.line, column: error.column });
}
