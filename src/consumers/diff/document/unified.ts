import { lineCount, lineStarts } from '../bytes.ts';
import { alignEqual, allOf, type Gap, gapsOf, type Items } from './align.ts';
import { type DiffLimits, tooLarge } from './limits.ts';
import { Output, OutputFull } from './output.ts';
import type { Difference } from './patch.ts';
import { Text } from './text.ts';

const CONTEXT = 3;

/** Canonical, so it is empty or ends with a line feed. */
export interface NamedText {
  readonly name: string;
  readonly text: Uint8Array;
}

/** A unified diff of two texts that differ, as `patch -p1` and `git apply` take it. */
export function unifiedOf(before: NamedText, after: NamedText, limits: DiffLimits): Difference {
  const from = linesOf(before.text, limits.lines, limits);
  const to = linesOf(after.text, limits.lines - from.starts.length, limits);
  const effort = { left: limits.effort };
  const partners = alignEqual(from, to, effort);
  const output = new Output(limits.bytes);
  const write = (mark: string, { text, starts, ends }: Items, first: number, end: number): void => {
    for (let line = first; line < end; line++) {
      output.text(mark);
      output.bytes(text.bytes.subarray(starts[line], ends[line]));
    }
  };
  try {
    output.text(`--- ${label('a', before)}\n+++ ${label('b', after)}\n`);
    for (const hunk of hunksOf(gapsOf(partners, allOf(from, to)), from.starts.length)) {
      output.text(`@@ -${range(hunk.a, hunk.aEnd)} +${range(hunk.b, hunk.bEnd)} @@\n`);
      let next = hunk.a;
      for (const gap of gapsOf(partners, hunk)) {
        write(' ', from, next, gap.a);
        write('-', from, gap.a, gap.aEnd);
        write('+', to, gap.b, gap.bEnd);
        next = gap.aEnd;
      }
      write(' ', from, next, hunk.aEnd);
    }
  } catch (thrown) {
    if (!(thrown instanceof OutputFull)) throw thrown;
    throw tooLarge(`The unified diff is larger than ${limits.bytes} bytes.`, limits.bytes);
  }
  return { bytes: output.finish(), isCoarse: effort.left < 0 };
}

function linesOf(text: Uint8Array, most: number, { lines }: DiffLimits): Items {
  const count = lineCount(text);
  if (count > most) throw tooLarge(`The two sides have more than ${lines} lines.`, lines);
  const bounds = lineStarts(text, count);
  return { text: new Text(text), starts: bounds.subarray(0, -1), ends: bounds.subarray(1) };
}

/** Gaps with their context, joined where that would touch. */
function* hunksOf(gaps: Iterable<Gap>, lineCount: number): Generator<Gap> {
  let open: Gap | undefined;
  for (const gap of gaps) {
    const lead = Math.min(CONTEXT, gap.a);
    const trail = Math.min(CONTEXT, lineCount - gap.aEnd);
    if (open && gap.a - lead > open.aEnd) {
      yield open;
      open = undefined;
    }
    const { a, b } = open ?? { a: gap.a - lead, b: gap.b - lead };
    open = { a, b, aEnd: gap.aEnd + trail, bEnd: gap.bEnd + trail };
  }
  if (open) yield open;
}

/** An empty range is named by the line before it. */
function range(first: number, end: number): string {
  return `${end === first ? first : first + 1},${end - first}`;
}

function label(prefix: string, { name }: NamedText): string {
  const path = `${prefix}/${name.replace(/^\.?\//, '')}`;
  return /[\s"\\\p{Cc}]/u.test(path) ? JSON.stringify(path) : path;
}
