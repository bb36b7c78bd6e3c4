// Backslash escapes, as MySQL's and PostgreSQL's exports write them. Neither writes octal or hex.

import type { Line } from './lines.ts';

/** PostgreSQL may end its rows with this line. */
export const END_OF_DATA = '\\.';
/** Stands for a cell of `\N`. No text that was decoded from UTF-8 has a lone surrogate. */
export const NULL_CELL = '\udfff';
const PLACEHOLDER = '\udffe';
const PLACEHOLDERS = /\udffe/gu;

const LETTERS: Readonly<Record<string, string>> = {
  0: '\0',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  Z: '\x1a',
};

/** Hides each escape while `split` looks for quotes and delimiters, and then puts its meaning in. */
export function splitEscaped<Split extends { readonly cells: string[] }>(
  row: string,
  split: (row: string) => Split
): Split {
  if (!row.includes('\\')) return split(row);
  const escaped: string[] = [];
  const result = split(
    row.replace(/\\(\r\n|.)/gsu, (_, character: string) => {
      escaped.push(character);
      return PLACEHOLDER;
    })
  );
  let next = 0;
  const cells = result.cells.map((cell) => {
    const isNull = cell === PLACEHOLDER && escaped[next] === 'N';
    const text = cell.replace(PLACEHOLDERS, () => {
      const character = escaped[next++] as string;
      return LETTERS[character] ?? character;
    });
    return isNull ? NULL_CELL : text;
  });
  return { ...result, cells };
}

/** Whether a line's end is part of a cell. MySQL escapes a line feed there, and no carriage return. */
export function isInCell(text: string, start: number, { stop, next }: Line): boolean {
  if (next === stop) return false;
  if (text[next - 1] === '\r') return true;
  let at = stop;
  while (at > start && text[at - 1] === '\\') at--;
  return (stop - at) % 2 === 1;
}
