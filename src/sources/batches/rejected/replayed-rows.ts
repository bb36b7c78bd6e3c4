import { without } from '../../../formats/chunk.ts';
import type { Cursor } from '../../../formats/records/reader.ts';
import type { Window } from '../../../formats/records/window.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { RejectedFile } from '../record.ts';
import { readRejected } from './files.ts';

/** Picks out of a file the rows that an earlier batch rejected. */
export class ReplayedRows {
  #files: readonly RejectedFile[];
  readonly #lastLine: number;
  readonly #lines = new Set<number>();

  constructor(
    private readonly lake: Lake,
    files: readonly RejectedFile[]
  ) {
    this.#files = files;
    this.#lastLine = files.at(-1)?.lastLine ?? 0;
  }

  endBefore(line: number): boolean {
    return this.#lastLine < line;
  }

  /** Windows come in the order of the file. */
  async among(read: Window<Cursor>): Promise<Window<Cursor>> {
    const first = Math.min(read.lines[0] ?? Infinity, read.rejected[0]?.line ?? Infinity);
    if (first === Infinity) return read;
    await this.#load(first, read.cursor.line);
    const others: number[] = [];
    read.lines.forEach((line, index) => {
      if (!this.#lines.delete(line)) others.push(index);
    });
    const rejected = read.rejected.filter(({ line }) => this.#lines.delete(line));
    return without({ ...read, rejected }, others);
  }

  async #load(from: number, to: number): Promise<void> {
    const reached = this.#files.filter(({ firstLine }) => firstLine <= to);
    this.#files = this.#files.slice(reached.length);
    for (const file of reached.filter(({ lastLine }) => lastLine >= from)) {
      // Under new settings, a row that spanned lines may be several rows.
      for (const { line, lastLine = line } of await readRejected(this.lake, file)) {
        for (let each = line; each <= lastLine; each++) this.#lines.add(each);
      }
    }
  }
}
