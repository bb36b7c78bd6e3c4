// saxes hands a DOCTYPE over as text and fetches nothing. Only entities of plain text are taken from it.

export type Fail = (what: string) => never;

/** Of a DOCTYPE, and of any one entity once it is expanded. */
export const MAX_DOCTYPE_LENGTH = 64 * 1024;
const MAX_NESTING = 8;

const DECLARATIONS = /<!--.*?(?:-->|$)|<\?.*?(?:\?>|$)|<!(\w+)((?:[^"'>]|"[^"]*"|'[^']*')*)>?|%/gs;
const INTERNAL = /^\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')\s*$/;
const PREDEFINED = new Map(Object.entries({ lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" }));

/** The name and the text of each internal entity. An external one stays unknown. */
export function entitiesIn(doctype: string, fail: Fail): [name: string, text: string][] {
  if (doctype.length > MAX_DOCTYPE_LENGTH) {
    fail(`The DOCTYPE has more than ${MAX_DOCTYPE_LENGTH} characters`);
  }
  const subset = doctype.replace(/^(?:[^"'[]|"[^"]*"|'[^']*')*/, '');
  const entities = new Map<string, string>();
  for (const [whole, keyword, rest = ''] of subset.matchAll(DECLARATIONS)) {
    // Either would change the records, so to pass over it would alter them.
    if (whole === '%') fail('Parameter entities are not read. Remove them from the DOCTYPE');
    if (keyword === 'ATTLIST' && /["']/.test(rest)) {
      fail("A DOCTYPE's default attributes are not read. Write them in the elements");
    }
    const [, name, double, single] = (keyword === 'ENTITY' && INTERNAL.exec(rest)) || [];
    if (name && !entities.has(name) && !PREDEFINED.has(name)) {
      entities.set(name, double ?? single ?? '');
    }
  }
  return [...entities];
}

/** Gives an entity's text, with the entities in it expanded. */
export function expander(
  entities: readonly (readonly [string, string])[],
  fail: Fail
): (name: string) => string {
  const declared = new Map(entities);
  const expanded = new Map(PREDEFINED);
  const character = (reference: string): string => {
    const code = Number(reference.replace('#', '0'));
    const isAllowed = code >= 0x20 ? code < 0xd800 || code > 0xdfff : [9, 10, 13].includes(code);
    return isAllowed && code <= 0x10ffff
      ? String.fromCodePoint(code)
      : fail('An entity refers to a character that XML does not have');
  };
  const expand = (name: string, depth = 0): string => {
    const known = expanded.get(name);
    if (known !== undefined) return known;
    // A declaration's character references are replaced at once, and what they give is read again.
    const text = declared.get(name)?.replace(/&(#\w+);/g, (_, code) => character(code));
    if (text === undefined) fail(`The entity &${name}; is external or not declared`);
    if (text.includes('<')) fail(`The entity &${name}; holds markup. Write it out`);
    if (depth === MAX_NESTING) fail(`Entities nest more than ${MAX_NESTING} deep`);
    let { length } = text;
    const result = text.replace(/&([^&;]*);/g, (_, inner: string) => {
      const part = inner.startsWith('#') ? character(inner) : expand(inner, depth + 1);
      length += part.length;
      return length > MAX_DOCTYPE_LENGTH
        ? fail(`An entity expands to more than ${MAX_DOCTYPE_LENGTH} characters`)
        : part;
    });
    expanded.set(name, result);
    return result;
  };
  return expand;
}
