import { scalarAt } from '../api/records.ts';

export const MAX_LIST_BYTES = 2 * 2 ** 20;

/** In the order of the pull's `parameters`. */
export type Values = readonly string[];

/** The distinct sets of values that rows give a pull's parameters. */
export class ValueSets {
  unusable = 0;
  readonly #sets = new Set<string>();
  #bytes = 0;

  constructor(readonly pointers: readonly string[]) {}

  get isTooLarge(): boolean {
    return this.#bytes > MAX_LIST_BYTES;
  }

  get sets(): Values[] {
    return [...this.#sets].map((set) => JSON.parse(set));
  }

  addRow(row: Uint8Array): void {
    this.add(this.pointers.map((pointer) => scalarAt(row, pointer)));
  }

  add(values: readonly (string | undefined)[]): void {
    const set = JSON.stringify(values);
    // However they are encoded, dots alone would climb the URL's path.
    if (values.some((value) => value === undefined || /^\.\.?$/.test(value))) this.unusable++;
    else if (!this.#sets.has(set) && !this.isTooLarge) {
      this.#sets.add(set);
      this.#bytes += Buffer.byteLength(set);
    }
  }
}
