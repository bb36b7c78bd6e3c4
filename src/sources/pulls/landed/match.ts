import { BATCH, SCOPE, type Segment, WORDS } from './digests.ts';

const NONE = -1;

/**
 * A hash table of the fetched records that have no copy yet, which are those that name the first
 * batch of their segment. It is made of typed arrays, since a Map would take ten times the memory.
 */
export class Unmatched {
  size = 0;
  readonly #heads: Int32Array;
  readonly #links: Int32Array;
  readonly #batches: Map<string, number>;
  readonly #words: number;

  constructor(
    private readonly fetched: Segment,
    byScope: boolean
  ) {
    const { entries, batches } = fetched;
    const count = entries.length / WORDS;
    this.#words = byScope ? BATCH : SCOPE;
    this.#batches = new Map(batches.map((id, index) => [id, index]));
    this.#heads = new Int32Array(2 ** Math.ceil(Math.log2(count + 1))).fill(NONE);
    this.#links = new Int32Array(count);
    for (let index = count - 1; index >= 0; index--) {
      if (entries[index * WORDS + BATCH] !== 0) continue;
      const slot = this.#slotOf(entries, index * WORDS);
      this.#links[index] = this.#heads[slot] as number;
      this.#heads[slot] = index;
      this.size++;
    }
  }

  /** Whether one equals the entry at `at`. With `batch`, that one has its copy there from now on. */
  find(other: Uint32Array, at: number, batch?: string): boolean {
    const slot = this.#slotOf(other, at);
    let before = NONE;
    for (let index = this.#heads[slot] as number; index !== NONE; ) {
      const next = this.#links[index] as number;
      if (this.#equals(index * WORDS, other, at)) {
        if (batch === undefined) return true;
        if (before === NONE) this.#heads[slot] = next;
        else this.#links[before] = next;
        this.#assign(index, batch);
        return true;
      }
      before = index;
      index = next;
    }
    return false;
  }

  #assign(index: number, batch: string): void {
    const { entries, batches } = this.fetched;
    if (!this.#batches.has(batch)) this.#batches.set(batch, batches.push(batch) - 1);
    entries[index * WORDS + BATCH] = this.#batches.get(batch) as number;
    this.size--;
  }

  #slotOf(entries: Uint32Array, at: number): number {
    const scope = this.#words > SCOPE ? (entries[at + SCOPE] as number) : 0;
    return ((entries[at] as number) ^ scope) & (this.#heads.length - 1);
  }

  #equals(own: number, other: Uint32Array, at: number): boolean {
    for (let word = 0; word < this.#words; word++) {
      if (this.fetched.entries[own + word] !== other[at + word]) return false;
    }
    return true;
  }
}
