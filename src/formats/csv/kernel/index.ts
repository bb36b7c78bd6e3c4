// Writes regular rows of CSV as canonical records, from bytes to bytes. It is compiled into the
// canonical kernel, whose numbers and values it uses. read/kernel-reader.ts is its host.

import { CLOSE_BRACE, copyOver, LF, OPEN_BRACE } from '../../../canonical/kernel/bytes.ts';
import { FAILED, isFull, state } from '../../../canonical/kernel/state.ts';
import { writeValue } from '../../../canonical/kernel/value.ts';
import { Cell, Initial, LINES, MEMBERS, Member, Stop, Table, VALUE } from './protocol.ts';
import { initialAt, judgeRow, markSigns, row, scanRow } from './scan.ts';
import { writeCell } from './values.ts';
import { setting, wordOf } from './words.ts';

const MEMBER_BYTES: usize = 4 * Member.Size;

/** Of the first row that is not written. */
let rowStart: usize = 0;
let line: u32 = 0;
let recordsEnd: usize = 0;
let linesEnd: usize = 0;
/** The member whose cell the host is converting, and where its key goes. */
let waiting: usize = 0;
let waitingOut: usize = 0;

/** The host has put the descriptor in place, and a chunk that ends here. */
export function loadChunk(end: usize): void {
  markSigns(end);
}

/** Starts a new output with the row at this address. */
export function writeRows(at: usize, firstLine: u32, output: usize, outputEnd: usize): Stop {
  rowStart = at;
  line = firstLine;
  recordsEnd = output;
  linesEnd = LINES;
  state.top = outputEnd;
  return writeOn(Stop.None);
}

/** Goes on after `Stop.Doubt`. */
export function takeRow(): Stop {
  return writeOn(writeMembers(MEMBERS, recordsEnd));
}

/** Goes on after `Stop.Cell`, with so many bytes of JSON at `VALUE`. None leave the member out. */
export function takeValue(size: usize): Stop {
  if (size === 0) return writeOn(writeMembers(waiting + MEMBER_BYTES, waitingOut));
  store<u8>(size + VALUE, 0);
  state.inputEnd = size + VALUE;
  state.out = waitingOut + wordOf(waiting, Member.KeyBytes);
  // The parser tells why a value has no canonical form.
  if (writeValue(VALUE, 1, true) === FAILED) return Stop.Row;
  return writeOn(writeMembers(waiting + MEMBER_BYTES, state.out));
}

function writeOn(stop: Stop): Stop {
  while (stop === Stop.None) {
    stop = scanRow(rowStart);
    if (stop === Stop.None) stop = judgeRow(rowStart);
    if (stop === Stop.None) stop = writeMembers(MEMBERS, recordsEnd);
  }
  return stop;
}

function writeMembers(member: usize, out: usize): Stop {
  const membersEnd = usize(MEMBERS) + MEMBER_BYTES * setting(Table.Members);
  for (; member < membersEnd; member += MEMBER_BYTES) {
    const cell = wordOf(member, Member.Cell);
    const start = wordOf(cell, Cell.Start);
    const stop = wordOf(cell, Cell.Stop);
    const emptyBytes = i32(wordOf(member, Member.EmptyBytes));
    const isKnownEmpty = start === stop && emptyBytes >= 0;
    if (isKnownEmpty && emptyBytes === 0) continue;
    const size = wordOf(member, Member.KeyBytes) + (isKnownEmpty ? usize(emptyBytes) : 0);
    if (isFull(out + size + (stop - start))) return Stop.Full;
    inline.always(copyOver(out, wordOf(member, Member.Key), size));
    let end = isKnownEmpty ? out + size : FAILED;
    if (
      start !== stop &&
      !wordOf(cell, Cell.IsEscaped) &&
      !(initialAt(start) & Initial.NullValue)
    ) {
      const kind = i32(wordOf(member, Member.Kind));
      end = writeCell(out + size, start, stop, kind, u32(wordOf(member, Member.Style)));
    }
    if (end === FAILED) {
      waiting = member;
      waitingOut = out;
      return Stop.Cell;
    }
    out = end;
  }
  if (out === recordsEnd) return Stop.Row;
  // Over the comma that the first key starts with.
  store<u8>(recordsEnd, OPEN_BRACE);
  store<u16>(out, CLOSE_BRACE | (LF << 8));
  recordsEnd = out + 2;
  store<u32>(linesEnd, line);
  linesEnd += 4;
  line += row.lineCount;
  rowStart = row.next;
  return Stop.None;
}

export function nextRow(): usize {
  return rowStart;
}

export function nextLine(): u32 {
  return line;
}

export function endOfRecords(): usize {
  return recordsEnd;
}

export function endOfLines(): usize {
  return linesEnd;
}

export function waitingMember(): u32 {
  return u32((waiting - MEMBERS) / MEMBER_BYTES);
}
