// The people that an erasure is about, and how their values are told from others'.

import { hashWith } from '../../../pipeline/redaction/rewrite.ts';
import { comparable, type Subject, unescaped } from '../../../pipeline/subjects/values.ts';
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
  readonly #given: readonly string[];
  readonly #secrets: readonly string[];
  #hashes: Map<string, string> | undefined;

  constructor(subjects: readonly Subject[], secrets: readonly string[]) {
    this.#given = [...new Set(subjects.flatMap((each) => Object.values(each).flat()))];
    this.#secrets = secrets;
    this.clear = new Set(this.#given.map(comparable));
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
  areIn(bytes: Uint8Array): boolean {
    const raw = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    // Without its zeros, UTF-16 reads as Latin-1 does.
    const narrow = raw.toString('latin1').replaceAll('\0', '');
    const texts = /^\p{ASCII}*$/u.test(narrow) ? [narrow] : [narrow, raw.toString()];
    return texts.some((text) => {
      const plain = unescaped(text);
      if ((plain.match(/\b[\da-f]{64}\b/g) ?? []).some((hash) => this.find(hash))) return true;
      const lower = plain.toLowerCase();
      return [...this.clear].some((value) => standsIn(value.includes('@') ? lower : plain, value));
    });
  }
}

function standsIn(text: string, value: string): boolean {
  const isWord = (at: number): boolean => /[a-z\d]/i.test(text[at] ?? '');
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    if (!isWord(at - 1) && !isWord(at + value.length)) return true;
  }
  return false;
}
