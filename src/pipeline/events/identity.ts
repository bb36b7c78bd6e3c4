import { Buffer } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { LINE_FEED, QUOTE } from '../../canonical/ascii.ts';
import {
  eachChild,
  endOfValue,
  holds,
  kindAt,
  spelled,
  textOf,
  valueFinder,
} from '../../canonical/walk.ts';
import { digestOf, sha256 } from '../../lake/digest.ts';
import { MAX_ID_BYTES } from '../../lake/paths.ts';
import { keyReader } from '../key.ts';
import type { EventRules } from './rules.ts';

/** A request's id is stored with each of its events, so a longer one stands as its SHA-256. */
const MAX_PREFIX_LENGTH = 128;

/** An id's text, or the id as a canonical JSON string, which is most often how the event has it. */
export type Id = string | Uint8Array;

export interface Identity {
  /** Undefined for an event that lacks it. */
  idOf(record: Uint8Array, position: number): Id | undefined;
  /** Says where the id is looked for. */
  readonly missing: string;
  /** Whether two events that are alike in all may still be two. */
  readonly isRandom: boolean;
}

export function identityOf(
  { id: rule, isIdOptional }: EventRules,
  request: {
    readonly id: string | undefined;
    readonly firstPosition?: number | undefined;
    nonce(): string;
  }
): Identity {
  const random = (_: Uint8Array, position: number): string => `${request.nonce()}:${position}`;
  const always = (idOf: Identity['idOf']): Identity => ({ idOf, missing: '', isRandom: false });
  if (rule === 'none') return { ...always(random), isRandom: true };
  if (rule === 'digest') return always(digestOf);
  if (rule === 'request') return always((_, position) => (position === 1 ? request.id : undefined));
  if (rule === undefined) {
    const { id, firstPosition = 1 } = request;
    if (id === undefined) throw missingId();
    const prefix = id.length > MAX_PREFIX_LENGTH ? sha256(id) : id;
    return always((_, position) => `${prefix}:${firstPosition - 1 + position}`);
  }
  const pointers = [rule].flat();
  const own = pointers.length > 1 ? keyReader({ key: pointers }) : idFinder(pointers[0] as string);
  return {
    idOf: (record, position) =>
      own?.(record) ?? (isIdOptional ? random(record, position) : undefined),
    missing: `The event has no text or number at ${pointers.join(' or ')}, which is its id.`,
    isRandom: isIdOptional === true,
  };
}

const missingId = (): LakegateError =>
  new LakegateError(
    'missing_id',
    "Send an id in the Idempotency-Key or X-Request-ID header, or set the stream's events.id."
  );

/** As with a key, 7 and "7" are one id. */
function idFinder(pointer: string): (record: Uint8Array) => Id | undefined {
  const find = valueFinder(pointer);
  return (record) => {
    const value = find(record);
    if (value?.[0] === QUOTE) return value.length > 2 ? value : undefined;
    return value && kindAt(value) === 'number' ? textOf(value) : undefined;
  };
}

/** For an id that someone asks for. It may hold any character, since it comes from JSON. */
export function checkEventId(id: string): string {
  if (id !== '' && id.length <= MAX_ID_BYTES + 2) return id;
  throw new LakegateError('invalid_id', `An id is 1 to ${MAX_ID_BYTES} bytes of UTF-8.`);
}

export const textOfId = (id: Id): string => (typeof id === 'string' ? id : textOf(id));

/** Gathers ids, each as a JSON string on a line. */
export class IdLines {
  #buffer = Buffer.alloc(256);
  #length = 0;

  add(id: Id): void {
    const json = typeof id === 'string' ? JSON.stringify(id) : id;
    const most = this.#length + 3 * json.length + 1;
    if (most > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], 2 * most);
    if (typeof json === 'string') this.#length += this.#buffer.write(json, this.#length);
    else {
      this.#buffer.set(json, this.#length);
      this.#length += json.length;
    }
    this.#buffer[this.#length++] = LINE_FEED;
  }

  /** A copy, since a call to a Durable Object sends all of the buffer behind a view. */
  get bytes(): Uint8Array {
    return new Uint8Array(this.#buffer.subarray(0, this.#length));
  }
}

/** What tells a repeat from another value: each record, less the members that the rules leave out. */
export function comparedValues(
  records: Uint8Array,
  { ignore, compare }: Pick<EventRules, 'ignore' | 'compare'>
): Uint8Array {
  const keys = (compare ?? ignore ?? []).map(spelled);
  if (keys.length === 0) return records;
  const compared = new Uint8Array(records.length);
  let length = 0;
  const keep = (start: number, end: number): number => {
    compared.set(records.subarray(start, end), length);
    length += end - start;
    return end;
  };
  for (let at = 0; at < records.length; compared[length++] = LINE_FEED) {
    const end =
      kindAt(records, at) === 'object'
        ? eachChild(records, at, (start, keyEnd, valueStart) => {
            const valueEnd = endOfValue(records, valueStart);
            const isNamed = keys.some((key) => holds(records, start, keyEnd, key));
            const isIgnored = compare
              ? !isNamed || kindAt(records, valueStart) === 'null'
              : isNamed;
            return isIgnored ? valueEnd : keep(start, valueEnd);
          })
        : keep(at, endOfValue(records, at));
    at = end + 1;
  }
  return compared.subarray(0, length);
}
