import type { ErrorCode } from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';
import type { Loss } from '../decoded.ts';
import { MAX_DEPTH, maxExpandedNodes, WORKER_YAML_LIMITS, type YamlLimits } from './limits.ts';

const MAX_NOTED_VALUES = 50;

// biome-ignore lint/suspicious/noControlCharactersInRegex: YAML forbids exactly these
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f]/;

/** The text being read: it turns offsets into positions and counts what is built from it. */
export class Source {
  readonly text: string;
  readonly limits: YamlLimits;
  hasTags = false;
  allowsLeadingZeros = false;
  readonly #respelled: number[] = [];
  #nodesLeft = 0;
  #documents = 0;

  constructor(text: string, limits = WORKER_YAML_LIMITS) {
    this.limits = limits;
    if (text.length > limits.length) {
      throw tooLarge(`The YAML is longer than ${limits.length} characters`);
    }
    // The library does not take a lone CR for a line break, as YAML does.
    this.text = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
    this.resetCount();
    const control = this.text.search(CONTROL);
    if (control >= 0) {
      const message = 'A control character must be an escape in double quotes, such as "\\u001b"';
      throw this.error('invalid_yaml', message, control);
    }
  }

  error(code: ErrorCode, message: string, offset: number): LakegateError {
    const [line = 1] = this.linesOf([offset]);
    const before = this.text.slice(this.lineStart(offset), offset);
    const column = before.replace(/[\udc00-\udfff]/g, '').length + 1;
    // The position ends the first sentence, as in the errors of JSON.
    const placed = message.replace(/(?=\. [A-Z])|$/, ` at line ${line}, column ${column}`);
    return new LakegateError(code, placed, { line, column });
  }

  /** Called for each value, comment, anchor and tag before it is kept. */
  count(offset: number): void {
    if (--this.#nodesLeft < 0) throw this.tooManyNodes(offset);
  }

  countDocument(offset: number): void {
    this.count(offset);
    if (++this.#documents <= this.limits.documents) return;
    const message = `The YAML passes ${this.limits.documents} documents. Split it, or send it as NDJSON`;
    throw this.error('yaml_too_large', message, offset);
  }

  resetCount(): void {
    this.#documents = 0;
    this.#nodesLeft = maxExpandedNodes(this.text.length, this.limits);
  }

  tooManyNodes(offset: number): LakegateError {
    const limit = maxExpandedNodes(this.text.length, this.limits);
    const message = `The YAML passes its limit of ${limit} values, comments and aliased copies`;
    return this.error('yaml_too_large', `${message}. ${REMEDY}`, offset);
  }

  tooDeep(offset: number): LakegateError {
    return this.error('yaml_too_deep', `The YAML is nested over ${MAX_DEPTH} levels deep`, offset);
  }

  /** For a value that the stored form spells another way, and whose spelling may have a meaning. */
  noteRespelled(offset: number): void {
    if (this.#respelled.length < MAX_NOTED_VALUES) this.#respelled.push(offset);
  }

  /** What the stored form cannot give back. */
  get loss(): Loss | undefined {
    if (this.hasTags) return 'tags';
    const lines = this.linesOf(this.#respelled.toSorted((a, b) => a - b));
    return lines.length > 0 ? { respelledLines: [...new Set(lines)] } : undefined;
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  /** The line of each offset. They must ascend. */
  linesOf(offsets: readonly number[]): number[] {
    let line = 1;
    let next = this.text.indexOf('\n');
    return offsets.map((offset) => {
      for (; next >= 0 && next < offset; next = this.text.indexOf('\n', next + 1)) line++;
      return line;
    });
  }
}

export const REMEDY = 'Split it, or send it as JSON';

export function tooLarge(cause: string): LakegateError {
  return new LakegateError('yaml_too_large', `${cause}. ${REMEDY}`);
}
