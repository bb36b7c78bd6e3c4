import type { RecordViolations, Violation } from '../../contract.ts';
import { EffortSpent } from './effort.ts';
import { violationsOf } from './messages.ts';
import type { Faults, Program } from './program.ts';
import { Session } from './session.ts';
import {
  MAX_TEXT_BYTES,
  MAX_TOKEN_BYTES,
  parseInWindows,
  TooLong,
  WHOLE_BYTES,
} from './windowed.ts';

const MAX_VIOLATIONS = 100;
const BASE_STEPS = 10_000_000;
const STEPS_PER_BYTE = 30;
/** At up to 50 ns a step, this refuses a payload well before a Worker's 30 s of CPU run out. */
const MAX_STEPS = 300_000_000;
/** Objects take up to so many times the size of their JSON. */
const OBJECT_GROWTH = 30;
/** A long string with escapes is held twice while it is parsed, at two bytes a character. */
const TEXT_GROWTH = 4;

/** Stands for a verdict that would take too long to reach. */
export const TOO_COSTLY: Violation = {
  pointer: '',
  keyword: 'effort',
  message: 'takes too much work to check against this contract',
};

/** Stands for a verdict that would take too much memory to reach. */
export const TOO_LARGE: Violation = {
  pointer: '',
  keyword: 'size',
  message:
    `has a string past ${MAX_TEXT_BYTES / 2 ** 20} MiB under a pattern or a format, ` +
    `or a name or number past ${MAX_TOKEN_BYTES / 1024} KiB`,
};

/** The most memory that an engine takes for so many bytes, besides those bytes. */
export function engineBytes(size: number): number {
  if (size <= WHOLE_BYTES) return OBJECT_GROWTH * size;
  return OBJECT_GROWTH * WHOLE_BYTES + TEXT_GROWTH * Math.min(size, MAX_TEXT_BYTES);
}

const decoder = new TextDecoder();

/** Runs a program on JSON. It is synchronous, so one instance serves every request. */
export class Engine {
  readonly #session: Session;

  constructor(program: Program) {
    this.#session = new Session(program);
  }

  /** Past `WHOLE_BYTES`, the text must have no white space. */
  document(json: Uint8Array): Violation[] {
    const { effort, numbers } = this.#session;
    const parse = (bytes: Uint8Array, open: string, close: string): unknown => {
      effort.spend(bytes.length);
      if (open === '') this.#session.forgetScalars();
      return numbers.parse(open + decoder.decode(bytes) + close);
    };
    effort.left = Math.min(BASE_STEPS + STEPS_PER_BYTE * json.length, MAX_STEPS);
    const read = (): unknown =>
      json.length > WHOLE_BYTES ? parseInWindows(json, parse) : parse(json, '', '');
    return this.#judge(read, MAX_VIOLATIONS) ?? [];
  }

  /** At most `WHOLE_BYTES` of records, with up to `limit` violations for each that fails. */
  records(ndjson: Uint8Array, limit: number): { count: number; failed: RecordViolations[] } {
    const { effort, numbers } = this.#session;
    const text = decoder.decode(ndjson);
    const failed: RecordViolations[] = [];
    let count = 0;
    let spare = BASE_STEPS;
    for (let start = 0; start < text.length; count++) {
      const end = text.indexOf('\n', start) + 1 || text.length;
      const line = text.slice(start, end);
      // Records share their spare steps, and a costly one cannot take them all.
      spare = Math.floor(spare / 2);
      effort.left = spare + STEPS_PER_BYTE * line.length;
      const violations = this.#judge(() => numbers.parse(line), limit);
      if (violations) failed.push({ index: count, violations });
      spare += Math.max(effort.left, 0);
      start = end;
    }
    return { count, failed };
  }

  /** The first run stops at one fault. Only a value that fails pays for the full account. */
  #judge(read: () => unknown, limit: number): Violation[] | undefined {
    let faults: Faults | undefined;
    try {
      const value = read();
      faults = this.#session.run(value, 1);
      faults &&= this.#session.run(value, MAX_VIOLATIONS);
    } catch (error) {
      const isTooCostly = error instanceof EffortSpent || error instanceof RangeError;
      if (!isTooCostly && !(error instanceof TooLong)) throw error;
      if (!faults) return [isTooCostly ? TOO_COSTLY : TOO_LARGE];
    } finally {
      this.#session.numbers.release();
    }
    return faults && violationsOf(faults, limit);
  }
}
