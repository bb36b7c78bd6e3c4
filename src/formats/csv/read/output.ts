import { LakegateError } from '../../../base/errors/error.ts';

/** A line number, and its copy at the end. */
const LINE_BYTES = 8;
const NOTHING = new Uint8Array();

/** Collects canonical records from the front of one buffer, and their lines from its back. */
export class Output {
  length = 0;
  count = 0;
  private bytes = NOTHING;

  /**
   * The buffer grows up to `spareBytes`. Past that it takes all of `limit` at once, since a copy
   * would not fit in memory beside it.
   */
  constructor(
    private readonly limit = Number.POSITIVE_INFINITY,
    private readonly spareBytes = limit
  ) {}

  get records(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }

  /** A copy, which keeps no records alive. */
  lines(): Uint32Array {
    return lastWords(this.bytes, this.count).toReversed();
  }

  /** `share` is how much of the input is read, which foretells the size of the rest. */
  add(records: Uint8Array, lines: Uint32Array, share: number): void {
    const length = this.length + records.length;
    const count = this.count + lines.length;
    if (length + LINE_BYTES * count > this.limit) {
      const message = `As records, the rows come to more than ${this.limit} bytes. Send the file to /files`;
      throw new LakegateError('csv_too_large', message, { line: lines[0] });
    }
    const size = length + 4 * count;
    if (size > this.bytes.length) {
      const likely = share === 1 ? size : size * Math.min(1.1 / share + 0.1, 8);
      this.grow(likely > this.spareBytes ? this.limit : likely);
    }
    this.bytes.set(records, this.length);
    const words = lastWords(this.bytes, count);
    for (let at = 0; at < lines.length; at++) words[lines.length - 1 - at] = lines[at] as number;
    this.length = length;
    this.count = count;
  }

  /** Keeps the buffer for the next records, which overwrite these. */
  clear(): void {
    this.length = 0;
    this.count = 0;
  }

  private grow(size: number): void {
    const bytes = new Uint8Array(4 * Math.ceil(size / 4));
    if (this.count > 0) {
      bytes.set(this.records);
      lastWords(bytes, this.count).set(lastWords(this.bytes, this.count));
    }
    this.bytes = bytes;
  }
}

function lastWords({ buffer, length }: Uint8Array, count: number): Uint32Array {
  return new Uint32Array(buffer, length - 4 * count, count);
}
