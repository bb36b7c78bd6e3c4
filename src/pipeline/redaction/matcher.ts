import { BACKSLASH } from '../../canonical/ascii.ts';
import { textOf } from '../../canonical/walk.ts';

/** What becomes of a field. A function gives the hash of a value's text. */
export type Action = 'drop' | ((text: Uint8Array | string) => string);

/** What is left to match of one pointer. */
export interface Rule {
  readonly tokens: readonly string[];
  readonly action: Action;
  /** Tells the pointers apart. Of two that hash a field, the lower rank wins. */
  readonly rank: number;
}

export const identityOf = ({ rank, tokens }: Rule): string => JSON.stringify([rank, tokens]);

/** Producers spell names their own way, so `Card Number` and `cardNumber` are `card_number`. */
export const foldedName = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[\s\p{Cf}'"_-]/gu, '');

/** Outside tables, `_id` and `_source` are other members than `id` and `source`. */
const foldedMember = (name: string): string => (name[0] === '_' ? '_' : '') + foldedName(name);

/** XML's `@email` and `crm:email` are `email`. */
const localName = (name: string): string => name.replace(/^@?([^:]*:)?/, '');

const UNDERSCORE = 0x5f;
const LAST_ASCII = 0x7f;
/** The code of each ASCII character in a folded name, or 0 if it is left out. */
const FOLDED_ASCII = Uint8Array.from({ length: LAST_ASCII + 1 }, (_, code) =>
  foldedName(String.fromCharCode(code)).charCodeAt(0)
);

const hasName = (key: string, name: string): boolean =>
  (name[0] === '_' ? foldedMember(key) : foldedName(key)) === name;

/** `hasName` for the quoted key from `start` to `end`. An ASCII key makes no string. */
function foldsTo(json: Uint8Array, start: number, end: number, name: string): boolean {
  let length = name.charCodeAt(0) === UNDERSCORE ? 1 : 0;
  if (length > 0 && json[start + 1] !== UNDERSCORE) return false;
  for (let at = start + 1; at < end - 1; at++) {
    const byte = json[at] as number;
    const expected = name.charCodeAt(length);
    if (byte > LAST_ASCII || byte === BACKSLASH || expected > LAST_ASCII) {
      return hasName(textOf(json.subarray(start, end)), name);
    }
    if (FOLDED_ASCII[byte] === 0) continue;
    if (FOLDED_ASCII[byte] !== expected) return false;
    length++;
  }
  return length === name.length;
}

/** The rules that are still alive at one place in a value. Places below are built when first met. */
export class Matcher {
  /** Set when this place is a sensitive field. Dropping wins, and then the first rule. */
  readonly action: Action | undefined;
  readonly rules: readonly Rule[];
  /** Any element of XML may be a list, so a pointer that names it reaches each of its items. */
  readonly isXml: boolean;
  readonly #known: Map<string, Matcher>;
  readonly #names: readonly string[];
  readonly #below = new Map<string | undefined, Matcher | undefined>();
  readonly #items = new Map<Matcher | undefined, Matcher>();

  static of(rules: readonly Rule[], isTable: boolean, isXml = false): Matcher {
    const fold = isTable ? foldedName : foldedMember;
    const folded = rules.map((rule) => ({
      ...rule,
      tokens: rule.tokens.map((token) => fold(isXml ? localName(token) : token)),
    }));
    return new Matcher(folded.flatMap(withNoLevel), new Map(), isXml);
  }

  private constructor(rules: readonly Rule[], known: Map<string, Matcher>, isXml: boolean) {
    const actions = rules.filter(({ tokens }) => tokens.length === 0).map(({ action }) => action);
    const names = new Set(rules.flatMap(({ tokens }) => tokens.slice(0, 1)));
    this.action = actions.includes('drop') ? 'drop' : actions[0];
    this.rules = rules;
    this.isXml = isXml;
    this.#known = known;
    // Longest first, so that `_id` is met before `id`, whose rules it gets too.
    this.#names = [...names]
      .filter((name) => name !== '*' && name !== '**')
      .sort((a, b) => b.length - a.length);
  }

  /** The place under the key that runs, with its quotes, from `start` to `end`. */
  member(json: Uint8Array, start: number, end: number): Matcher | undefined {
    if (this.isXml) return this.#named(localName(textOf(json.subarray(start, end))));
    for (const name of this.#names) if (foldsTo(json, start, end, name)) return this.#step(name);
    return this.#step(undefined);
  }

  element(index: number): Matcher | undefined {
    const name = `${index}`;
    const below = this.#step(this.#names.includes(name) ? name : undefined);
    if (!this.isXml) return below;
    if (!this.#items.has(below)) {
      this.#items.set(below, this.#matcherOf([...this.rules, ...(below?.rules ?? [])]));
    }
    return this.#items.get(below);
  }

  /** What becomes of a plain value here. An XML element with no attributes is its own `#text`. */
  get textAction(): Action | undefined {
    const isNamed = this.isXml && this.#names.includes('#text');
    return this.action ?? (isNamed ? this.#step('#text')?.action : undefined);
  }

  child(token: string): Matcher | undefined {
    if (!this.isXml) return this.#named(token);
    return /^\d+$/.test(token) ? this.element(Number(token)) : this.#named(localName(token));
  }

  /** The place at these tokens, or the sensitive field that it lies in. */
  at(tokens: readonly string[]): Matcher | undefined {
    return tokens.reduce<Matcher | undefined>(
      (place, token) => (place?.action ? place : place?.child(token)),
      this
    );
  }

  /** Whether all that is sensitive in a value at the other place is so at this one too. */
  covers(other: Matcher): boolean {
    const own = new Set(this.rules.map(({ tokens }) => JSON.stringify(tokens)));
    return !!this.action || other.rules.every(({ tokens }) => own.has(JSON.stringify(tokens)));
  }

  #named(token: string): Matcher | undefined {
    return this.#step(this.#names.find((name) => hasName(token, name)));
  }

  /** `undefined` stands for every name that no rule spells out. */
  #step(name: string | undefined): Matcher | undefined {
    const built = this.#below.get(name);
    if (built || this.#below.has(name)) return built;
    const alive = this.rules.flatMap((rule) => {
      const [first, ...tokens] = rule.tokens;
      if (first === '**') return withNoLevel(rule);
      const isMet =
        first === '*' || (first !== undefined && (name === first || name === `_${first}`));
      return isMet ? withNoLevel({ ...rule, tokens }) : [];
    });
    const below = alive.length > 0 ? this.#matcherOf(alive) : undefined;
    this.#below.set(name, below);
    return below;
  }

  /** Places with the same rules share a matcher, so that payloads cannot make it grow. */
  #matcherOf(alive: readonly Rule[]): Matcher {
    const rules = new Map(alive.map((rule) => [identityOf(rule), rule]));
    const signature = [...rules.keys()].sort().join();
    const ranked = [...rules.values()].sort((a, b) => a.rank - b.rank);
    const matcher = this.#known.get(signature) ?? new Matcher(ranked, this.#known, this.isXml);
    this.#known.set(signature, matcher);
    return matcher;
  }
}

/** `**` also stands for no level at all, except at the end, where it means all that is inside. */
function withNoLevel(rule: Rule): Rule[] {
  const [first, ...tokens] = rule.tokens;
  if (first !== '**') return [rule];
  if (tokens.length === 0) return [{ ...rule, tokens: ['*'] }];
  return [rule, ...withNoLevel({ ...rule, tokens })];
}
