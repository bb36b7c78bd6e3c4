import fc from 'fast-check';
import { applyPatch } from 'fast-json-patch';
import { canonicalize } from '../../src/canonical/index.ts';
import { compare } from '../../src/consumers/diff/document/compare.ts';
import { WORKER_DIFF_LIMITS } from '../../src/consumers/diff/document/limits.ts';

export function jsonSide(text: string, name = 'a.json') {
  const value = canonicalize(text);
  return { name, extension: 'json', stored: value, value };
}

export function diffOf(from: string, to: string, style = 'patch', limits = {}) {
  const result = compare(jsonSide(from), jsonSide(to), style, { ...WORKER_DIFF_LIMITS, ...limits });
  return { ...result, text: Buffer.from(result.bytes).toString() };
}

export const changesOf = (from: unknown, to: unknown) =>
  JSON.parse(diffOf(JSON.stringify(from), JSON.stringify(to)).text).changes;

/** Each number becomes a string of its digits, so that no library can round it. */
export const parseExactly = (json: string) =>
  JSON.parse(
    json.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.e-]*/g, (token) =>
      token.startsWith('"') ? token : `"#${token}"`
    )
  );

const spell = (value: unknown) => JSON.stringify(value).replace(/"#([\d.e-]+)"/g, '$1');

export const patched = (json: string, changes) =>
  applyPatch(parseExactly(json), changes, true).newDocument;

const NUMBERS = ['0', '1', '12', '1.5', '9007199254740992', '9007199254740993', '1e400', '-1e-400'];
const key = fc.constantFrom('a', 'ab', 'b', '', '~0', 'a/b', '"', '\n', '10', '9', '🚀', 'ｱ', '\\');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4, depthSize: 'large' },
    fc.constantFrom(
      null,
      true,
      false,
      '',
      'x',
      '] }, "',
      'w'.repeat(45),
      ...NUMBERS.map((n) => `#${n}`)
    ),
    fc.array(tie('value'), { maxLength: 7 }),
    fc.dictionary(key, tie('value'), { maxKeys: 5, noNullPrototype: true })
  ),
}));

/** Keeps most of a value, as a new version of a document does. */
function edited(old, draw) {
  const roll = draw(fc.nat, 19);
  if (roll === 7) return draw(() => value);
  if (typeof old !== 'object' || old === null) return old;
  const entries = Object.entries(old)
    .filter(() => draw(fc.nat, 9) !== 5)
    .map(([name, child]) => [name, edited(child, draw)]);
  if (roll > 12) entries.splice(roll % 5, 0, [draw(() => key), draw(() => value)]);
  return Array.isArray(old) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

/** Two JSON texts, the second an edit of the first. */
export const versions = fc
  .tuple(value, fc.gen())
  .map(([first, draw]) => [spell(first), spell(edited(first, draw))]);
