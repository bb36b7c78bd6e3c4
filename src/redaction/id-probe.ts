import { unescape as percentDecoded } from 'node:querystring';
import { bufferOf } from '../canonical/bytes.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../canonical/walk.ts';
import { containerOf } from '../formats/compression/signature.ts';
import { MAX_ID_BYTES } from '../lake/paths.ts';
import { MIB } from '../units.ts';

/** A shorter value, such as a PIN, would turn up by chance in a UUID, so it must be the whole id. */
const MIN_PART_LENGTH = 6;
const MIN_WORD_LENGTH = 3;
const MAX_SEARCHED_BYTES = MIB;
const SEPARATORS = /[^\p{L}\p{N}]+/gu;

/** `Ada@Example.com` gives itself away as `ada_example_com` too. */
const folded = (text: string): string => text.normalize().toLowerCase().replace(SEPARATORS, '');

/** Finds out whether an id is, or holds, one of the sensitive values that it is shown. */
export class IdProbe {
  isSensitive = false;
  readonly #id: string;
  readonly #spellings: readonly string[];

  constructor(id: string) {
    this.#id = id;
    this.#spellings = [...new Set([id, percentDecoded(id)])].map(folded);
  }

  /** Takes canonical JSON. The keys and values inside an object or array count too. */
  readonly see = (value: Uint8Array): void => {
    this.#visit(value, 0);
  };

  /** Takes records that could not be read. Any of their fields may be a sensitive one. */
  seeUnread(records: Uint8Array): void {
    const bytes = bufferOf(records);
    const isLong = folded(this.#id).length >= MIN_PART_LENGTH;
    this.isSensitive ||= isLong && bytes.includes(this.#id);
  }

  #visit(json: Uint8Array, start: number): number {
    const kind = kindAt(json, start);
    if (kind === 'object' || kind === 'array') {
      return eachChild(json, start, (keyStart, keyEnd, valueStart) => {
        if (keyEnd > keyStart) this.#visit(json, keyStart);
        return this.#visit(json, valueStart);
      });
    }
    const end = endOfValue(json, start);
    const isText = kind === 'string' || kind === 'number';
    if (!isText || this.isSensitive || end - start > 2 * MAX_ID_BYTES) return end;
    const text = folded(textOf(json.subarray(start, end)));
    this.isSensitive = this.#spellings.some((id) =>
      text.length < MIN_PART_LENGTH ? id === text : id.includes(text)
    );
    return end;
  }
}

/**
 * For bytes whose fields could not be read. Their id is safe only if they are plain text that
 * shares no word with it.
 */
export function mayHoldId(bytes: Uint8Array, id: string, contentEncoding?: string): boolean {
  const isOpaque = contentEncoding || containerOf(bytes) || bytes.includes(0);
  if (isOpaque || bytes.length > MAX_SEARCHED_BYTES) return true;
  const text = bufferOf(bytes).toString().toLowerCase();
  const words = percentDecoded(id).toLowerCase().split(SEPARATORS);
  const long = words.filter((word) => word.length >= MIN_WORD_LENGTH);
  return (long.length > 0 ? long : [id.toLowerCase()]).some((word) => text.includes(word));
}
