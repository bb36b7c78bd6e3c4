// A request is also kept as it was sent, as an original or in quarantine, so it needs a body
// without the suppressed records too.

import { hasCode } from '../../base/errors/error.ts';
import { claim, withScratch } from '../../base/memory.ts';
import { linesOf } from '../../canonical/bytes.ts';
import { canonicalize, canonicalizeRecord } from '../../canonical/index.ts';
import { type Chunk, chunkOf } from '../../formats/chunk.ts';
import { unpack } from '../../formats/compression/unpack.ts';
import { filesIn, isOpaque } from '../../formats/content/archive.ts';
import { inspect } from '../../formats/content/inspect.ts';
import { CHUNK_BYTES, type Ranges, rangesOf } from '../../formats/content/source.ts';
import { type Decoding, decode } from '../../formats/decode.ts';
import { type DecodedRecords, type Excerpt, isTabular } from '../../formats/decoded.ts';
import { Payload, payloadTooLarge, WORKER_DECODE_LIMITS } from '../../formats/payload.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { isRefusal } from '../refusal.ts';
import type { Pipeline, Submission } from '../submission.ts';
import { ndjsonOf, type Screening, screenChunk } from './chunks.ts';
import { MAX_SEARCHED_BYTES, type Suppressor } from './suppressor.ts';

/** The records on one line, those that stay, and the same as sent. */
const WORKING_FACTOR = 3;

export interface Suppressed {
  readonly count: number;
  /** The other records, and a body that has only those. Unset when there is none. */
  readonly rest?: { readonly decoded: Decoding; readonly body: Excerpt } | undefined;
}

/** Undefined when the payload has no suppressed record. */
export async function screenPayload(
  sent: Decoding,
  screening: Screening
): Promise<Suppressed | undefined> {
  await claim(WORKING_FACTOR * sent.value.length);
  const whole = chunkOf(sent);
  const records = whole.isDocument ? ndjsonOf([canonicalizeRecord(sent.value)]) : whole.records;
  const given: Chunk = { records, lines: whole.lines, rejected: [], isTable: whole.isTable };
  const { chunk, count: read, isEdited } = await screenChunk(given, screening);
  const unread = sent.kind === 'records' ? rejectedOfTheirs(sent, screening.suppressor) : [];
  const count = read + unread.length;
  if (count === 0) return undefined;
  if (sent.kind === 'document') {
    return { count, rest: chunk.lines.length > 0 ? await documentOf(sent, chunk) : undefined };
  }
  const isDropped = new Set(unread);
  const rejected = sent.rejected.filter(({ line }) => !isDropped.has(line));
  if (chunk.lines.length + rejected.length === 0) return { count };
  const { records: value, lines } = chunk;
  const excerpt = isEdited ? editedExcerpt(sent, chunk) : sent.excerpt;
  const all = [...lines, ...rejected.map(({ line }) => line)].sort((a, b) => a - b);
  const decoded = { ...sent, stored: value, value, lines, rejected, excerpt };
  return { count, rest: { decoded, body: excerpt(all) } };
}

/** By halves, since each excerpt takes a pass through the body. */
function rejectedOfTheirs(
  sent: DecodedRecords,
  suppressor: Suppressor,
  lines = sent.rejected.map(({ line }) => line)
): number[] {
  if (lines.length === 0 || !suppressor.mayBeIn(sent.excerpt(lines).body)) return [];
  if (lines.length === 1) return lines;
  const halves = [lines.slice(0, lines.length >> 1), lines.slice(lines.length >> 1)];
  return halves.flatMap((half) => rejectedOfTheirs(sent, suppressor, half));
}

/** From the canonical records, where a line as sent has a suppressed item in it. */
function editedExcerpt(sent: DecodedRecords, chunk: Chunk): DecodedRecords['excerpt'] {
  const records = new Map(linesOf(chunk.records).map((json, at) => [chunk.lines[at], json]));
  return (lines) => {
    const unread = sent.format === 'ndjson' ? lines.filter((line) => !records.has(line)) : [];
    const read = ndjsonOf(lines.map((line) => records.get(line)).filter((json) => !!json));
    const body = Buffer.concat(unread.length > 0 ? [read, sent.excerpt(unread).body] : [read]);
    return { body, contentType: 'application/x-ndjson' };
  };
}

