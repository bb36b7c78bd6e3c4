import {
  BACKSLASH,
  CARRIAGE_RETURN,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  LINE_FEED,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
} from './ascii.ts';

export interface Position {
  /** Counted from 1. LF, CRLF and a lone CR each end a line. */
  readonly line: number;
  /** Counted from 1, in code points. A byte order mark takes none. */
  readonly column: number;
}

/** Where the byte at `offset` stands in UTF-8 text. */
export function positionOf(bytes: Uint8Array, offset: number): Position {
  const hasMark = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
  const end = Math.min(offset, bytes.length);
  let line = 1;
  let column = 1;
  for (let at = hasMark ? 3 : 0; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte === LINE_FEED || (byte === CARRIAGE_RETURN && bytes[at + 1] !== LINE_FEED)) {
      line++;
      column = 1;
    } else if ((byte & 0xc0) !== 0x80) column++;
  }
  return { line, column };
}

/** Where the key of member `index` stands, in the well-formed object that opens at `open`. */
export function offsetOfKey(text: Uint8Array, open: number, index: number): number {
  let at = open + 1;
  for (let depth = 0, passed = 0; passed < index; at++) {
    const byte = text[at];
    if (byte === QUOTE) {
      for (at++; text[at] !== QUOTE; at++) if (text[at] === BACKSLASH) at++;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
    else if (byte === COMMA && depth === 0) passed++;
  }
  return text.indexOf(QUOTE, at);
}
