import { isUtf8 } from 'node:buffer';
import { LakegateError } from '../base/errors/error.ts';
import { positionOf } from '../canonical/index.ts';

const PIECE_BYTES = 256 * 1024;

const CHARSET_REMEDY =
  "Name the real character set in the Content-Type (`; charset=windows-1252`) or in the stream's `charset` setting.";

/** The standard name of a character set, if it is one that `TextDecoder` reads. */
export function encodingNamed(charset: string): string | undefined {
  // The web reads ASCII as Windows-1252, which would garble UTF-8 that is labelled ASCII.
  if (/^(utf-?8(-sig)?|(us-)?ascii)$/i.test(charset)) return 'utf-8';
  try {
    return new TextDecoder(charset).encoding;
  } catch {
    return undefined;
  }
}

/** A byte order mark outranks the declared character set. */
export function encodingOf(bytes: Uint8Array, charset: string | undefined): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  if (charset === undefined || utf8MarkLength(bytes) > 0) return 'utf-8';
  const encoding = encodingNamed(charset);
  if (encoding) return encoding;
  throw new LakegateError(
    'unsupported_charset',
    'The charset is unknown. Use a name such as utf-8, utf-16le, windows-1252 or shift_jis.'
  );
}

export function decodeText(bytes: Uint8Array, encoding: string): string {
  let text: string;
  try {
    // Unless it streams, Node 20 reads Windows-1252 as Latin-1 and so loses € and curly quotes.
    const stream = encoding === 'windows-1252';
    text = new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes, { stream });
  } catch (cause) {
    throw misfit(encoding, encoding === 'utf-8' ? firstBadLine(bytes) : undefined, cause);
  }
  refuseUnmarkedUtf16(text, encoding);
  return text;
}

/** A text as UTF-8, piece by piece. As one string, it would take two bytes for each character. */
export function* utf8Pieces(bytes: Uint8Array, encoding: string): Generator<Uint8Array> {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: false });
  const encoder = new TextEncoder();
  // The last round has no bytes, and finds a character that was cut short.
  for (let at = 0; at < bytes.length + PIECE_BYTES; at += PIECE_BYTES) {
    let text: string;
    try {
      text = decoder.decode(bytes.subarray(at, at + PIECE_BYTES), { stream: at < bytes.length });
    } catch (cause) {
      throw misfit(encoding, undefined, cause);
    }
    if (at === 0) refuseUnmarkedUtf16(text, encoding);
    yield encoder.encode(text);
  }
}

/** UTF-16 with no mark passes for other text in which every second character is NUL. */
export function refuseUnmarkedUtf16(text: string, encoding = 'utf-8'): void {
  if (/^(.\0.\0|\0.\0.)/s.test(text)) throw misfit(encoding);
}

function misfit(encoding: string, line?: number, cause?: unknown): LakegateError {
  const where = line === undefined ? '' : ` at line ${line}`;
  const message = `The text is not valid ${encoding.toUpperCase()}${where}. ${CHARSET_REMEDY}`;
  return new LakegateError('invalid_text', message, { line, cause });
}

function firstBadLine(bytes: Uint8Array): number {
  let start = 0;
  // Many lines at a time, then the last stretch line by line.
  for (const stride of [4096, 0]) {
    let end = bytes.indexOf(0x0a, start + stride);
    while (end >= 0 && isUtf8(bytes.subarray(start, end))) {
      start = end + 1;
      end = bytes.indexOf(0x0a, start + stride);
    }
  }
  return positionOf(bytes, start).line;
}

/** The kernel's complaint about bad UTF-8, with the remedy that only a gateway has. */
export function notUtf8({ line, column }: Pick<LakegateError, 'line' | 'column'>): string {
  return `The text is not valid UTF-8 at line ${line}, column ${column}. ${CHARSET_REMEDY}`;
}

export function utf8MarkLength(bytes: Uint8Array): number {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
}

/** The offset of the first byte of UTF-8 text that is neither its mark nor white space. */
export function contentStart(bytes: Uint8Array): number {
  let at = utf8MarkLength(bytes);
  while (bytes[at] === 0x20 || bytes[at] === 0x0a || bytes[at] === 0x0d || bytes[at] === 0x09) at++;
  return at;
}
