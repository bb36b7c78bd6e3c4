// Replays know a rejected row, and an event without an id, by its line. So an erased record leaves
// its lines empty, and no other moves.

import { CARRIAGE_RETURN, LINE_FEED } from '../../../../canonical/ascii.ts';
import { linesOf } from '../../../../canonical/bytes.ts';
import type { Chunk } from '../../../../formats/chunk.ts';
import type { Edits } from './matching.ts';

const LF = Uint8Array.of(LINE_FEED);
/** Cannot join a lone carriage return beside it into one line end. */
const CRLF = Uint8Array.of(CARRIAGE_RETURN, LINE_FEED);

/** A copy of the text, whose first line has the number `first`, with some lines emptied or replaced. */
export function blanked(
  text: Uint8Array,
  first: number,
  edit: (line: number, bytes: Uint8Array) => boolean | 'remove' | Uint8Array | undefined
): Buffer {
  const pieces: Uint8Array[] = [];
  let keptFrom = 0;
  for (let start = 0, line = first; start < text.length; line++) {
    let end = start;
    while (end < text.length && text[end] !== LINE_FEED && text[end] !== CARRIAGE_RETURN) end++;
    const next = end + (text[end] === CARRIAGE_RETURN && text[end + 1] === LINE_FEED ? 2 : 1);
    const edited = end > start && edit(line, text.subarray(start, end));
    if (edited) {
      const isPlain = text[end] !== CARRIAGE_RETURN && text[start - 1] !== CARRIAGE_RETURN;
      pieces.push(
        text.subarray(keptFrom, start),
        ...(edited instanceof Uint8Array ? [edited] : []),
        isPlain ? LF : CRLF
      );
      keptFrom = next;
    }
    start = next;
  }
  return Buffer.concat([...pieces, text.subarray(keptFrom)]);
}

/** The chunk as NDJSON with each record on its line, from `first` up to but not including `end`. */
export function onTheirLines(chunk: Chunk, edits: Edits, first: number, end: number): Buffer {
  const records = new Map(linesOf(chunk.records).map((json, at) => [chunk.lines[at], json]));
  for (const { line, bytes, text } of chunk.rejected) {
    // What stands for a binary record is no JSON, so it stays rejected. XML may span lines.
    records.set(line, bytes ?? Buffer.from(text?.replace(/[\r\n]/g, ' ') ?? 'unreadable'));
  }
  const pieces: Uint8Array[] = [];
  for (let line = first; line < end; line++) {
    const record = edits.get(line) ?? records.get(line);
    if (record instanceof Uint8Array) pieces.push(record);
    pieces.push(LF);
  }
  return Buffer.concat(pieces);
}
