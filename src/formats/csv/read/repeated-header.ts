const fold = (cell: string): string => cell.trim().toLowerCase();
/** Letters share a bit with their capitals, and all other signs share one. */
const initialBit = (code: number): number => (code > 0x40 && code < 0x7b ? 1 << (code & 0x1f) : 1);

/** Knows the header when it comes again, as it does in files joined end to end. */
export class RepeatedHeader {
  private readonly cells: readonly string[];
  private readonly names: ReadonlySet<string>;
  /** A bit for each letter that starts a name. */
  private initials = 0;

  constructor(header: readonly string[]) {
    this.cells = header.map(fold).filter(Boolean);
    this.names = new Set(this.cells);
    for (const name of this.cells) this.initials |= initialBit(name.charCodeAt(0));
  }

  /** With one name, a row that repeats it may as well be data. */
  get isLone(): boolean {
    return this.cells.length === 1;
  }

  /** A quick test of a cell's first ASCII character, before `isName`. */
  mayStartName(code: number): boolean {
    return (this.initials & initialBit(code)) !== 0;
  }

  isName(cell: string): boolean {
    return this.names.has(fold(cell));
  }

  compare(row: readonly string[]): 'same' | 'reordered' | undefined {
    const last = row.at(-1) ?? '';
    if (row.length > 1 && last.trim() !== '' && !last.startsWith('\ufeff') && !this.isName(last))
      return undefined;
    // A byte order mark hides the quotes of the first cell from the parser.
    const cells = row.map((cell) => fold(cell.replace(/^\ufeff"(.*)"$/, '$1'))).filter(Boolean);
    if (cells.length !== this.cells.length || new Set(cells).size < this.names.size)
      return undefined;
    if (!cells.every((cell) => this.names.has(cell))) return undefined;
    return cells.every((cell, index) => cell === this.cells[index]) ? 'same' : 'reordered';
  }
}
