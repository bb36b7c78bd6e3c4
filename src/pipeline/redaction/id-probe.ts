import { unescape as percentDecoded } from 'node:querystring';
import { MIB } from '../../base/units.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../../canonical/walk.ts';
import { containerOf } from '../../formats/compression/signature.ts';
import { sha256 } from '../../lake/digest.ts';
import { MAX_ID_BYTES } from '../../lake/paths.ts';

/** A shorter value, such as a PIN, would turn up by chance in a UUID, so it must be the whole id. */
const MIN_PART_LENGTH = 6;
const MIN_WORD_LENGTH = 3;
const MAX_SEARCHED_BYTES = MIB;
const SEPARATORS = /[^\p{L}\p{N}]+/gu;
/** A key such as `customer` names a field, where `ada@example.com` is data. */
const FIELD_NAME = /^[a-z_]+$/i;

/** `Ada@Example.com` gives itself away as `ada_example_com` too. */
const folded = (text: string): string => text.normalize().toLowerCase().replace(SEPARATORS, '');

/** Finds out whether an id gives away one of the sensitive values that it is shown. */
export class IdProbe {
  readonly #id: string;
  readonly #spellings: readonly string[];
  #holdsValue = false;
  #sawValue = false;

  constructor(id: string) {
    this.#id = id;
    this.#spellings = [...new Set([id, percentDecoded(id)])].map(folded);
  }

  /** Takes canonical JSON. The keys and values inside an object or array count too. */
  readonly see = (value: Uint8Array): void => {
    this.#sawValue = true;
    this.#visit(value, 0);
  };

  /** Takes records that could not be read. Any of their fields may be a sensitive one. */
  seeUnread(records: Uint8Array): void {
    this.#sawValue = true;
    const parts = percentDecoded(this.#id)
      .split(/[\s:/|,;=@]/)
      .filter((part) => folded(part).length >= MIN_PART_LENGTH);
    const bytes = bufferOf(records);
    this.#holdsValue ||= parts.some(
      (part) => bytes.includes(part) || bytes.includes(part.toLowerCase())
    );
  }

  /** Takes the payload that the values came from, as it was sent. */
  isSensitiveFor(body: Uint8Array): boolean {
    return this.#holdsValue || (this.#sawValue && holdsHashOf(this.#id, body));
  }

  #visit(json: Uint8Array, start: number, isKey = false): number {
    const kind = kindAt(json, start);
    if (kind === 'object' || kind === 'array') {
      return eachChild(json, start, (keyStart, keyEnd, valueStart) => {
        if (keyEnd > keyStart) this.#visit(json, keyStart, true);
        return this.#visit(json, valueStart);
      });
    }
    const end = endOfValue(json, start);
    const isText = kind === 'string' || kind === 'number';
    if (!isText || this.#holdsValue || end - start > 2 * MAX_ID_BYTES) return end;
    const written = textOf(json.subarray(start, end));
    const text = folded(written);
    const mustBeWhole = text.length < MIN_PART_LENGTH || (isKey && FIELD_NAME.test(written));
    this.#holdsValue = this.#spellings.some((id) =>
      mustBeWhole ? id === text : id.includes(text)
    );
    return end;
  }
}

/** As the ids of `lakegate send` do. A reader who knows the rest could try guesses on such an id. */
function holdsHashOf(id: string, body: Uint8Array): boolean {
  return /[\da-f]{16}/i.test(id) && id.toLowerCase().includes(sha256(body).slice(0, 16));
}

/** An address, a SHA-256 or an id of `lakegate send`: what sensitive fields most often get hashed. */
export function looksSensitive(id: string): boolean {
  return /@|%40|^[\da-f]{64}$|\.[\da-f]{16}(\.\d+)?$/.test(id);
}

/**
 * For bytes whose fields could not be read. Their id is safe only if they are plain text that
 * shares no word with it.
 */
export function mayHoldId(bytes: Uint8Array, id: string, contentEncoding?: string): boolean {
  const isOpaque = contentEncoding || containerOf(bytes) || bytes.includes(0);
  if (isOpaque || bytes.length > MAX_SEARCHED_BYTES || holdsHashOf(id, bytes)) return true;
  const text = folded(bufferOf(bytes).toString());
  const words = percentDecoded(id).split(SEPARATORS).map(folded);
  const long = words.filter((word) => word.length >= MIN_WORD_LENGTH);
  return (long.length > 0 ? long : [folded(id)]).some((word) => text.includes(word));
}
