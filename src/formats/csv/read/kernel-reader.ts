import { Buffer } from 'node:buffer';
import { Kernel } from '../../../canonical/instance.ts';
import { isFigure } from '../cells/looks.ts';
import { isBlank } from '../dialect.ts';
import {
  CELLS,
  Cell,
  CHUNK,
  CHUNK_BYTES,
  DESCRIPTOR,
  INITIALS,
  INPUT_END,
  Initial,
  Kind,
  LINES,
  MAX_WIDTH,
  MEMBERS,
  Member,
  Order,
  Stop,
  Table,
  VALUE,
  VALUE_BYTES,
} from '../kernel/protocol.ts';
import type { CsvPlan } from '../plan/plan.ts';
import { firstFigureColumn } from '../plan/shape.ts';
import { isIgnored, type RowPosition } from '../rows.ts';
import type { Field } from './descriptor.ts';
import { isWord } from './other-table.ts';
import type { Output } from './output.ts';
import type { Template } from './template.ts';
import { isTotalsLabel } from './totals.ts';

/** See kernel/index.ts. */
interface KernelExports {
  loadChunk(end: number): void;
  writeRows(at: number, firstLine: number, output: number, outputEnd: number): Stop;
  takeRow(): Stop;
  takeValue(size: number): Stop;
  nextRow(): number;
  nextLine(): number;
  endOfRecords(): number;
  endOfLines(): number;
  waitingMember(): number;
}

const OUTPUT_BYTES = 256 * 1024;
const ORDERS = { DMY: Order.DayFirst, MDY: Order.MonthFirst, YMD: Order.Unknown };

const encoder = new TextEncoder();
let shared: { kernel: Kernel; words: Uint32Array } | undefined;

/**
 * Hosts the CSV kernel, which writes what `recordOf` would, and leaves to it every row that could be
 * anything but an accepted record. All share one instance, so only the newest may be used.
 */
export class KernelReader {
  private readonly kernel: Kernel;
  private readonly exports: KernelExports;
  private readonly words: Uint32Array;
  private readonly figureColumn: number;
  /** The part of `bytes` that is in the kernel. */
  private start = 0;
  private end = 0;
  private latin1: string | undefined;

  constructor(
    private readonly plan: CsvPlan,
    private readonly template: Template,
    descriptor: Uint8Array,
    private readonly bytes: Buffer
  ) {
    if (shared === undefined) {
      const kernel = new Kernel(INPUT_END - CHUNK, OUTPUT_BYTES);
      shared = { kernel, words: new Uint32Array(kernel.bytes.buffer) };
    }
    this.kernel = shared.kernel;
    this.exports = shared.kernel.exports as unknown as KernelExports;
    this.words = shared.words;
    this.kernel.bytes.set(descriptor, DESCRIPTOR);
    // These differ between files that share a descriptor.
    this.figureColumn = plan.otherTables ? firstFigureColumn(plan.shape) : -1;
    const figureCell = this.figureColumn < 0 ? MAX_WIDTH : this.figureColumn;
    this.words[DESCRIPTOR / 4 + Table.FigureCell] = CELLS + 4 * Cell.Size * figureCell;
    if (plan.trailer) {
      const initial = INITIALS + (Buffer.from(plan.trailer.label)[0] as number);
      this.kernel.bytes[initial] = (this.kernel.bytes[initial] as number) | Initial.TotalsLabel;
    }
  }

  /** Writes some rows and moves `position` past them. False when the next row is the parser's. */
  write(position: RowPosition, output: Output): boolean {
    const { kernel, exports } = this;
    const { offset, line } = position;
    if (offset >= this.end) this.load(offset);
    const out = kernel.outputStart;
    let stop = exports.writeRows(CHUNK + offset - this.start, line, out, out + OUTPUT_BYTES);
    while (stop === Stop.Doubt || stop === Stop.Cell) {
      if (stop === Stop.Cell) stop = this.convert(exports.waitingMember());
      else stop = this.holdsData() ? exports.takeRow() : Stop.Row;
    }
    position.offset = this.offsetOf(exports.nextRow());
    position.line = exports.nextLine() >>> 0;
    if (position.offset > offset) {
      const lines = this.words.subarray(LINES / 4, exports.endOfLines() / 4);
      const share = position.offset / this.bytes.length;
      output.add(kernel.bytes.subarray(out, exports.endOfRecords()), lines, share);
    }
    if (stop === Stop.Full) return position.offset > offset;
    if (stop === Stop.Row || position.offset === this.start || this.end === this.bytes.length) {
      return false;
    }
    this.load(position.offset);
    return true;
  }

