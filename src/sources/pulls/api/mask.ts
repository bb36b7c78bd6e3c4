import { LakegateError } from '../../../base/errors/error.ts';
import { bufferOf } from '../../../canonical/bytes.ts';
import type { Auth } from '../../../operations/config/settings/pull-api.ts';
import { SPELLINGS } from './spellings.ts';

const MARK = /~~secret-(\w+)-(\d+)~~/g;

/** How much of what comes before a match can tell that it is a credential. */
export const CONTEXT_BYTES = 64;
const CREDENTIAL = 'api[-_]?key|token|secret|password|passwd|pwd|auth|authorization|credentials?';

/** An ordinary value could equal it. */
const isWordLike = (spelled: string): boolean =>
  spelled.length < 6 || (spelled.length < 12 && /^([A-Z]?[a-z]+|[A-Z]+|[\d.-]+)$/.test(spelled));

/** Unlike a long secret, a short one inside a longer word or number is there by chance. */
function patternOf(spelled: string): string {
  const literal = spelled.replace(/\W/g, '\\$&');
  if (spelled.length >= 8 && !isWordLike(spelled)) return literal;
  return `(?<=^|[^A-Za-z0-9]|\\\\[nrt]|%[0-9A-Fa-f]{2}|\\\\u[0-9A-Fa-f]{4})${literal}(?![A-Za-z0-9])`;
}

export interface Echo {
  readonly start: number;
  readonly end: number;
  readonly mark: string;
  /** False where it may as well be data that happens to equal the secret. */
  readonly isCertain: boolean;
}

/** Takes a pull's secrets out of what its source echoes, and puts them back into a next request. */
export class Mask {
  readonly #secrets = new Map<string, string>();
  /** By spelling, with a character for each byte: a flawed record's bad bytes must stay bad. */
  readonly #marks = new Map<string, string>();
  readonly #introduction: RegExp;
  #pattern = /$^/g;

  constructor(private readonly auth?: Auth) {
    const names = auth && 'name' in auth ? `${CREDENTIAL}|${patternOf(auth.name)}` : CREDENTIAL;
    const introductions = ['(bearer|basic|token) ', `(key|${names})(=|%3D)`, `(${names})": ?"`];
    this.#introduction = new RegExp(`(${introductions.join('|')})$`, 'i');
  }

  /** The most bytes that one echo can take. Zero when there is nothing to look for. */
  get longest(): number {
    return Math.max(0, ...[...this.#marks.keys()].map(({ length }) => length));
  }

  add(label: string, secret: string): void {
    if (this.auth?.public || secret === '' || this.#secrets.get(label) === secret) return;
    this.#secrets.set(label, secret);
    SPELLINGS.forEach((spell, index) => {
      // As UTF-8 and, for a download in a Western character set, as it is.
      for (const spelled of [Buffer.from(spell(secret)).toString('latin1'), spell(secret)]) {
        if (!this.#marks.has(spelled)) this.#marks.set(spelled, `~~secret-${label}-${index}~~`);
      }
    });
    const longestFirst = [...this.#marks.keys()].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(longestFirst.map(patternOf).join('|'), 'g');
  }

  /** The bytes before `from` only tell the context. */
  echoesIn(bytes: Uint8Array, from = 0): Echo[] {
    const buffer = bufferOf(bytes);
    if (![...this.#marks.keys()].some((each) => buffer.includes(each, from, 'latin1'))) return [];
    const text = buffer.toString('latin1');
    this.#pattern.lastIndex = from;
    return Array.from(text.matchAll(this.#pattern), ({ 0: spelled, index: start }) => {
      const before = text.slice(Math.max(0, start - CONTEXT_BYTES), start);
      const isCertain = !isWordLike(spelled) || this.#introduction.test(before);
      const mark = this.#marks.get(spelled) as string;
      return { start, end: start + spelled.length, mark, isCertain };
    });
  }

  /** For a link or a cursor, in which `restore` undoes even a wrong guess. */
  hide(text: string): string {
    const bytes = Buffer.from(text);
    const hidden = this.hideIn(bytes);
    return hidden === bytes ? text : bufferOf(hidden).toString();
  }

  /** The very same bytes, unless they hold a secret. */
  hideIn(bytes: Uint8Array): Uint8Array {
    return marked(bytes, this.echoesIn(bytes));
  }

  /** For what is published, and so must not be changed on a guess. */
  hideInData(bytes: Uint8Array): Uint8Array {
    return marked(bytes, certain(this.echoesIn(bytes)));
  }

  restore(text: string): string {
    return text.replace(MARK, (mark, label, index) => {
      const secret = this.#secrets.get(label);
      return secret === undefined ? mark : (SPELLINGS[index]?.(secret) ?? mark);
    });
  }
}

export function marked(bytes: Uint8Array, echoes: readonly Echo[], from = 0): Uint8Array {
  if (echoes.length === 0) return from === 0 ? bytes : bytes.subarray(from);
  const parts = echoes.flatMap(({ start, mark }, index) => [
    bytes.subarray(echoes[index - 1]?.end ?? from, start),
    Buffer.from(mark),
  ]);
  return Buffer.concat([...parts, bytes.subarray(echoes.at(-1)?.end)]);
}

export function certain(echoes: readonly Echo[]): readonly Echo[] {
  if (echoes.every(({ isCertain }) => isCertain)) return echoes;
  throw secretEchoed(
    "The data holds a value that equals the pull's secret, which is too short to tell an echo from chance. Use a longer secret"
  );
}

export const secretEchoed = (problem: string): LakegateError =>
  new LakegateError(
    'pull_secret_echoed',
    `${problem}. If it is no secret, set public: true under auth.`
  );

export const MASKED_NOTE = "The source echoed the pull's secret. ~~secret-…~~ stands in its place.";
