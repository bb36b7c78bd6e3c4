import { LakegateError } from '../../base/errors/error.ts';
import { Claim, claim } from '../../base/memory.ts';
import { within } from '../../base/time.ts';
import { MIB } from '../../base/units.ts';
import { allocateInput, MAX_COPIED_BYTES, workingBytes } from '../../canonical/index.ts';
import { isPlainJson } from '../../formats/decode.ts';
import type { FormatSettings } from '../../formats/settings.ts';

/** GitHub's cap on a webhook. */
export const MAX_PAYLOAD_BYTES = 25 * MIB;

/** Up to here a body is read in one piece. */
const SMALL_BODY_BYTES = MIB / 2;
/** A caller who stalls, sending or reading, must not keep a claim on memory. */
export const MAX_SILENCE_MS = 20_000;
/** Nor must a body that trickles: past the first silence, this is the slowest average speed. */
const SLOWEST_BYTES_PER_MS = 32;
/** A timer costs more than such a small claim, which lapses by itself. */
const UNTIMED_BODY_BYTES = 32 * 1024;
const REFUSAL_DELAY_MS = 1500;
const MAX_DROPPED_SILENCE_MS = 5000;
/** No claim counts a reader's buffer, so it grows to this only while the sender keeps it full. */
const CHUNK_BYTES = 128 * 1024;
const FIRST_CHUNK_BYTES = 8 * 1024;

/** Reads no byte before there is memory for it, and none past the limit. */
export async function readBody(
  request: Request,
  limit = MAX_PAYLOAD_BYTES,
  settings: () => FormatSettings = () => ({})
): Promise<Uint8Array> {
  const header = request.headers.get('content-length');
  const declared = header === null ? undefined : Number(header);
  if (declared !== undefined && declared > limit) throw tooLarge(limit);
  try {
    if (declared === undefined || declared > SMALL_BODY_BYTES) {
      const { body, headers } = request;
      const allocate: Allocate = (size, head) => {
        const contentType = headers.get('content-type') ?? undefined;
        const contentEncoding = headers.get('content-encoding') ?? undefined;
        const isJson = isPlainJson(head, { contentType, contentEncoding, settings: settings() });
        return isJson ? allocateInput(size) : new Uint8Array(size);
      };
      return body ? await readInChunks(body, declared, limit, allocate) : new Uint8Array();
    }
    await claim(declared);
    return await readWhole(request, declared);
  } catch (error) {
    throw brokenOff(error);
  }
}

/** Claims no memory, so it is only for a body that says it is small. */
export async function readWhole(request: Request, declared: number): Promise<Uint8Array> {
  try {
    const reading = request.arrayBuffer();
    const isTimed = declared > UNTIMED_BODY_BYTES;
    return new Uint8Array(await (isTimed ? within(MAX_SILENCE_MS, reading) : reading));
  } catch (error) {
    throw brokenOff(error);
  }
}

function brokenOff(error: unknown): LakegateError {
  if (error instanceof LakegateError) return error;
  return new LakegateError('incomplete_body', 'The body broke off before its end. Send it again.');
}

/** Makes the buffer for a large body, which its first bytes help to choose. */
type Allocate = (size: number, head: Uint8Array) => Uint8Array;

async function readInChunks(
  body: ReadableStream<Uint8Array>,
  declared: number | undefined,
  limit: number,
  allocate: Allocate
): Promise<Uint8Array> {
  const held = new Claim();
  const makeRoom = async (size: number): Promise<void> => {
    const asked = Date.now();
    // Bodies of unknown size that each held room to work in would block one another as they grow.
    await held.growTo(size > SMALL_BODY_BYTES ? workingBytes(declared ?? limit) : size);
    // The wait for memory is not the sender's fault.
    due += Date.now() - asked;
  };
  let due = Date.now() + MAX_SILENCE_MS;
  await makeRoom(declared ?? 0);
  let buffer: Uint8Array = new Uint8Array(Math.min(declared ?? 0, SMALL_BODY_BYTES));
  let length = 0;
  for await (const chunk of chunksOf(body)) {
    const needed = length + chunk.length;
    if (needed > limit) throw tooLarge(limit);
    if (needed > buffer.length) {
      const step = [SMALL_BODY_BYTES, MAX_COPIED_BYTES].find((size) => size >= needed);
      const size = declared ?? (step ? Math.min(2 * needed, step) : limit);
      await makeRoom(size);
      const head = buffer.subarray(0, length);
      buffer = size > MAX_COPIED_BYTES ? allocate(size, head) : new Uint8Array(size);
      buffer.set(head);
    }
    buffer.set(chunk, length);
    length = needed;
    if (Date.now() > due + length / SLOWEST_BYTES_PER_MS) throw tooSlow();
  }
  held.shrinkTo(buffer.buffer.byteLength);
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
    for await (const chunk of chunksOf(body, MAX_DROPPED_SILENCE_MS)) {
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

function tooSlow(): LakegateError {
  const message = `The body came slower than ${SLOWEST_BYTES_PER_MS} kB a second. Send it again.`;
  return new LakegateError('incomplete_body', message);
}

function tooLarge(limit: number): LakegateError {
  return new LakegateError('payload_too_large', `A body here holds at most ${limit / MIB} MiB.`, {
    details: { limit },
  });
}
