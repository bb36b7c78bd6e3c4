import { LakegateError } from '../../base/errors/error.ts';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { tokensOf } from '../../canonical/pointer.ts';
import { endOfString, textOf } from '../../canonical/walk.ts';

const NULL = Buffer.from('null');
const MAX_KEY_BYTES = 1024;

/**
 * JSON with null in place of the strings at these pointers, in which `*` stands for any item of an
 * array. It reads the bytes as they were sent, since broken JSON is kept too, in quarantine.
 */
export function withoutTokens(json: Uint8Array, pointers: readonly string[]): Uint8Array {
  if (!/^(\xef\xbb\xbf)?\s*[{[](?!\0)/.test(bufferOf(json).toString('latin1', 0, 1024))) {
    const message = 'This source takes only uncompressed JSON and forms, to find its tokens.';
    throw new LakegateError('unsupported_media_type', message);
  }
  const wanted = pointers.map(tokensOf);
  const deepest = Math.max(...wanted.map(({ length }) => length));
  /** Undefined where a key is to come. */
  const path: (string | undefined)[] = [];
  const isArray: boolean[] = [];
  let depth = 0;
  const isWanted = (tokens: readonly string[]): boolean =>
    tokens.length === depth && tokens.every((token, level) => token === path[level]);

  // In place. A string that is shorter than null is too short for a token.
  let [length, copied] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    const isShallow = depth > 0 && depth <= deepest;
    if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (depth < deepest) {
        isArray[depth] = byte === OPEN_ARRAY;
        path[depth] = isArray[depth] ? '*' : undefined;
      }
      depth++;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth = Math.max(0, depth - 1);
    else if (byte === COMMA && isShallow && !isArray[depth - 1]) path[depth - 1] = undefined;
    else if (byte === QUOTE) {
      const end = Math.min(endOfString(json, at), json.length);
      if (isShallow && path[depth - 1] === undefined) path[depth - 1] = keyOf(json, at, end);
      else if (isShallow && end - at >= NULL.length && wanted.some(isWanted)) {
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

function keyOf(json: Uint8Array, start: number, end: number): string {
  try {
    return end - start > MAX_KEY_BYTES ? '' : textOf(json.subarray(start, end));
  } catch {
    return '';
  }
}
