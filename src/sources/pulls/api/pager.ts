import { linesOf } from '../../../canonical/bytes.ts';
import type { Step } from '../steps/step.ts';
import { CountedList, type Counting, countingFrom, isRechecked } from './counted.ts';
import { seenAfter, type Window } from './paging.ts';
import { readPiece, storePiece } from './pieces.ts';
import { ndjsonOf } from './records.ts';

/** Where a run stands in one list of pages. */
export interface PagePosition {
  /** A link, a cursor or a number. Unset on the first page. */
  readonly next?: string | undefined;
  readonly seen?: readonly string[] | undefined;
  readonly counting?: Counting | undefined;
  /** A page that was read and not yet taken when its step had to end. */
  readonly ahead?: (Omit<Window, 'records'> & { readonly piece: string }) | undefined;
}

/** Goes through one list of pages, and tells which records to take. */
export class Pager {
  isDone = false;
  #next: string | undefined;
  #seen: readonly string[] | undefined;
  #counted: CountedList | undefined;

  constructor(private readonly step: Step) {}

  static async at(step: Step, { next, seen, counting, ahead }: PagePosition = {}): Promise<Pager> {
    const pager = new Pager(step);
    [pager.#next, pager.#seen] = [next, seen];
    const records = ahead ? linesOf((await readPiece(step, ahead.piece)).lines) : [];
    if (counting) pager.#count(counting, ahead && { ...ahead, records });
    return pager;
  }

  get at(): string | undefined {
    return this.#counted ? this.#counted.at : this.#next;
  }

  get isRereading(): boolean {
    return this.#counted?.isRereading ?? false;
  }

  get holdsPage(): boolean {
    return this.#counted?.ahead !== undefined;
  }

  get hasShifted(): boolean {
    return this.#counted?.state.hasShifted ?? false;
  }

  align(): boolean {
    return this.#counted?.align() ?? false;
  }

  accept(window: Window): readonly Uint8Array[] {
    const { step } = this;
    const whole = { records: window.records, followed: window, isDone: false };
    const { records, followed, isDone } = this.#counted?.accept(window) ?? whole;
    if (followed) this.#seen = seenAfter(step, followed, this.#seen);
    this.isDone = isDone || (followed !== undefined && this.#seen === undefined);
    this.#next = window.next;
    if (!this.#counted && window.next !== undefined && isRechecked(step, window.next)) {
      this.#count(countingFrom(window));
    }
    return records;
  }

  async store(): Promise<PagePosition> {
    const position = { next: this.#next, seen: this.#seen, counting: this.#counted?.state };
    if (this.#counted?.ahead === undefined) return position;
    const { at, next, records } = this.#counted.ahead;
    const piece = await storePiece(this.step, [{ lines: ndjsonOf(records) }]);
    return { ...position, ahead: { at, next, piece } };
  }

  #count(counting: Counting, ahead?: Window): void {
    this.#counted = new CountedList(counting, this.step.pull.paging?.type === 'offset', ahead);
  }
}