/** Written anew from the data, since a comment may be about a suppressed record. */
async function documentOf(sent: Decoding, { records }: Chunk): Promise<Suppressed['rest']> {
  if (sent.extension !== 'yaml') {
    const value = canonicalize(records);
    const body = { body: value, contentType: 'application/json' };
    return { decoded: { ...sent, stored: value, value }, body };
  }
  const text = new TextDecoder().decode(records).slice(0, -1).replaceAll('\n', '\n---\n');
  const contentType = 'application/yaml';
  const findSchema = async (): Promise<undefined> => undefined;
  const decoded = await decode(Buffer.from(text), { contentType, settings: {}, findSchema });
  return { decoded, body: { body: decoded.stored, contentType } };
}

/** What quarantine may keep of a refused body. */
export async function screenRefused(
  pipeline: Pipeline,
  submission: Submission,
  suppressor: Suppressor
): Promise<Suppressed | undefined> {
  const { stream, body, contentEncoding } = submission;
  const files = await filesIn(rangesOf(body), '', contentEncoding).catch(unlessUnreadable);
  if (!files?.length) return screenFile(pipeline, submission, suppressor);
  // An archive cannot be written again without her.
  let room = WORKER_DECODE_LIMITS.maxBytes;
  for (const { size, use } of files) {
    const length = Math.min(size, room);
    if (length === 0) break;
    room -= length;
    const screen = async (content: Ranges): Promise<number | undefined> => {
      await claim(length);
      const file = { stream, body: await content.read(0, length) };
      return (await screenFile(pipeline, file, suppressor))?.count;
    };
    const count = await withScratch(() => use(screen)).catch(unlessUnreadable);
    if (count) return { count };
  }
  return undefined;
}

function unlessUnreadable(error: unknown): undefined {
  if (!isRefusal(error) && !hasCode(error, 'empty_body')) throw error;
  return undefined;
}

async function screenFile(
  pipeline: Pipeline,
  { stream, body, contentType, contentEncoding, events }: Omit<Submission, 'id' | 'sender'>,
  suppressor: Suppressor
): Promise<Suppressed | undefined> {
  const settings = settingsOf(pipeline.config, stream);
  const { findSchema } = pipeline;
  try {
    const sent = await decode(body, { contentType, contentEncoding, settings, findSchema });
    const form = isTabular(sent.format) ? 'sent-row' : 'sent';
    const found = await screenPayload(sent, { suppressor, form });
    // Events may be known by their positions, which the others would lose.
    return found && events ? { count: found.count } : found;
  } catch (error) {
    unlessUnreadable(error);
  }
  const payload = new Payload(body, WORKER_DECODE_LIMITS);
  await unpack(payload, contentEncoding).catch(unlessUnreadable);
  const { bytes } = payload;
  const isFound =
    suppressor.mayBeIn(bytes) || (isOpaque(bytes) && (await isInParts(bytes, suppressor)));
  return isFound ? { count: 1 } : undefined;
}

/** A workbook's text lies in the compressed parts of a zip archive. */
async function isInParts(zip: Uint8Array, suppressor: Suppressor): Promise<boolean> {
  let [isFound, room] = [false, MAX_SEARCHED_BYTES];
  const look = (bytes: Uint8Array): void => {
    isFound ||= suppressor.mayBeIn(bytes);
    room -= bytes.length;
    if (isFound || room <= 0) throw payloadTooLarge('what is searched', MAX_SEARCHED_BYTES);
  };
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let at = 0; at < zip.length; at += CHUNK_BYTES) yield zip.subarray(at, at + CHUNK_BYTES);
  }
  try {
    for await (const _ of inspect(chunks(), undefined, () => look));
  } catch (error) {
    unlessUnreadable(error);
  }
  return isFound;
}
