import { LakegateError } from '../../base/errors/error.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import type { Source } from './source.ts';
import { spellLiteral } from './spelling.ts';

export const CORE_TAG = 'tag:yaml.org,2002:';

const NULL = /^(?:~|null|Null|NULL|)$/;
const BOOLEAN = /^(?:true|True|TRUE|false|False|FALSE)$/;
const INTEGER = /^(?:[-+]?\d+|0o[0-7]+|0x[\da-fA-F]+)$/;
const DECIMAL = /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?([eE][-+]?\d+)?$/;
const LEADING_ZERO = /^[-+]?0\d+$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const CANONICAL_NUMBER = /^(?:0|-?[1-9]\d{0,20}(?:\.\d*[1-9])?)$/;
const MAY_BE_LITERAL = /^(?:[-+.\d~]|(?:null|true|false)$|$)/i;
/** Converting more digits than these to decimal is slow. */
const MAX_RADIX_DIGITS = 1024;

const FITS_TAG = new Map<string, (text: string) => boolean>([
  [`${CORE_TAG}null`, (text) => NULL.test(text)],
  [`${CORE_TAG}bool`, (text) => BOOLEAN.test(text)],
  [`${CORE_TAG}int`, (text) => INTEGER.test(text)],
  [`${CORE_TAG}float`, (text) => DECIMAL.test(text) || NOT_FINITE.test(text)],
]);

/** Booleans, octals, binaries, sexagesimals and grouped digits that only YAML 1.1 knows. Not `8080:80`. */
const READ_OTHERWISE_BY_1_1 =
  /^(?:yes|no|on|off|[-+]?(?:0\d+|0b[01_]+|0o[0-7]+|(?:\d+_[\d_]*|\d[\d_]*(?::[0-5]?\d)+)(?:\.[\d_]*)?|\d*\.\d+_[\d_]*))$/i;

/** The canonical JSON of a plain scalar under the core schema; undefined for a string. */
export function literalOf(text: string, source: Source, offset: number): string | undefined {
  if (!MAY_BE_LITERAL.test(text)) return undefined;
  if (CANONICAL_NUMBER.test(text)) return text;
  if (NULL.test(text)) return 'null';
  if (BOOLEAN.test(text)) return text.toLowerCase();
  if (LEADING_ZERO.test(text) && !source.allowsLeadingZeros) {
    const message =
      'A leading zero is ambiguous: YAML 1.1 reads octal, and YAML 1.2 drops the zero. ' +
      'Quote text such as a postcode, write octal as 0o644, or remove the zero';
    throw source.error('yaml_ambiguous_scalar', message, offset);
  }
  const number = numberOf(text, source, offset);
  // A version such as 3.10 or a hash such as 47e8123 is more than its value.
  if (number !== undefined && spellLiteral(number) !== text) source.noteRespelled(offset);
  return number;
}

function numberOf(text: string, source: Source, offset: number): string | undefined {
  const decimal = DECIMAL.exec(text);
  if (decimal) {
    const [, sign, whole = '', fraction, exponent = ''] = decimal;
    const digits = `${whole.replace(/^0+/, '') || '0'}.${fraction || '0'}`;
    return canonicalNumber(`${sign === '-' ? '-' : ''}${digits}${exponent}`, source, offset);
  }
  if (INTEGER.test(text)) {
    if (text.length > MAX_RADIX_DIGITS + 2) throw outOfRange(source, offset);
    return canonicalNumber(BigInt(text).toString(), source, offset);
  }
  if (NOT_FINITE.test(text)) {
    const message = 'JSON cannot hold .inf or .nan. Quote it to keep it as text, or write null';
    throw source.error('yaml_unsupported_number', message, offset);
  }
  return undefined;
}

/** The same for a scalar with a tag. Only the core schema's tags make it other than a string. */
export function taggedLiteralOf(
  tag: string,
  text: string,
  source: Source,
  offset: number
): string | undefined {
  const fits = FITS_TAG.get(tag);
  if (!fits) return undefined;
  if (fits(text)) return literalOf(text, source, offset);
  const message = `The value does not fit its tag !!${tag.slice(CORE_TAG.length)}`;
  throw source.error('invalid_yaml', message, offset);
}

/** A document that declares `%YAML 1.1` means `no` as false, so it must not land as "no". */
export function refuseAmbiguous(text: string, source: Source, offset: number): void {
  if (!READ_OTHERWISE_BY_1_1.test(text)) return;
  const message =
    'The document declares %YAML 1.1, and YAML 1.2 reads this value differently. ' +
    'Quote it, or write it as true, false or a decimal number';
  throw source.error('yaml_ambiguous_scalar', message, offset);
}

/** The stored form quotes `yes`, which a reader of YAML 1.1 would no longer take for true. */
export function noteIfAmbiguous(text: string, source: Source, offset: number): void {
  if (READ_OTHERWISE_BY_1_1.test(text)) source.noteRespelled(offset);
}

const decoder = new TextDecoder();

function canonicalNumber(json: string, source: Source, offset: number): string {
  try {
    return decoder.decode(canonicalizeRecord(json));
  } catch (error) {
    throw error instanceof LakegateError ? outOfRange(source, offset) : error;
  }
}

function outOfRange(source: Source, offset: number): LakegateError {
  const message = 'The number is out of range. Quote it if it is text, such as a commit hash';
  return source.error('yaml_unsupported_number', message, offset);
}
