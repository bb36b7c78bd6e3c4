import Big from 'big.js';
import { valueAt } from '../../../canonical/walk.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Incremental } from '../../../operations/config/settings/pull-api.ts';
import type { Run } from '../run.ts';
import { note } from '../steps/step.ts';
import { likelyField, misconfigured } from './likely.ts';
import { scalarAt } from './records.ts';

export interface Cursor {
  /** The field, or the format of the time, that the value is of. */
  readonly kind: string;
  /** What the next run asks from. */
  value: string;
  /** The greatest value so far, where the cursor had to stay behind it. */
  greatest?: string | undefined;
  /** In state of format 1: digests of the records that have just this value. */
  edge?: string[] | undefined;
}

/**
 * A record may change after its page was read, and the cursor must not pass that change. Only a
 * value that the source had before the run read its second page is sure to be earlier.
 */
interface Progress extends Cursor {
  /** The greatest value of the first page and of earlier runs. */
  settled?: string | undefined;
  /** The greatest value that is not a time during the run. */
  timely?: string | undefined;
  previous?: string | undefined;
  /** Unless a source sorts by the field, a change does not move its record ahead of the run. */
  isUnsorted?: boolean | undefined;
  /** By the source's clock, in seconds. Set once the first page is read. */
  began?: number | undefined;
}

/** An answer's `Date` is in whole seconds, and later than the query behind it. */
const DATE_SLACK_SECONDS = 2;
const DAY_SECONDS = 24 * 3600;
const NUMBER = /^-?\d+(\.\d+)?(e-?\d+)?$/i;
const TIME = /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:?\d\d)?$/;

/** Numbers and times by their exact value, and all else as text. */
export function compare(a: string, b: string): number {
  const [x, y] = [amountOf(a), amountOf(b)];
  return x && y ? x.cmp(y) : Number(a > b) - Number(a < b);
}

function amountOf(text: string): Big | undefined {
  if (NUMBER.test(text)) return new Big(text);
  const [, whole, fraction = '0', zone = 'Z'] = TIME.exec(text) ?? [];
  const ms = Date.parse(whole ? whole + zone : /^\d{4}-\d\d-\d\d(T|$)/.test(text) ? text : '');
  return Number.isNaN(ms) ? undefined : new Big(ms / 1000).plus(`0.${fraction}`);
}

function spell(time: string, { format = 'date-time' }: Incremental): string {
  const date = new Date(time);
  if (format === 'milliseconds') return String(+date);
  if (format === 'seconds') return String(Math.floor(+date / 1000));
  return format === 'date'
    ? date.toISOString().slice(0, 10)
    : `${date.toISOString().slice(0, 19)}Z`;
}

const kindOf = ({ field, format = 'date-time' }: Incremental): string => field ?? format;

const greater = (a: string | undefined, b: string | undefined): string | undefined =>
  a === undefined || (b !== undefined && compare(b, a) > 0) ? b : a;

/** A cursor from other settings could lie far ahead, and so pass over records. */
export const cursorFor = (settings: Incremental, stored?: Cursor): Cursor | undefined =>
  stored?.kind === kindOf(settings) ? stored : undefined;

/** What outlasts the run. */
export const cursorOf = ({ kind, value, greatest, edge }: Cursor): Cursor => ({
  kind,
  value,
  greatest,
  edge,
});

/** The stretch of a source that one run asks for, and the cursor that it leaves. */
export class Range {
  readonly #end: string | undefined;
  readonly #cursor: Cursor | undefined;
  readonly #edge: ReadonlySet<string>;
  readonly #progress: Omit<Progress, 'kind' | 'value'>;

  constructor(
    private readonly settings: Incremental,
    private readonly run: Run,
    stored: Cursor | undefined,
    reached: Progress | undefined
  ) {
    const { field } = settings;
    const cursor = cursorFor(settings, stored);
    const end = run.to ?? (field === undefined && !run.from ? run.started : undefined);
    this.#end = end && spell(end, settings);
    this.#cursor = cursor;
    this.#edge = new Set(run.from ? [] : cursor?.edge);
    const settled = greater(cursor?.value, cursor?.greatest);
    this.#progress = { settled, greatest: settled, ...reached };
  }

  queryOf(isCovered: boolean): Record<string, string | undefined> {
    const { settings, run } = this;
    const { param, until, start } = settings;
    const cursor = isCovered ? this.#cursor?.value : undefined;
    const since = run.from ? spell(run.from, settings) : (cursor ?? start?.toString());
    return { [param]: since, ...(until && { [until]: this.#end }) };
  }

  /** Undefined in a backfill, and while no record has had the field. */
  get reached(): Progress | undefined {
    const { settings, run } = this;
    const kind = kindOf(settings);
    if (run.from) return undefined;
    if (settings.field === undefined) return { kind, value: this.#end as string };
    const { settled, timely, isUnsorted } = this.#progress;
    const value = isUnsorted ? settled : greater(settled, timely);
    const edge = value === this.#cursor?.value ? this.#cursor?.edge : undefined;
    return value === undefined ? undefined : { ...this.#progress, kind, value, edge };
  }

  /** The records of a page that belong to this run. The cursor moves up to them. */
  take(records: readonly Uint8Array[], headers: Headers): readonly Uint8Array[] {
    const { field } = this.settings;
    if (field === undefined || records.length === 0) return records;
    const values = records.map((record) => scalarAt(record, field));
    if (values.every((value) => value === undefined)) return this.#withoutField(records, field);
    if (this.run.from) {
      const isPast = (value?: string): boolean =>
        value !== undefined && this.#end !== undefined && compare(value, this.#end) >= 0;
      return records.filter((_, index) => !isPast(values[index]));
    }
    this.#moveUp(values, (Date.parse(headers.get('date') ?? '') || Date.now()) / 1000);
    if (this.#edge.size === 0) return records;
    return records.filter((record) => !this.#edge.has(sha256(record).slice(0, 16)));
  }

  #moveUp(values: readonly (string | undefined)[], now: number): void {
    const progress = this.#progress;
    const { began } = progress;
    const isDuringRun = (seconds: number): boolean =>
      began !== undefined && seconds > began && seconds < now + DAY_SECONDS;
    for (const value of values) {
      if (value === undefined) continue;
      if (progress.previous && compare(value, progress.previous) < 0) progress.isUnsorted = true;
      progress.previous = value;
      progress.greatest = greater(progress.greatest, value);
      const amount = began === undefined ? 0 : Number(amountOf(value));
      if (!isDuringRun(amount) && !isDuringRun(amount / 1000)) {
        progress.timely = greater(progress.timely, value);
      }
    }
    if (began !== undefined) return;
    Object.assign(progress, { settled: progress.greatest, began: now - DATE_SLACK_SECONDS });
  }

  #withoutField(records: readonly Uint8Array[], field: string): readonly Uint8Array[] {
    const hasMatched =
      this.#progress.greatest !== undefined || records.some((each) => valueAt(each, field));
    const likely = hasMatched ? undefined : likelyField(records[0] as Uint8Array, field);
    if (likely !== undefined) {
      throw misconfigured(`No record has incremental.field, "${field}". Is it "${likely}"?`);
    }
    note(this.run, 'No record of a page has incremental.field.');
    return records;
  }
}
