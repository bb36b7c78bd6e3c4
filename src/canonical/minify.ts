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
  SPACE,
  TAB,
} from './ascii.ts';

const COLON = 0x3a;
/** A depth that no text climbs out of, so that all of it is copied. */
const INSIDE = 2 ** 30;

export function isSpace(byte: number | undefined): boolean {
  return byte === SPACE || byte === LINE_FEED || byte === CARRIAGE_RETURN || byte === TAB;
}

function isSign(byte: number): boolean {
  // Braces differ from brackets by this one bit.
  const folded = byte | 0x20;
  return folded === OPEN_OBJECT || folded === CLOSE_OBJECT || byte === COMMA || byte === COLON;
}

/**
 * Copies JSON values onto one line, without their white space. It checks nothing, and what is
 * invalid stays so: `1 2` does not become `12`, and a line end inside a string becomes a tab.
 */
export class Minifier {
  /** The line feeds passed so far, outside strings. */
  lineFeeds = 0;
  /** Whether a string has held a raw control character, as one does that lacks its closing quote. */
  hasBrokenString = false;

  /** `into` may be the input itself. `length` is how much of it is written. */
  constructor(
    readonly into: Uint8Array,
    public length = 0
  ) {}

  /** Copies the value at `start`, and gives where it ends. Undefined if the text ends first. */
  copy(json: Uint8Array, start: number, startDepth = 0): number | undefined {
    const { into } = this;
    const first = this.length;
    const stop = json.length;
    let length = first;
    let depth = startDepth;
    let at = start;
    let hasEnded = false;
    while (at < stop && !hasEnded) {
      let byte = json[at] as number;
      if (depth === 0 && (byte === COMMA || byte === CLOSE_ARRAY || isSpace(byte))) hasEnded = true;
      else if (byte === QUOTE) {
        into[length++] = byte;
        for (at++; at < stop; ) {
          byte = json[at++] as number;
          into[length++] = byte;
          if (byte > BACKSLASH) continue;
          if (byte === QUOTE) break;
          if (byte === BACKSLASH && at < stop) {
            byte = json[at++] as number;
            into[length++] = byte;
          }
          if (byte < SPACE) into[length - 1] = this.#control(byte);
        }
      } else if (byte > SPACE || !isSpace(byte)) {
        into[length++] = byte;
        at++;
        if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
        else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) hasEnded = --depth === 0;
      } else {
        if (byte === LINE_FEED) this.lineFeeds++;
        for (at++; at < stop && json[at] === SPACE; ) at++;
        const isAfterWord = length > first && !isSign(into[length - 1] as number);
        if (isAfterWord && at < stop && !isSign(json[at] as number) && !isSpace(json[at])) {
          into[length++] = SPACE;
        }
      }
    }
    this.length = length;
    return hasEnded ? at : undefined;
  }

  #control(byte: number): number {
    this.hasBrokenString = true;
    return isSpace(byte) ? TAB : byte;
  }
}

/** A copy of a whole text, as `Minifier` makes it. */
export function minified(json: Uint8Array): Uint8Array {
  const minifier = new Minifier(new Uint8Array(json.length));
  minifier.copy(json, 0, INSIDE);
  return minifier.into.subarray(0, minifier.length);
}
