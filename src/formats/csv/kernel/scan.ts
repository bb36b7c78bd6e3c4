// biome-ignore-all lint/style/useConst: the linter does not see assignments through a namespace.

import { BACKSLASH, byteAt, CR, LF, QUOTE, SPACE } from '../../../canonical/kernel/bytes.ts';
import { CELLS, Cell, CHUNK, INITIALS, Initial, SIGNS, Stop, Table } from './protocol.ts';
import { setting, setWord, wordOf } from './words.ts';

const CELL_BYTES: usize = 4 * Cell.Size;

let chunkEnd: usize = 0;

/** Of the row that was scanned last. */
export namespace row {
  export let next: usize = 0;
  export let lineCount: u32 = 0;
}

export function markSigns(end: usize): void {
  chunkEnd = end;
  store<u8>(end, 0);
  const delimiter = i8x16.splat(i8(setting(Table.Delimiter)));
  const quote = i8x16.splat(i8(setting(Table.Quote)));
  for (let at: usize = CHUNK, to: usize = SIGNS; at <= end; at += 16, to += 2) {
    const block = v128.load(at);
    const ends = v128.or(i8x16.eq(block, delimiter), i8x16.eq(block, quote));
    // Flipping bit 1 swaps the double quote with the space.
    const escapes = v128.or(
      i8x16.lt_u(v128.xor(block, i8x16.splat(2)), i8x16.splat(0x21)),
      i8x16.eq(block, i8x16.splat(i8(BACKSLASH)))
    );
    store<u16>(to, i8x16.bitmask(v128.or(ends, escapes)));
  }
}

function nextSign(at: usize): usize {
  while (true) {
    const signs = load<u64>(at >> 3, SIGNS - CHUNK / 8) >> (at & 7);
    if (signs !== 0) {
      at += usize(ctz(signs));
      break;
    }
    at += 56;
  }
  return at;
}

function needsEscape(byte: u32): bool {
  return byte < SPACE || byte === QUOTE || byte === BACKSLASH;
}

/** Finds the cells of a regular row: the right number, and quotes as RFC 4180 has them. */
export function scanRow(at: usize): Stop {
  const delimiter = setting(Table.Delimiter);
  const quote = setting(Table.Quote);
  const trims = setting(Table.Trims) !== 0;
  const cellsEnd = usize(CELLS) + CELL_BYTES * setting(Table.Width);
  let byte = delimiter;
  let cell: usize = CELLS;
  row.lineCount = 1;
  for (; byte === delimiter && cell < cellsEnd; cell += CELL_BYTES, at++) {
    if (trims) while (byteAt(at) === SPACE) at++;
    if (byteAt(at) === quote) {
      at = scanQuoted(at + 1, cell);
      if (at === 0) return Stop.Row;
      byte = byteAt(at);
      continue;
    }
    const start = at;
    let isEscaped = false;
    while (true) {
      at = inline.always(nextSign(at));
      byte = byteAt(at);
      if (byte === delimiter || byte === LF || byte === CR || at === chunkEnd) break;
      if (needsEscape(byte)) isEscaped = true;
      at++;
    }
    let stop = at;
    if (trims) while (stop > start && byteAt(stop - 1) === SPACE) stop--;
    setWord(cell, Cell.Start, start);
    setWord(cell, Cell.Stop, stop);
    setWord(cell, Cell.IsEscaped, usize(isEscaped));
  }
  // A carriage return at the very end may have its line feed in the next chunk.
  if (at + usize(byte === CR) > chunkEnd) return Stop.End;
  if (cell < cellsEnd || (byte !== LF && byte !== CR)) return Stop.Row;
  row.next = at + usize(byte === CR && byteAt(at) === LF);
  return Stop.None;
}

/** Gives the address after the closing quote, or the chunk's end. Zero for an irregular cell. */
function scanQuoted(start: usize, cell: usize): usize {
  const quote = setting(Table.Quote);
  let isEscaped = false;
  let hasBreak = false;
  let hasDelimiter = false;
  let at = start;
  for (; ; at++) {
    at = inline.always(nextSign(at));
    if (at === chunkEnd) return at;
    const byte = byteAt(at);
    if (byte === quote) {
      if (byteAt(at + 1) !== quote) break;
      at++;
    }
    if (byte === quote || needsEscape(byte)) isEscaped = true;
    if (byte === setting(Table.Delimiter)) hasDelimiter = true;
    if (byte === LF || (byte === CR && byteAt(at + 1) !== LF)) {
      hasBreak = true;
      row.lineCount++;
    }
  }
  // Lines that hold delimiters may be rows that a stray quote has swallowed.
  if (hasBreak && (hasDelimiter || setting(Table.Multiline) === 0)) return 0;
  setWord(cell, Cell.Start, start);
  setWord(cell, Cell.Stop, at);
  setWord(cell, Cell.IsEscaped, usize(isEscaped));
  return at + 1;
}

export function initialAt(at: usize): u32 {
  return load<u8>(byteAt(at), INITIALS);
}

/** Tells a row of data from an empty or ignored one, a header and totals, if it can. */
export function judgeRow(at: usize): Stop {
  const columnsEnd = usize(CELLS) + CELL_BYTES * setting(Table.Columns);
  const cellsEnd = usize(CELLS) + CELL_BYTES * setting(Table.Width);
  for (let cell = columnsEnd; cell < cellsEnd; cell += CELL_BYTES) {
    if (wordOf(cell, Cell.Start) !== wordOf(cell, Cell.Stop)) return Stop.Row;
  }
  if (initialAt(at) & Initial.IgnoredLine) return Stop.Doubt;
  const figure = usize(setting(Table.FigureCell));
  const figureStart = wordOf(figure, Cell.Start);
  if (initialAt(figureStart) & Initial.Word && figureStart !== wordOf(figure, Cell.Stop)) {
    return Stop.Doubt;
  }
  let label: u32 = Initial.TotalsLabel;
  for (let cell: usize = CELLS; cell < columnsEnd; cell += CELL_BYTES) {
    const start = wordOf(cell, Cell.Start);
    if (start === wordOf(cell, Cell.Stop)) continue;
    if (initialAt(start) & label) break;
    if (!(initialAt(start) & Initial.HeaderName)) return Stop.None;
    // Only the first cell that is filled can be the label.
    label = 0;
  }
  return Stop.Doubt;
}