  private load(offset: number): void {
    const { bytes } = this;
    this.start = offset;
    this.end = Math.min(offset + CHUNK_BYTES, bytes.length);
    this.latin1 = undefined;
    const chunk = new Uint8Array(bytes.buffer, bytes.byteOffset + offset, this.end - offset);
    this.kernel.bytes.set(chunk, CHUNK);
    this.exports.loadChunk(CHUNK + chunk.length);
  }

  /** False for what may be an ignored or empty row, a header, a trailer or totals. */
  private holdsData(): boolean {
    const { dialect, columns, trailer } = this.plan;
    if (trailer && this.textOf(0).trimStart().startsWith(trailer.label)) return false;
    if (this.mayBeHeader()) return false;
    if (dialect.ignorePrefixes) {
      const start = this.offsetOf(this.exports.nextRow());
      const longest = Math.max(...dialect.ignorePrefixes.map(({ length }) => length));
      if (isIgnored(dialect, this.bytes.toString('utf8', start, start + 3 * longest), 0))
        return false;
    }
    for (let index = 0; index < columns.length; index++) {
      const cell = this.textOf(index);
      if (isBlank(cell)) continue;
      return cell[0] !== '\ufeff' && !this.template.header.isName(cell) && !isTotalsLabel(cell);
    }
    return false;
  }

  private mayBeHeader(): boolean {
    const { figureColumn, words } = this;
    if (figureColumn < 0) return false;
    const start = words[CELLS / 4 + Cell.Size * figureColumn + Cell.Start] as number;
    // Most rows in doubt have their figure, and its first byte shows that.
    if ((this.kernel.bytes[start] as number) < 0x41 || !isWord(this.textOf(figureColumn)))
      return false;
    return !this.plan.columns.some((_, index) => isFigure(this.textOf(index)));
  }

  private convert(ordinal: number): Stop {
    const { index = 0, convert } = this.template.fields[ordinal] as Field;
    const evidence = this.plan.evidence[index];
    const cell = this.textOf(index);
    const json = convert(cell, evidence) ?? '';
    if (typeof json !== 'string' || 3 * json.length > VALUE_BYTES) return Stop.Row;
    // Evidence is gathered only for a file that needs it, so the kernel learns the order late.
    const member = MEMBERS / 4 + Member.Size * ordinal;
    if (this.words[member + Member.Kind] === Kind.Date && cell[2] === cell[5]) {
      const order = this.plan.notation.dateOrder ?? evidence?.order;
      this.words[member + Member.Style] = order ? ORDERS[order] : Order.Unknown;
    }
    return this.exports.takeValue(writeText(json, this.kernel.bytes, VALUE));
  }

  private textOf(index: number): string {
    const { words, bytes } = this;
    const cell = CELLS / 4 + Cell.Size * index;
    const start = this.offsetOf(words[cell + Cell.Start] as number);
    const stop = this.offsetOf(words[cell + Cell.Stop] as number);
    let seen = 0;
    for (let at = start; at < stop; at++) seen |= bytes[at] as number;
    // A slice costs far less than a call to a decoder.
    this.latin1 ??= bytes.toString('latin1', this.start, this.end);
    const text =
      seen < 0x80
        ? this.latin1.slice(start - this.start, stop - this.start)
        : bytes.toString('utf8', start, stop);
    const { quote } = this.plan.dialect;
    const isQuoted = quote && bytes[stop] === quote.charCodeAt(0);
    return isQuoted && words[cell + Cell.IsEscaped] ? text.replaceAll(quote + quote, quote) : text;
  }

  private offsetOf(address: number): number {
    return this.start + address - CHUNK;
  }
}

/** Gives the size in UTF-8. Most values are too short for a call to an encoder to pay. */
function writeText(text: string, bytes: Uint8Array, at: number): number {
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= 0x80) return encoder.encodeInto(text, bytes.subarray(at)).written;
    bytes[at + index] = code;
  }
  return text.length;
}
