import { datesIn, type NameDate, timesOf } from './name-dates.ts';

/** A file's name, in forms that ever more names have in common. None minds case or compression. */
export interface FileName {
  readonly exact: string;
  /** Without its dates. */
  readonly undated: string;
  /** Without the digits that may be dates either. */
  readonly looselyUndated: string;
  /** Without its extension and words such as `corrected` or `v2`, but with its dates. */
  readonly original: string;
  /** Without any of those. */
  readonly stem: string;
  /** Its last date, sure or doubtful. */
  readonly date: NameDate | undefined;
  readonly hasSureDate: boolean;
  readonly saysCorrected: boolean;
}

const words = (choices: string): RegExp =>
  new RegExp(`(?<!\\p{L})(?:${choices})(?:[-_ ]?\\d{1,2})?(?![\\p{L}\\d])`, 'gu');

const CORRECTED = words(
  'corr|correct(?:ed|ions?)?|fix(?:ed)?|revis(?:ed|ion)|amend(?:ed|ment)|restated|replace(?:d|ment)|' +
    're-?(?:sen[dt]|run|issued?|upload(?:ed)?|export(?:ed)?|submit(?:ted)?)|' +
    'korr(?:ektur|igiert)?|berichtigt|corrig(?:ée?|ido)|corregido|corretto|gecorrigeerd'
);
/** These may as well mark the next file, as a browser's `orders (1).csv` does. */
const ANOTHER_VERSION = words(
  '(?:v|ver|version|rev)(?=[-_ ]?\\d)|new|neu|final|updated?|latest|copy(?: of)?|kopie'
);
/** No name holds a control character. */
const DATE = '\0';

export function parseFileName(name: string, received: string): FileName {
  const exact = name
    // So that `OrdersCorrected` has a word of its own.
    .replace(/(?<=\p{Ll})(?=Corrected|Correction|Fixed|Revised|Final|V\d)/gu, '_')
    .toLowerCase()
    .replace(/\.(gz|gzip|zip|zst|zstd|br|deflate)$/, '');
  const dates = datesIn(exact, Date.parse(received));
  const sure = dates.filter(({ start, sureEnd }) => sureEnd > start);
  const looselyUndated = masked(exact, dates, 'end');
  const stem = withoutVersion(looselyUndated.replaceAll(DATE, ' '));
  const digits = dates.map(({ start, end }) => exact.slice(start, end).replace(/[-_./: ]/g, ''));
  return {
    exact,
    undated: masked(exact, sure, 'sureEnd'),
    looselyUndated,
    original: [stem, ...digits].join(DATE),
    stem,
    date: dates.at(-1),
    hasSureDate: sure.length > 0,
    saysCorrected: exact.search(CORRECTED) >= 0,
  };
}

/** False unless both have a date. */
export function hasLaterDate({ date }: FileName, { date: other }: FileName): boolean {
  if (!date || !other) return false;
  const [time, otherTime] = timesOf(date, other);
  return time > otherTime;
}

/** Whether `name` is `other` with nothing new but words such as `corrected`, and further dates. */
export function extendsName(name: FileName, other: FileName): boolean {
  const dates = name.original.split(DATE);
  return name.stem === other.stem && other.original.split(DATE).every((it) => dates.includes(it));
}

function masked(name: string, dates: readonly NameDate[], until: 'end' | 'sureEnd'): string {
  return dates.reduceRight(
    (text, date) => text.slice(0, date.start) + DATE + text.slice(date[until]),
    name
  );
}

function withoutVersion(name: string): string {
  return name
    .replace(/\.(csv|tsv|txt|json|ndjson|jsonl|avro|xml|parquet)$/, '')
    .replace(/\(\d+\)/g, ' ')
    .replace(CORRECTED, ' ')
    .replace(ANOTHER_VERSION, ' ')
    .replace(/[-_./ ()[\]]+/g, ' ')
    .trim();
}
