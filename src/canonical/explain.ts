// Turns the kernel's problems into words. Messages reach logs, so none quotes the payload.

import type { jsonCodes } from '../base/errors/codes.ts';
import { MAX_DEPTH, MAX_EXPONENT, Problem } from './kernel/protocol.ts';

export interface Explanation {
  readonly code: keyof typeof jsonCodes;
  /** A phrase that a position can follow. */
  readonly what: string;
  readonly advice: string;
}

const JSON5 = 'To have it accepted, send it as application/json5.';
const CUT = 'It may have been cut short, or a quote or bracket is not closed.';
const ONE_LINE = 'In NDJSON each record is one whole value on a line of its own.';

export const LONE_SURROGATE: Explanation = {
  code: 'lone_surrogate',
  what: 'A string holds half of a surrogate pair',
  advice: 'This often means that the text was cut in the middle of an emoji.',
};

const FIXED: Partial<Record<Problem, Explanation>> = {
  [Problem.LoneSurrogate]: LONE_SURROGATE,
  [Problem.BadUtf8]: {
    code: 'invalid_utf8',
    what: 'The text is not valid UTF-8',
    advice: 'Save it as UTF-8, or name its encoding in the charset of Content-Type.',
  },
  [Problem.DuplicateKey]: {
    code: 'duplicate_key',
    what: 'An object repeats a key',
    advice: 'Readers disagree on which value wins, so keep only one.',
  },
  [Problem.TooDeep]: {
    code: 'too_deep',
    what: `Arrays and objects nest more than ${MAX_DEPTH} deep`,
    advice: 'Flatten the data.',
  },
  [Problem.NumberOutOfRange]: {
    code: 'number_out_of_range',
    what: `A number's exponent is past ±${MAX_EXPONENT}`,
    advice: 'If it is an identifier, put it in quotes.',
  },
};

const EXPECTED: Partial<Record<Problem, string>> = {
  [Problem.ExpectedValue]: 'a value',
  [Problem.ExpectedKey]: 'a key in double quotes',
  [Problem.ExpectedColon]: 'a colon after the key',
  [Problem.ExpectedCommaOrBrace]: 'a comma or }',
  [Problem.ExpectedCommaOrBracket]: 'a comma or ]',
  [Problem.ExpectedEnd]: 'nothing more after the value',
};

const decoder = new TextDecoder();

/** Explains a problem at `offset` of `text`, which is a whole input or one line of NDJSON. */
export function explain(
  problem: Problem,
  text: Uint8Array,
  offset: number,
  isLine: boolean
): Explanation {
  const fixed = FIXED[problem];
  if (fixed !== undefined) return fixed;
  if (offset < 2 && isUtf16(text)) return FIXED[Problem.BadUtf8] as Explanation;
  const [what, advice] = explainSyntax(problem, text, offset, isLine);
  return { code: 'invalid_json', what, advice };
}

export function messageOf({ what, advice }: Explanation, line: number, column: number): string {
  return `${what} at line ${line}, column ${column}. ${advice}`.trimEnd();
}

function explainSyntax(
  problem: Problem,
  text: Uint8Array,
  offset: number,
  isLine: boolean
): [what: string, advice: string] {
  const previous = characterBefore(text, offset);
  if (offset >= text.length) {
    if (previous === undefined) return ['Expected a value', 'The input is empty.'];
    return isLine ? ['The line ends too early', ONE_LINE] : ['The JSON ends too early', CUT];
  }
  if (problem === Problem.ControlInString) {
    const advice = 'Escape it, as \\n, \\t or \\u0000, or close the string before it.';
    return ['A string holds a raw line break or control character', advice];
  }
  if (problem === Problem.BadEscape) {
    const advice = 'Write a backslash as \\\\, and give \\u four hexadecimal digits.';
    return ['A string holds an escape that JSON does not have', advice];
  }

  const ahead = textAhead(text, offset);
  if (/^[+-]?(NaN|Infinity)/.test(ahead)) {
    const advice = 'Write null or a string: not even application/json5 can store them.';
    return ['JSON has no NaN or Infinity', advice];
  }
  const extension = json5Feature(problem, ahead, previous);
  if (extension !== undefined) return [`JSON does not allow ${extension}`, isLine ? '' : JSON5];
  if (problem === Problem.BadNumber) {
    const advice = 'It needs digits around a point and after e. Quote one with leading zeros.';
    return ['A number is malformed', advice];
  }
  if (problem === Problem.ExpectedEnd && /^[[{"\d-]|^(true|false|null)/.test(ahead)) {
    const advice = 'To send several records, put one on each line and use application/x-ndjson.';
    return ['A second value follows the first', isLine ? ONE_LINE : advice];
  }
  return [`Expected ${EXPECTED[problem]}`, lookalikeAdvice(ahead)];
}

function json5Feature(problem: Problem, ahead: string, previous?: string): string | undefined {
  if (/^\/[/*]/.test(ahead)) return 'comments';
  const wantsKey = problem === Problem.ExpectedKey;
  if (!wantsKey && problem !== Problem.ExpectedValue && problem !== Problem.BadNumber) {
    return previous === '0' && /^x[\da-f]/i.test(ahead) ? 'hexadecimal numbers' : undefined;
  }
  if (ahead.startsWith("'")) return 'single quotes';
  if (previous === ',' && /^[\]}]/.test(ahead)) return 'a trailing comma';
  if (wantsKey) return /^[\w$]/.test(ahead) ? 'keys without quotes' : undefined;
  return /^(\+\.?|-?\.)\d/.test(ahead) ? 'a number that starts with + or a point' : undefined;
}

/** Enough of what stands where the reading stopped to choose advice by. */
export function textAhead(text: Uint8Array, offset: number): string {
  return decoder.decode(text.subarray(offset, offset + 16));
}

/** For text that only looks like JSON. */
export function lookalikeAdvice(ahead: string): string {
  if (/^[“”„‘’]/.test(ahead)) return 'Replace typographic quotes with straight double quotes.';
  if (/^[^\S\t\n\r ]/.test(ahead)) return 'Replace the unusual space there with a plain one.';
  const isMisspelt = /^(true|false|null|none)\b/i.test(ahead) && !/^(true|false|null)/.test(ahead);
  if (isMisspelt) return 'JSON spells these true, false and null.';
  if (ahead.startsWith('```')) return 'Remove the Markdown code fence.';
  return ahead.startsWith('<') ? 'This looks like HTML or XML.' : '';
}

function characterBefore(text: Uint8Array, offset: number): string | undefined {
  const byte = text.subarray(0, offset).findLast((each) => each > 0x20);
  return byte === undefined ? undefined : String.fromCharCode(byte);
}

function isUtf16([first = 0, second, third, fourth]: Uint8Array): boolean {
  return first >= 0xfe || (first === 0 && third === 0) || (second === 0 && fourth === 0);
}
