import { LakegateError } from '../../base/errors/error.ts';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { tokensOf } from '../../canonical/pointer.ts';
import { endOfString, textOf } from '../../canonical/walk.ts';

const NULL = Buffer.from('null');
const MAX_KEY_BYTES = 1024;

/**
 * JSON with null in place of the strings at or below these pointers, in which `*` stands for any item
 * of an array. It reads the bytes as they were sent, since quarantine keeps broken JSON too.
 */
export function withoutTokens(json: Uint8Array, pointers: readonly string[]): Uint8Array {
  if (!/^(\xef\xbb\xbf)?\s*[{[](?!\0)/.test(bufferOf(json).toString('latin1', 0, 1024))) {
    const message = 'This source takes only uncompressed JSON and forms, to find its tokens.';
    throw new LakegateError('unsupported_media_type', message);
  }
  const wanted = pointers.map(tokensOf).filter(({ length }) => length > 0);
  const deepest = Math.max(...wanted.map(({ length }) => length));
  /** Keys and indexes. Undefined where a key is to come. */
  const path: (string | number | undefined)[] = [];
  let depth = 0;
  const isWanted = (tokens: readonly string[]): boolean =>
    tokens.length <= depth && tokens.every((token, level) => isNamed(path[level], token));

  // In place. A string that is shorter than null is too short for a token.
  let [length, copied] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    const isShallow = depth > 0 && depth <= deepest;
    if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (depth < deepest) path[depth] = byte === OPEN_ARRAY ? 0 : undefined;
      depth++;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth = Math.max(0, depth - 1);
    else if (byte === COMMA && isShallow) {
      const step = path[depth - 1];
      path[depth - 1] = typeof step === 'number' ? step + 1 : undefined;
    } else if (byte === QUOTE) {
      const end = Math.min(endOfString(json, at), json.length);
      if (isShallow && path[depth - 1] === undefined) path[depth - 1] = keyOf(json, at, end);
      else if (
        end - at >= NULL.length &&
        wanted.some(isWanted) &&
        (isShallow || !isKey(json, end))
      ) {
        json.copyWithin(length, copied, at);
        length += at - copied;
        json.set(NULL, length);
        length += NULL.length;
        copied = end;
      }
      at = end - 1;
    }
  }
  json.copyWithin(length, copied);
  return json.subarray(0, length + json.length - copied);
}

const isNamed = (step: string | number | undefined, token: string): boolean =>
  typeof step === 'number' ? token === '*' || token === String(step) : token === step;

/** Whether the string that ends here is a member's name. */
function isKey(json: Uint8Array, end: number): boolean {
  let at = end;
  while (at < json.length && (json[at] as number) <= SPACE) at++;
  return json[at] === COLON;
}

function keyOf(json: Uint8Array, start: number, end: number): string {
  try {
    return end - start > MAX_KEY_BYTES ? '' : textOf(json.subarray(start, end));
  } catch {
    return '';
  }
}
