import { LakegateError } from '../../base/errors/error.ts';
import { Claim, claim } from '../../base/memory.ts';
import { within } from '../../base/time.ts';
import { MIB } from '../../base/units.ts';
import { claimIfSmall, UNCLAIMED_BYTES } from '../../formats/decode.ts';

/** GitHub's cap on a webhook. */
export const MAX_PAYLOAD_BYTES = 25 * MIB;

/** Up to here a body is read in one piece, which takes less CPU. */
const SMALL_BODY_BYTES = MIB;
/** A caller who stalls, sending or reading, must not keep a claim on memory. */
export const MAX_SILENCE_MS = 20_000;
/** Nor must a body that trickles: past the first silence, this is the slowest average speed. */
const SLOWEST_BYTES_PER_MS = 32;
/** A timer costs more than such a small claim, which lapses by itself. */
const UNTIMED_BODY_BYTES = 32 * 1024;
const REFUSAL_DELAY_MS = 1500;
/** For a sender who has been refused, or is not known yet. */
const MAX_STRANGER_SILENCE_MS = 5000;
/** The least size of a body's buffer. Up to twice this, a body counts as small. */
const FIRST_BUFFER_BYTES = 32 * 1024;
/** No claim counts a reader's buffer, so it grows to this only while the sender keeps it full. */
const CHUNK_BYTES = 128 * 1024;
const FIRST_CHUNK_BYTES = 8 * 1024;

/** So many times its size, JSON is held at most: as sent, compact, and with its keys being sorted. */
const JSON_PEAK = 3.25;
/** Other formats grow as they are inflated or become JSON, and so do sensitive fields. */
const OTHER_PEAK = 32;
/** A body of unknown length is taken to be so many times as large as its buffer so far. */
const UNKNOWN_GROWTH = 8;

export interface BodyOptions {
  readonly limit?: number;
  /** Whether a body that starts so is JSON that lands as it is, which needs the least memory. */
  readonly isPlain?: (head: Uint8Array) => boolean;
  /** For a sender who is not known yet: the body must come without a long pause, and within this. */
  readonly maxMs?: number;
}

/** Claims memory as the bytes arrive, and reads none past the limit. */
export async function readBody(request: Request, options: BodyOptions = {}): Promise<Uint8Array> {
  const { limit = MAX_PAYLOAD_BYTES, maxMs } = options;
  const header = request.headers.get('content-length');
  const declared = header === null ? undefined : Number(header);
  if (declared !== undefined && declared > limit) throw tooLarge(limit);
  if (request.body === null) return new Uint8Array();
  let body: Uint8Array;
  if (declared !== undefined && declared <= SMALL_BODY_BYTES && maxMs === undefined) {
    await claim(declared);
    body = await readWhole(request, declared);
  } else {
    body = await readInChunks(request.body, declared, { ...options, limit }).catch((error) =>
      Promise.reject(brokenOff(error))
    );
  }
  if (maxMs === undefined) await claimIfSmall(body);
  return body;
}

/** Claims no memory, so it is only for a body that says it is small. */
export async function readWhole(request: Request, declared: number): Promise<Uint8Array> {
  try {
    const reading = request.arrayBuffer();
    const isTimed = declared > UNTIMED_BODY_BYTES;
    const allowedMs = MAX_SILENCE_MS + declared / SLOWEST_BYTES_PER_MS;
    return new Uint8Array(await (isTimed ? within(allowedMs, reading) : reading));
  } catch (error) {
    throw brokenOff(error);
  }
}

function brokenOff(error: unknown): LakegateError {
  if (error instanceof LakegateError) return error;
  return new LakegateError('incomplete_body', 'The body broke off before its end. Send it again.');
}

