import type { ErrorCode } from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';
import { lookalikeAdvice, textAhead } from '../../canonical/explain.ts';
import { positionOf } from '../../canonical/index.ts';
import { utf8MarkLength } from '../text.ts';

export const END = -1;

/**
 * Reads JSON5 from `input`, which is valid UTF-8, and writes JSON to `output`. What does not fit
 * there is lost but counted, so the caller must compare `written` with the size of `output`.
 */
export class Scanner {
  readonly input: Uint8Array;
  readonly output: Uint8Array;
  at: number;
  written = 0;
  sawComment = false;

  constructor(input: Uint8Array, output: Uint8Array) {
    this.input = input;
    this.output = output;
    this.at = utf8MarkLength(input);
  }

  peek(ahead = 0): number {
    const at = this.at + ahead;
    return at < this.input.length ? (this.input[at] as number) : END;
  }

  /** The whole character at the reading position, or '' at the end. */
  character(): string {
    const lead = this.peek();
    if (lead < 0x80) return lead === END ? '' : String.fromCharCode(lead);
    const length = this.characterLength();
    let codePoint = lead & (0x7f >> length);
    for (let ahead = 1; ahead < length; ahead++)
      codePoint = (codePoint << 6) | (this.peek(ahead) & 0x3f);
    return String.fromCodePoint(codePoint);
  }

  /** In bytes: UTF-8 gives it as the number of leading ones. */
  characterLength(): number {
    return Math.clz32(~(this.peek() << 24)) || 1;
  }

  copyByte(): void {
    this.output[this.written++] = this.input[this.at++] as number;
  }

  writeByte(byte: number): void {
    this.output[this.written++] = byte;
  }

  expected(what: string): never {
    const ahead = textAhead(this.input, this.at);
    const advice =
      this.peek() === END ? 'The text may have been cut short.' : lookalikeAdvice(ahead);
    this.fail(`Expected ${what}. ${advice}`.trimEnd());
  }

  fail(message: string, code: ErrorCode = 'invalid_json5'): never {
    throw errorAt(this.input, this.at, code, message);
  }
}

/** Words an error as the kernel does: the position follows the first sentence. */
export function errorAt(
  input: Uint8Array,
  offset: number,
  code: ErrorCode,
  message: string
): LakegateError {
  const { line, column } = positionOf(input, offset);
  const placed = message.replace(/\.(?= |$)/, ` at line ${line}, column ${column}.`);
  return new LakegateError(code, placed, { line, column });
}
