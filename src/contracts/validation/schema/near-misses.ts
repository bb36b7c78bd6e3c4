import leven from 'leven';
import { formats } from '../runtime/formats.ts';
import { KEYWORD_NAMES } from './drafts.ts';

/** Finds the name that an unknown one was most likely meant to be. */
class Vocabulary {
  readonly #known: ReadonlySet<string>;
  readonly #spellings: ReadonlyMap<string, string>;

  constructor(
    names: readonly string[],
    /** Names that are far from the right one, but common. */
    private readonly synonyms: ReadonlyMap<string, string>,
    /** Names that are close to a known one, and mean something of their own. */
    private readonly foreign: RegExp
  ) {
    this.#known = new Set(names);
    this.#spellings = new Map(names.map((name) => [bare(name), name]));
  }

  meantBy(written: string): string | undefined {
    if (this.#known.has(written) || this.foreign.test(written)) return undefined;
    const text = bare(written);
    const same = this.#spellings.get(text) ?? this.synonyms.get(text);
    if (same) return same;
    for (const edits of [1, 2, 3]) {
      for (const [spelling, name] of this.#spellings) {
        if (isWithin(text, spelling, Math.min(edits, allowedEdits(spelling)))) return name;
      }
    }
    return undefined;
  }
}

const bare = (name: string): string => name.toLowerCase().replace(/[-_\s]|[:=]$/g, '');

/** One edit turns a short name into many honest words, as `not` into `note`. */
const allowedEdits = ({ length }: string): number =>
  [4, 7, 15].filter((least) => length >= least).length;

function isWithin(text: string, name: string, edits: number): boolean {
  if (Math.abs(text.length - name.length) > edits) return false;
  // A tool's own variant of a keyword, such as `tsAdditionalProperties`.
  if (text.length > name.length + 1 && text.endsWith(name)) return text === `is${name}`;
  return leven(text, name) <= edits || swapsTwoLetters(text, name);
}

function swapsTwoLetters(text: string, name: string): boolean {
  const at = [...name].findIndex((letter, index) => letter !== text[index]);
  return text === name.slice(0, at) + name.charAt(at + 1) + name.charAt(at) + name.slice(at + 2);
}

const synonyms = (byName: Record<string, string>): Map<string, string> =>
  new Map(
    Object.entries(byName).flatMap(([name, others]) =>
      others.split(' ').map((other) => [other, name] as const)
    )
  );

/** Those that decide a verdict. A misspelt `description` or `title` changes none. */
export const keywordNames = new Vocabulary(
  [...KEYWORD_NAMES, '$ref', '$schema', '$dynamicRef', '$recursiveRef', 'nullable'].filter(
    (name) => name !== '$defs' && name !== 'definitions'
  ),
  synonyms({
    minimum: 'min minvalue',
    maximum: 'max maxvalue',
    exclusiveMinimum: 'exclusivemin minexclusive',
    exclusiveMaximum: 'exclusivemax maxexclusive',
    minLength: 'minlen',
    maxLength: 'maxlen',
    pattern: 'regex regexp',
    properties: 'property props',
    additionalProperties: 'additionalprops additionalproperty',
    required: 'mandatory requiredproperties requiredfields',
    multipleOf: 'divisibleby',
  }),
  /^(?:[xX]-|[@_])|^(?:\$defs|href|container|cost|fillable|callable)$/
);

export const formatNames = new Vocabulary(
  [...formats.keys(), ...[8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`])],
  synonyms({ email: 'emailaddress', ipv4: 'ip4', ipv6: 'ip6' }),
  /^(?:[xX]-|(?:uuid-?v?[1-8]|[cg]uid|ulid|mime|bytes|sint(?:32|64)|u?int(?:24|40|48|56|96|128|160|256)?)$)/
);
