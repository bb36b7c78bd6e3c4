// A rank is one or more decimal numbers with spaces between them, the most significant first.

import Big from 'big.js';
import { textOf } from '../../canonical/walk.ts';
import { momentOf } from './moments.ts';

const MAX_VALUE_BYTES = 100;
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d{1,9})?$/i;
/** Makes every exponent that `NUMBER` allows positive, and ten digits long. */
const EXPONENT_BIAS = 5e9;

/** Of a JSON value. A time becomes seconds since 1970, with every digit of its fraction. */
export function rankOf(value: Uint8Array | undefined): string | undefined {
  if (value === undefined || value.length > MAX_VALUE_BYTES) return undefined;
  const text = textOf(value).trim();
  if (NUMBER.test(text)) return text;
  const moment = momentOf(text);
  if (moment === undefined) return undefined;
  const seconds = moment.time / 1000;
  return moment.fraction ? Big(`0.${moment.fraction}`).plus(seconds).toFixed() : String(seconds);
}

/** ASCII that sorts as the ranks do, and is the same for equal ones. No engine's numbers hold them all. */
export const sortable = (rank: string): string => rank.split(' ').map(sortableNumber).join('');

/** The sign, the exponent, the digits, and an end that sorts a prefix rightly. */
function sortableNumber(number: string): string {
  const { s: sign, e: exponent, c: digits } = Big(number);
  if (digits[0] === 0) return '1';
  if (sign > 0) return `2${EXPONENT_BIAS + exponent}${digits.join('')}.`;
  return `0${EXPONENT_BIAS - exponent}${digits.map((digit) => 9 - digit).join('')}~`;
}
