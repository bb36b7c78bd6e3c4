// The people that an erasure is about, and how their values are told from others'.

import { hashWith } from '../../../pipeline/redaction/rewrite.ts';
import {
  comparable,
  isDistinctive,
  type Subject,
  unescaped,
} from '../../../pipeline/subjects/values.ts';
import type { Where } from '../shapes.ts';

export type { Subject };

const HASH = /^[\da-f]{64}$/;
/** 96 bits tell hashes apart, and thousands of subjects have many of them. */
const HASH_DIGITS = 24;

/** A field by itself with a list of values names as many people. */
export function subjectsOf(where: Where): Subject[] {
  return [where].flat().flatMap((given): Subject[] => {
    const fields = Object.entries(given).map(
      ([pointer, values]) => [pointer, [values].flat().map(String)] as const
    );
    const [only] = fields;
    if (only === undefined || fields.length > 1) return [Object.fromEntries(fields)];
    return only[1].map((value) => ({ [only[0]]: [value] }));
  });
}

/** A hash hides the letter case, so the usual ones are tried. */
export function spellingsOf(value: string): string[] {
  if (!value.includes('@')) return [value];
  const lower = comparable(value);
  const capitals = [/^./g, /^.|(?<=\.).(?=.*@)/g, /^.|(?<=\.).(?=.*@)|(?<=@)./g].map((firsts) =>
    lower.replace(firsts, (letter) => letter.toUpperCase())
  );
  return [...new Set([value, lower, lower.toUpperCase(), ...capitals])];
}

/** The subjects' values, in the clear and as the hashes that any of these secrets makes of them. */
export class Values {
  readonly clear: ReadonlySet<string>;
  /** One of several fields may be shared with others, as a tenant's id is. */
  readonly #distinctive: readonly string[];
  readonly #given: readonly string[];
  readonly #secrets: readonly string[];
  #hashes: Map<string, string> | undefined;

  constructor(subjects: readonly Subject[], secrets: readonly string[]) {
    this.#given = [...new Set(subjects.flatMap((each) => Object.values(each).flat()))];
    this.#secrets = secrets;
    this.clear = new Set(this.#given.map(comparable));
    const alone = subjects.map(Object.values).filter((fields) => fields.length === 1);
    this.#distinctive = alone.flat(2).map(comparable).filter(isDistinctive);
  }

  /** The comparable value that this text is, or is the hash of. */
  find(text: string): string | undefined {
    const value = comparable(text);
    if (this.clear.has(value)) return value;
    if (!HASH.test(text)) return undefined;
    this.#hashes ??= this.#hashAll();
    return this.#hashes.get(text.slice(0, HASH_DIGITS));
  }

  hashesOf(text: string): string[] {
    return this.#secrets.map((secret) => hashWith(secret, text));
  }

  #hashAll(): Map<string, string> {
    const hashes = new Map<string, string>();
    for (const value of this.#given) {
      for (const hash of spellingsOf(value).flatMap((spelling) => this.hashesOf(spelling))) {
        hashes.set(hash.slice(0, HASH_DIGITS), comparable(value));
      }
    }
    return hashes;
  }

  /** Whether one of them stands in these bytes, other than inside a longer word or number. */
  mayBeIn(bytes: Uint8Array): boolean {
    return this.#search(bytes, [...this.clear], WORD);
  }

  /** Whether a distinctive one does, and not as a part of another address or id. */
  areIn(bytes: Uint8Array): boolean {
    return this.#search(bytes, this.#distinctive, TOKEN);
  }

  #search(bytes: Uint8Array, values: readonly string[], edges: Edges): boolean {
    const raw = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    // Without its zeros, UTF-16 reads as Latin-1 does.
    const narrow = raw.toString('latin1').replaceAll('\0', '');
    const texts = /^\p{ASCII}*$/u.test(narrow) ? [narrow] : [narrow, raw.toString()];
    return texts.some((text) => {
      const plain = unescaped(text);
      const hashed = (plain.match(/\b[\da-f]{64}\b/g) ?? []).flatMap(
        (hash) => this.find(hash) ?? []
      );
      if (hashed.some((value) => values.includes(value))) return true;
      const lower = plain.toLowerCase();
      return values.some((value) => standsIn(value.includes('@') ? lower : plain, value, edges));
    });
  }
}

/** What makes a value part of something longer, in the two characters on each side of it. */
interface Edges {
  readonly before: RegExp;
  readonly after: RegExp;
}

const WORD: Edges = { before: /[a-z\d]$/i, after: /^[a-z\d]/i };
const TOKEN: Edges = { before: /[\w\P{ASCII}][.+'@-]?$/u, after: /^[.+@-]?[\w\P{ASCII}]/u };

function standsIn(text: string, value: string, { before, after }: Edges): boolean {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    const end = at + value.length;
    const isPart =
      before.test(text.slice(Math.max(at - 2, 0), at)) || after.test(text.slice(end, end + 2));
    if (!isPart) return true;
  }
  return false;
}
