// For bytes that no reader takes. Nothing says how they are encoded, so each likely way is tried.

import { isUtf8 } from 'node:buffer';
import { hasCode, LakegateError } from '../../../../base/errors/error.ts';
import { MIB } from '../../../../base/units.ts';
import { bufferOf } from '../../../../canonical/bytes.ts';
import { isOpaque } from '../../../../formats/content/archive.ts';
import { inspect, type Look } from '../../../../formats/content/inspect.ts';
import { CHUNK_BYTES, type Ranges } from '../../../../formats/content/source.ts';
import { isRefusal } from '../../../../pipeline/refusal.ts';
import type { Edit } from '../edit.ts';

/** Longer than a subject's value, so that none is missed where two chunks meet. */
const OVERLAP_BYTES = 4096;
/** Damaged files and archives cannot be resumed, so they must fit one step. */
const MAX_INSPECTED_BYTES = 512 * MIB;
const PERCENT_ESCAPE = /%([0-9a-f]{2})/gi;
/** A character reference, or the break between two runs of a cell's text. */
const XML_SPELLING =
  /&#(x[\da-f]{1,5}|\d{1,6});|&(amp|apos|quot);|<\/t><\/r><r>.{0,512}?<t\b[^<>]*>/gi;
const ENTITIES: Readonly<Record<string, string>> = { amp: '&', apos: "'", quot: '"' };
const WORKBOOK = /^[^<]{0,3}(<\?xml[^>]*>\s*)?<(\w+:)?workbook[\s>]/;

type Finder = Pick<Edit, 'mayBeIn'>;

export function mayBeInText(edit: Finder, bytes: Uint8Array, charset?: string): boolean {
  if (bytes.length === 0) return false;
  if (edit.mayBeIn(bytes)) return true;
  const isIn = (label: string, from = 0): boolean =>
    edit.mayBeIn(Buffer.from(decoderOf(label).decode(bytes.subarray(from))));
  if (charset && isIn(charset)) return true;
  if (!isUtf8(bytes) && isIn('windows-1252')) return true;
  const isWide = bytes.includes(0);
  if (isWide && ['utf-16le', 'utf-16be'].some((it) => isIn(it) || isIn(it, 1))) return true;
  const text = bufferOf(bytes).toString('latin1');
  const spellings = [text, text.replaceAll('+', ' ')].map(fromPercents).concat(fromXml(text));
  return spellings.some((each) => each !== text && edit.mayBeIn(Buffer.from(each, 'latin1')));
}

const fromPercents = (text: string): string =>
  text.replace(PERCENT_ESCAPE, (_, hex) => String.fromCharCode(Number(`0x${hex}`)));

/** Both texts have a character for each byte. */
const fromXml = (text: string): string =>
  text.replace(XML_SPELLING, (_, code?: string, name = '') =>
    code
      ? Buffer.from(String.fromCodePoint(Number(`0${code}`))).toString('latin1')
      : (ENTITIES[name] ?? '')
  );

function decoderOf(label: string): TextDecoder {
  try {
    return new TextDecoder(label);
  } catch {
    // A sender can name any character set.
    return new TextDecoder();
  }
}

/** Looks through content that comes in chunks. */
export class Search {
  isFound = false;

  constructor(
    private readonly edit: Finder,
    private readonly charset: string | undefined,
    public last: Buffer = Buffer.alloc(0)
  ) {}

  add(chunk: Uint8Array): void {
    if (this.isFound || chunk.length === 0) return;
    const bytes = Buffer.concat([this.last, chunk]);
    this.isFound = mayBeInText(this.edit, bytes, this.charset);
    this.last = bytes.subarray(-OVERLAP_BYTES);
  }
}

/** Under all compression, and in each file of an archive. `unknown` if some of it stays closed. */
export async function searchWhole(
  edit: Finder,
  file: Ranges,
  { coding, charset }: { coding?: string | undefined; charset?: string | undefined }
): Promise<boolean | 'unknown'> {
  const search = new Search(edit, charset);
  let size = 0;
  const look = (bytes: Uint8Array): void => {
    search.add(bytes);
    size += bytes.length;
    if (size > MAX_INSPECTED_BYTES)
      throw new LakegateError('payload_too_large', 'It is too large.');
  };
  let isClosed = false;
  const newLook = (): Look => {
    let isFirst = true;
    return (bytes) => {
      isClosed ||=
        isFirst && (isOpaque(bytes) || WORKBOOK.test(bufferOf(bytes).toString('latin1', 0, 256)));
      isFirst = false;
      look(bytes);
    };
  };
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let at = 0; ; at += CHUNK_BYTES) {
      const chunk = await file.read(at, CHUNK_BYTES);
      if (chunk.length === 0) return;
      yield chunk;
    }
  }
  try {
    for await (const _ of inspect(chunks(), coding, newLook)) if (search.isFound) break;
    return search.isFound || (isClosed && 'unknown');
  } catch (thrown) {
    if (!isRefusal(thrown) || hasCode(thrown, 'landed_file_changed', 'cannot_unseal')) throw thrown;
    if (search.isFound) return true;
    // The bytes may only be labelled as compressed.
    return (coding && (await searchWhole(edit, file, { charset })) === true) || 'unknown';
  }
}