/** The buffer doubles, so a slow sender holds at most twice what it has sent. */
async function readInChunks(
  body: ReadableStream<Uint8Array>,
  declared: number | undefined,
  { limit, isPlain, maxMs }: BodyOptions & { readonly limit: number }
): Promise<Uint8Array> {
  const held = new Claim();
  let started = Date.now();
  let buffer: Uint8Array = new Uint8Array();
  let length = 0;
  for await (const chunk of chunksOf(body, maxMs ? MAX_STRANGER_SILENCE_MS : MAX_SILENCE_MS)) {
    const needed = length + chunk.length;
    if (needed > limit) throw tooLarge(limit);
    if (needed > buffer.length) {
      let size = Math.max(declared ?? limit, needed);
      while (size / 2 >= Math.max(needed, FIRST_BUFFER_BYTES)) size = Math.ceil(size / 2);
      const head = length > 0 ? buffer.subarray(0, length) : chunk;
      const whole = declared ?? Math.min(size * UNKNOWN_GROWTH, limit);
      const peak = whole * (isPlain?.(head) === false ? OTHER_PEAK : JSON_PEAK);
      const asked = Date.now();
      if (!maxMs || needed > UNCLAIMED_BYTES) {
        await held.resize(buffer.length + size, size > FIRST_BUFFER_BYTES * 2 ? peak : undefined);
      }
      // The wait for memory is not the sender's fault.
      started += Date.now() - asked;
      const larger = new Uint8Array(size);
      larger.set(buffer.subarray(0, length));
      buffer = larger;
      held.shrinkTo(size);
    }
    buffer.set(chunk, length);
    length = needed;
    const allowedMs = maxMs ?? MAX_SILENCE_MS + length / SLOWEST_BYTES_PER_MS;
    if (Date.now() - started > allowedMs) throw tooSlow(maxMs);
  }
  return buffer.subarray(0, length);
}

/**
 * A connection that closes on unread bytes is reset, and a client that sends its whole body before
 * it reads never sees the refusal. So the rest of the body is read and dropped. If that takes long,
 * the refusal goes out meanwhile, and only its end is held back: reading must stop at that end.
 */
export async function refuseWithBodyDropped(
  { body }: Request,
  refusal: Response
): Promise<Response> {
  if (body === null || body.locked) return refusal;
  const dropping = drop(body);
  try {
    await within(REFUSAL_DELAY_MS, dropping);
    return refusal;
  } catch {
    const bytes = new Uint8Array(await refusal.arrayBuffer());
    const { readable, writable } = new FixedLengthStream(bytes.length);
    const writer = writable.getWriter();
    Promise.all([writer.write(bytes), dropping])
      .then(() => writer.close())
      .catch(() => undefined);
    const held = new Response(readable, refusal);
    // A compressor would keep the refusal until its end.
    held.headers.set('content-encoding', 'identity');
    return held;
  }
}

/** Goes on past the refusal only for as much, and as slow a sender, as a payload may be. */
async function drop(body: ReadableStream): Promise<void> {
  const refused = Date.now() + REFUSAL_DELAY_MS;
  let length = 0;
  try {
    for await (const chunk of chunksOf(body, MAX_STRANGER_SILENCE_MS)) {
      if (Date.now() < refused) continue;
      length += chunk.length;
      const due = refused + MAX_SILENCE_MS + length / SLOWEST_BYTES_PER_MS;
      if (length > MAX_PAYLOAD_BYTES || Date.now() > due) return;
    }
  } catch {
    // The sender has stalled or gone.
  }
}

/** Each chunk is good until the next is asked for: one buffer serves them all. */
export async function* chunksOf(
  body: ReadableStream,
  maxSilenceMs = MAX_SILENCE_MS
): AsyncGenerator<Uint8Array> {
  const reader = body.getReader({ mode: 'byob' });
  let buffer = new ArrayBuffer(FIRST_CHUNK_BYTES);
  let isReading = false;
  try {
    for (;;) {
      isReading = true;
      const { done, value } = await within(maxSilenceMs, reader.read(new Uint8Array(buffer)));
      isReading = false;
      if (done) return;
      yield value;
      buffer = value.buffer as ArrayBuffer;
      const isFull = value.length === buffer.byteLength;
      if (isFull && value.length < CHUNK_BYTES) buffer = new ArrayBuffer(4 * value.length);
    }
  } finally {
    if (!isReading) reader.releaseLock();
  }
}

function tooSlow(maxMs: number | undefined): LakegateError {
  const message = maxMs
    ? `The body took over ${maxMs / 1000} seconds to come. Send it again.`
    : `The body came slower than ${SLOWEST_BYTES_PER_MS} kB a second. Send it again.`;
  return new LakegateError('incomplete_body', message);
}

function tooLarge(limit: number): LakegateError {
  return new LakegateError('payload_too_large', `A body here holds at most ${limit / MIB} MiB.`, {
    details: { limit },
  });
}
