import { SPACE } from '../../canonical/ascii.ts';

const FIELD = 'payload=';
const AMPERSAND = 0x26;
const PERCENT = 0x25;
const PLUS = 0x2b;

const DIGITS = Int8Array.from({ length: 256 }, (_, byte) => {
  const digit = Number.parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(digit) ? -1 : digit;
});

/**
 * The JSON in a form whose only field is `payload`, which GitHub sends by default. It overwrites
 * the body. `URLSearchParams` would hold it three times, and replace bytes that are not UTF-8.
 */
export function payloadOfForm(body: Uint8Array, contentType = ''): Uint8Array | undefined {
  const isForm =
    /^application\/x-www-form-urlencoded\b/i.test(contentType) &&
    String.fromCharCode(...body.subarray(0, FIELD.length)) === FIELD;
  if (!isForm || body.includes(AMPERSAND)) return undefined;
  let length = 0;
  for (let at = FIELD.length; at < body.length; at++) {
    const byte = body[at] as number;
    const escaped = byte === PERCENT ? (digitAt(body, at + 1) << 4) | digitAt(body, at + 2) : -1;
    if (escaped >= 0) at += 2;
    body[length++] = escaped >= 0 ? escaped : byte === PLUS ? SPACE : byte;
  }
  return body.subarray(0, length);
}

function digitAt(body: Uint8Array, at: number): number {
  return DIGITS[body[at] ?? 0] as number;
}
