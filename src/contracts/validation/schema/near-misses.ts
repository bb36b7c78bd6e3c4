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
    let nearest: string | undefined;
    let least = Infinity;
    for (const [spelling, name] of this.#spellings) {
      const slips = slipsBetween(text, spelling);
      if (slips < least) [nearest, least] = [name, slips];
    }
    return nearest;
  }
}

const bare = (name: string): string => name.toLowerCase().replace(/[-_\s]|[:=]$/g, '');

/** One edit turns a short name into many honest words, as `not` into `note`. */
const allowedEdits = ({ length }: string): number =>
  length >= 15 ? 3 : length >= 7 ? 2 : length >= 4 ? 1 : 0;

/** Infinite when there are too many for the text to be a misspelling of the name. */
function slipsBetween(text: string, name: string): number {
  const allowed = allowedEdits(name);
  if (Math.abs(text.length - name.length) > allowed) return Infinity;
  // A tool's own variant of a keyword, such as `tsAdditionalProperties`.
  const isPrefixed = text.length > name.length + 1 && text.endsWith(name);
  if (isPrefixed && text !== `is${name}`) return Infinity;
  const edits = leven(text, name, { maxDistance: 4 });
  if (edits === 2 && swapsTwoLetters(text, name)) return 1;
  return edits <= allowed ? edits : Infinity;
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
  /^(?:[xX]-|[@_])|^(?:\$defs|href|container|cost|fillable|callable|multiple|retired|acquired)$/
);

export const formatNames = new Vocabulary(
  [...formats.keys(), ...[8, 16, 32, 64].flatMap((bits) => [`int${bits}`, `uint${bits}`])],
  synonyms({ email: 'emailaddress', ipv4: 'ip4', ipv6: 'ip6' }),
  /^(?:[xX]-|(?:uuid-?v?[1-8]|[cg]uid|ulid|mime|rate|duration-m?s|bytes|sint(?:32|64)|u?int(?:24|40|48|56|96|128|160|256)?)$)/
);
