// Rows of a table are most of what is ever checked, and in WebAssembly their walk is twice as
// quick. It knows only kinds, lengths, bounds, lists and dates, and asks the walk about the rest.

import { LINE_FEED } from '../../../canonical/ascii.ts';
import { Kernel } from '../../../canonical/instance.ts';
import {
  ENDS,
  INPUT_END,
  Passes,
  PROGRAM,
  PROGRAM_BYTES,
  QUESTIONS,
  Rule,
  STRETCH,
  STRETCH_BYTES,
} from './kernel/protocol.ts';
import type { Spelling } from './reader.ts';
import { KINDS, type Member, type Shape } from './shape.ts';

/** See kernel/index.ts. */
interface FlatExports {
  screenRecords(size: number, named: number, required: number): number;
  endOfQuestions(): number;
}

/** As `Walk.value`, but undefined if the screen cannot tell. */
type Judge = (shape: Shape, start: number) => number | undefined;

/** A member out of its usual place is looked for among all of them. */
const MAX_MEMBERS = 128;
/** Less is walked before the kernel is set up. */
const MIN_BYTES = 1024;
const MAX_WORD = 2 ** 31 - 1;

let shared: { kernel: Kernel; words: Uint32Array } | undefined;

export class FlatScreen {
  /** Undefined for a schema that is not that of a flat record. */
  static of({ kinds, members, checks, logic }: Shape): FlatScreen | undefined {
    if (!(kinds & KINDS.object) || !members || checks || logic || members.names) return undefined;
    const named = [...members.byName.values()];
    const isFlat =
      named.length <= MAX_MEMBERS &&
      members.patterned.length === 0 &&
      !members.dependents &&
      // A key of no characters has no spelling in words.
      named.every(({ size, shape }) => size >= 4 && !shape.members && !shape.items);
    if (!isFlat) return undefined;
    const rules = [...named, { ...members.head, shape: members.others }];
    const program = programOf(rules);
    if (program.length > PROGRAM_BYTES) return undefined;
    return new FlatScreen(rules, members.required, program);
  }

  private constructor(
    private readonly rules: readonly Member[],
    private readonly required: number,
    private readonly program: Uint8Array
  ) {}

  /** For each of the first records, the offset of its line feed if it surely passes, or zero. */
  endsIn(ndjson: Uint8Array, judge: Judge): number[] {
    const ends: number[] = [];
    if (ndjson.length < MIN_BYTES) return ends;
    if (shared === undefined) {
      const kernel = new Kernel(INPUT_END - STRETCH, 0);
      shared = { kernel, words: new Uint32Array(kernel.bytes.buffer) };
    }
    const { kernel, words } = shared;
    const exports = kernel.exports as unknown as FlatExports;
    kernel.bytes.set(this.program, PROGRAM);
    for (let start = 0; ; ) {
      const stop = ndjson.lastIndexOf(LINE_FEED, start + STRETCH_BYTES - 1) + 1;
      if (stop <= start) return ends;
      kernel.bytes.set(ndjson.subarray(start, stop), STRETCH);
      const count = exports.screenRecords(stop - start, this.rules.length - 1, this.required);
      const questionsEnd = exports.endOfQuestions() / 4;
      for (let at = QUESTIONS / 4; at < questionsEnd; at += 3) {
        const { shape } = this.rules[words[at + 1] as number] as Member;
        const end = judge(shape, start + (words[at + 2] as number));
        if (end === undefined) return ends;
        if (end < 0) words[ENDS / 4 + (words[at] as number)] = 0;
      }
      for (let index = 0; index < count; index++) {
        const end = words[ENDS / 4 + index] as number;
        ends.push(end && start + end);
      }
      start = stop;
    }
  }
}

function programOf(members: readonly Member[]): Uint8Array {
  const rules = new Int32Array(Rule.Size * members.length);
  const bounds = new Float64Array(rules.buffer);
  const texts: Uint8Array[] = [];
  let address = PROGRAM + rules.byteLength;
  const place = (...spellings: Spelling[]): number => {
    const start = address;
    for (const text of spellings.map(textOf)) {
      texts.push(text);
      address += text.length;
    }
    return start;
  };
  members.forEach((member, index) => {
    const { listed = [], low, high, minLength, maxLength, logic } = member.shape;
    const at = Rule.Size * index;
    bounds[(at + Rule.Low) / 2] = low;
    bounds[(at + Rule.High) / 2] = high;
    rules[at + Rule.Key] = place(member);
    rules[at + Rule.IsRequired] = Number(member.isRequired);
    rules[at + Rule.Passes] = logic ? 0 : passesOf(member.shape);
    rules[at + Rule.MinLength] = Math.min(minLength, MAX_WORD);
    rules[at + Rule.MaxLength] = Math.min(maxLength, MAX_WORD);
    const isListed = !logic && member.shape.kinds & KINDS.string;
    const sure = isListed ? listed.filter(({ size }) => size >= 4) : [];
    rules[at + Rule.Listed] = place(...sure, { words: [], size: 0 });
  });
  return Buffer.concat([new Uint8Array(rules.buffer), ...texts]);
}

function passesOf({ kinds, checks, pattern, isDate }: Shape): number {
  const has = (kind: number): boolean => (kinds & kind) === kind;
  return (
    (has(KINDS.null) && !checks ? Passes.Null : 0) |
    (has(KINDS.boolean) && !checks ? Passes.Boolean : 0) |
    (has(KINDS.string) && !pattern ? (isDate ? Passes.Date : checks ? 0 : Passes.String) : 0) |
    (has(KINDS.integer) ? Passes.Integer : 0) |
    (has(KINDS.number) ? Passes.Fraction : 0)
  );
}

function textOf({ words, size }: Spelling): Uint8Array {
  const text = Buffer.alloc(4 + size);
  text.writeUInt32LE(size);
  for (const [index, word] of words.entries())
    text.writeInt32LE(word, Math.min(4 + 4 * index, size));
  return text;
}
