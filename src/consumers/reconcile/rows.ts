/** The rows that the query zone holds of one blob, at a cost that follows their runs. */
export class Rows {
  sum = 0;
  #doubled = 0;
  readonly #runs: [first: number, count: number][] = [];

  add(runs: readonly number[], sum: number): void {
    this.sum = (this.sum + sum) % 2 ** 32;
    for (let at = 0; at < runs.length; at += 2) {
      this.#runs.push([runs[at] as number, runs[at + 1] as number]);
    }
    if (this.#runs.length > 1) this.#merge();
  }

  /** With rows that have left as they should. They are noted before they leave, so some may be here. */
  with(gone: Rows | undefined): Rows {
    if (gone === undefined) return this;
    const all = new Rows();
    all.add([...this.#runs, ...gone.#runs].flat(), 0);
    all.#doubled = this.#doubled;
    return all;
  }

  has(ordinal: number): boolean {
    return this.#runs.some(([first, count]) => ordinal >= first && ordinal < first + count);
  }

  /** `expected` is unknown for a payload that is no longer in `raw/`. It had at least one row. */
  against(expected: number | undefined): { missing: number; doubled: number; extra: number } {
    const [first = 0, count = 1] = this.#runs.at(-1) ?? [];
    const end = expected ?? first + count;
    let within = 0;
    let extra = 0;
    for (const [first, count] of this.#runs) {
      const inside = Math.max(0, Math.min(count, end - first));
      within += inside;
      extra += count - inside;
    }
    return { missing: end - within, doubled: this.#doubled, extra };
  }

  #merge(): void {
    for (const run of this.#runs.splice(0).sort(([a], [b]) => a - b)) {
      const last = this.#runs.at(-1);
      const overlap = last ? last[0] + last[1] - run[0] : -1;
      if (last === undefined || overlap < 0) this.#runs.push(run);
      else {
        this.#doubled += Math.min(overlap, run[1]);
        last[1] += Math.max(0, run[1] - overlap);
      }
    }
  }
}
