import { sha256 } from '../../lake/digest.ts';

/** Each text goes into one cell of each part. Three parts of this size give back some 1,200. */
const PART = 512;
const CHECK_DIGITS = 24;

/**
 * The difference between two sets of texts of any size, in a fixed number of sums: an invertible
 * Bloom lookup table. A text that is added and subtracted leaves no trace.
 */
export class Difference {
  readonly #cells: bigint[];

  constructor(stored: readonly string[] = Array(3 * PART).fill('0')) {
    this.#cells = stored.map(BigInt);
  }

  add(text: string): void {
    this.#change(text, 1n);
  }

  subtract(text: string): void {
    this.#change(text, -1n);
  }

  stored(): string[] {
    return this.#cells.map(String);
  }

  /** The texts that were only added, or undefined if the sets differ too much. It uses the sums up. */
  takeSurplus(): string[] | undefined {
    const surplus: string[] = [];
    const waiting = [...this.#cells.keys()];
    for (const at of waiting) {
      const sum = this.#cells[at] as bigint;
      const sign = sum < 0n ? -1n : 1n;
      const digits = (sign * sum).toString(16);
      const text = Buffer.from(digits.slice(0, -CHECK_DIGITS), 'hex').toString();
      // Only a cell that holds one text ends in that text's hash. Taking it out may free others.
      if (!sha256(text).startsWith(digits.slice(-CHECK_DIGITS).padStart(CHECK_DIGITS))) continue;
      waiting.push(...this.#change(text, -sign));
      if (sign > 0n) surplus.push(text);
    }
    return this.#cells.every((sum) => sum === 0n) ? surplus : undefined;
  }

  #change(text: string, sign: bigint): number[] {
    const hash = sha256(text);
    const number = BigInt(`0x${Buffer.from(text).toString('hex')}${hash.slice(0, CHECK_DIGITS)}`);
    return [0, 1, 2].map((part) => {
      const digits = hash.slice(CHECK_DIGITS + 4 * part, CHECK_DIGITS + 4 * (part + 1));
      const at = part * PART + (Number.parseInt(digits, 16) % PART);
      this.#cells[at] = (this.#cells[at] as bigint) + sign * number;
      return at;
    });
  }
}
