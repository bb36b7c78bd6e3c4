// A record that the kernel refuses, such as one that repeats a key, must not hold back its page:
// the source would send it again for ever. It goes on as it is, for the batch to reject.

import { LakegateError, unlessRefused } from '../../../base/errors/error.ts';
import { CARRIAGE_RETURN, LINE_FEED } from '../../../canonical/ascii.ts';
import { linesOf } from '../../../canonical/bytes.ts';
import { canonicalize, canonicalizeRecord, workingBytes } from '../../../canonical/index.ts';
import { minified } from '../../../canonical/minify.ts';
import { kindAt, valueAt } from '../../../canonical/walk.ts';
import { unpack } from '../../../formats/compression/unpack.ts';
import type { DecodedRecords } from '../../../formats/decoded.ts';
import type { Payload } from '../../../formats/payload.ts';
import { contentStart, encodingOf } from '../../../formats/text.ts';
import type { Pull } from '../../../operations/config/settings/pulls.ts';
import { itemsOf } from './records.ts';

/** Canonical, but for flawed records. */
export interface Content {
  readonly json: Uint8Array;
  readonly records: readonly Uint8Array[];
}

const MAX_FLAWED = 10_000;
const STAND_IN = Buffer.from('{}');

/** Every line of an NDJSON page. Throws if the last is broken, since the page may be cut short. */
export function withFlawedLines(page: DecodedRecords): Uint8Array[] {
  const { rejected, lines } = page;
  const last = rejected.at(-1);
  if (last === undefined) return linesOf(page.value);
  if (last.line > (lines.at(-1) ?? 0) && last.code === 'invalid_json') {
    throw new LakegateError(last.code, last.message, last);
  }
  const sound = linesOf(page.value).map((text, index) => ({ text, line: lines[index] as number }));
  const { body } = page.excerpt(rejected.map(({ line }) => line));
  const texts = linesOf(body.map((byte) => (byte === CARRIAGE_RETURN ? LINE_FEED : byte)));
  const flawed = texts
    .filter(({ length }) => length > 0)
    .map((text, index) => ({ text: minified(text), line: rejected[index]?.line as number }));
  return [...sound, ...flawed].sort((a, b) => a.line - b.line).map(({ text }) => text);
}

/** Undefined unless the page is valid JSON but for some of its records. */
export async function withFlawedItems(
  payload: Payload,
  charset: string | undefined,
  { records: pointer, paging }: Pull
): Promise<Content | undefined> {
  await unpack(payload);
  const encoding = encodingOf(payload.bytes, charset);
  if (encoding !== 'utf-8') await payload.convertToUtf8(encoding);
  const { bytes, limits } = payload;
  await payload.reserve(3 * bytes.length + workingBytes(bytes.length));
  const isPaged = paging !== undefined && paging.type !== 'none';
  const recordsIn = (json: Uint8Array): Uint8Array[] => {
    const value = valueAt(json, pointer ?? '');
    if (value && kindAt(value) === 'array') return itemsOf(value);
    // A lone record may hold the way to the next page.
    return value && kindAt(value) === 'object' && pointer !== undefined && !isPaged ? [value] : [];
  };

  const sent = minified(bytes.subarray(contentStart(bytes)));
  const flawed = new Map<number, Uint8Array>();
  const items = recordsIn(sent);
  for (const [index, item] of items.entries()) {
    if (item.length > 0 && !unlessRefused(() => canonicalizeRecord(item, limits)))
      flawed.set(index, item);
    if (flawed.size > MAX_FLAWED) return undefined;
  }
  const mended = spliced(sent, items, (index) => flawed.get(index) && STAND_IN);
  const json = unlessRefused(() => canonicalize(mended, limits));
  if (json === undefined || flawed.size === 0) return undefined;
  const records = recordsIn(json);
  return {
    json: spliced(json, records, (index) => flawed.get(index)),
    records: records.map((record, index) => flawed.get(index) ?? record),
  };
}

/** `parts` are views of `whole`, in order. */
function spliced(
  whole: Uint8Array,
  parts: readonly Uint8Array[],
  replacementOf: (index: number) => Uint8Array | undefined
): Uint8Array {
  const pieces: Uint8Array[] = [];
  let at = 0;
  for (const [index, part] of parts.entries()) {
    const replacement = replacementOf(index);
    if (replacement === undefined) continue;
    const start = part.byteOffset - whole.byteOffset;
    pieces.push(whole.subarray(at, start), replacement);
    at = start + part.length;
  }
  return Buffer.concat([...pieces, whole.subarray(at)]);
}
