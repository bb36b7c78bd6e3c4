// What a pull has landed is kept as packed digests, in segments that never change. A segment is a
// line of JSON and then an entry for each record: 96 bits of the SHA-256 of its canonical form, 64
// that stand for its parameters, and the index of the batch that holds its copy.

import { createHash } from 'node:crypto';
import { hasCode } from '../../../base/errors/error.ts';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import { bufferOf } from '../../../canonical/bytes.ts';
import { minified } from '../../../canonical/minify.ts';
import { sha256 } from '../../../lake/digest.ts';
import { parseRecord } from '../../../lake/stored-format.ts';
import type { StoredSegment } from '../record.ts';
import { readSealed, writeSealed } from '../sealed.ts';
import { folderOf } from '../state.ts';
import { note, type RunStep } from '../steps/step.ts';

/** The 32-bit words of an entry, and where its parts begin. */
export const WORDS = 6;
export const SCOPE = 3;
export const BATCH = 5;

/** A segment holds about so many entries at most, which take 6 MiB. */
export const SEGMENT_ENTRIES = 2 ** 18;
/** Smaller segments are joined, or there would be one for each run. */
const JOINED_ENTRIES = 2 ** 15;

export interface Segment {
  readonly batches: string[];
  readonly entries: Uint32Array;
}

export const digestsOf = (pull: string): string => `${folderOf(pull)}digests/`;

/** Equal records that came for different parameters, such as lines of two orders, are not one. */
export const scopeOf = (values: readonly string[]): string =>
  sha256(JSON.stringify(values)).slice(0, 16);

export const countOf = ({ entries }: Segment): number => entries.length / WORDS;

/** Each names the first batch of its segment. */
export function entriesOf(records: readonly Uint8Array[], scope: string): Uint32Array {
  const entries = new Uint32Array(records.length * WORDS);
  const bytes = Buffer.from(entries.buffer);
  const scopeBytes = Buffer.from(scope, 'hex');
  records.forEach((record, index) => {
    const at = index * WORDS * 4;
    bytes.set(
      createHash('sha256')
        .update(minified(record))
        .digest()
        .subarray(0, SCOPE * 4),
      at
    );
    bytes.set(scopeBytes, at + SCOPE * 4);
  });
  return entries;
}

export function joined(segments: readonly Segment[]): Segment {
  const indexes = new Map<string, number>();
  const entries = new Uint32Array(segments.reduce((sum, each) => sum + each.entries.length, 0));
  let at = 0;
  for (const segment of segments) {
    entries.set(segment.entries, at);
    for (const end = at + segment.entries.length; at < end; at += WORDS) {
      const batch = segment.batches[entries[at + BATCH] as number] as string;
      if (!indexes.has(batch)) indexes.set(batch, indexes.size);
      entries[at + BATCH] = indexes.get(batch) as number;
    }
  }
  return { batches: [...indexes.keys()], entries };
}

/** `keeps` is given the index of each entry's first word. */
export function filtered(segment: Segment, keeps: (at: number) => boolean): Segment {
  const { batches, entries } = segment;
  const kept = new Uint32Array(entries.length);
  let length = 0;
  for (let at = 0; at < entries.length; at += WORDS) {
    if (!keeps(at)) continue;
    for (let word = 0; word < WORDS; word++) kept[length++] = entries[at + word] as number;
  }
  return length === entries.length
    ? segment
    : joined([{ batches, entries: kept.subarray(0, length) }]);
}

/** Sealed if the stream has sensitive fields, since plain digests would let a reader try values. */
export async function storeSegment(step: RunStep, segment: Segment): Promise<StoredSegment> {
  const { batches, entries } = segment;
  const name = `${step.run.id}.${crypto.randomUUID().slice(-12)}`;
  const head = Buffer.from(`${JSON.stringify({ format: 1, batches })}\n`);
  const body = new Uint8Array(entries.buffer, entries.byteOffset, entries.byteLength);
  await writeSealed(step, digestsOf(step.run.pull) + name, Buffer.concat([head, body]));
  return { name, count: countOf(segment) };
}

/** One that is lost is empty: the pull would otherwise never land a record again. */
export async function readSegment(step: RunStep, { name }: StoredSegment): Promise<Segment> {
  const path = digestsOf(step.run.pull) + name;
  const blob = await readSealed(step, path).catch((error) =>
    hasCode(error, 'cannot_unseal') ? undefined : Promise.reject(error)
  );
  if (blob === undefined) {
    note(
      step.run,
      'Digests of an earlier run are gone or sealed with another secret, so records may have landed again.'
    );
    return { batches: [], entries: new Uint32Array() };
  }
  const end = blob.bytes.indexOf(LINE_FEED);
  const { batches } = parseRecord<Segment>(path, bufferOf(blob.bytes).toString('utf8', 0, end));
  return { batches, entries: new Uint32Array(new Uint8Array(blob.bytes.subarray(end + 1)).buffer) };
}

export async function append(
  step: RunStep,
  list: StoredSegment[],
  added: StoredSegment | Segment,
  lacksScope = 'name' in added && added.lacksScope === true
): Promise<void> {
  const count = 'name' in added ? added.count : countOf(added);
  if (count === 0) return;
  const store = async (segment: Segment): Promise<StoredSegment> => ({
    ...(await storeSegment(step, segment)),
    lacksScope: lacksScope || undefined,
  });
  const last = list.at(-1);
  if (last && !last.lacksScope === !lacksScope && last.count + count <= JOINED_ENTRIES) {
    const segment = 'name' in added ? await readSegment(step, added) : added;
    list.splice(-1, 1, await store(joined([await readSegment(step, last), segment])));
  } else list.push('name' in added ? added : await store(added));
}
