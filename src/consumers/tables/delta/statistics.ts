// A file's statistics, as the log holds them.

import { type AddFile, rowCountOf, type Statistics } from './actions.ts';

type Values = Readonly<Record<string, unknown>>;

/** Those that find a file's rows by day, order or origin. Their bounds convert without loss. */
const KEY_COLUMNS = ['date', '_sequence', '_path', '_received'];

/** The rows of these files, or -1 if one does not tell. */
export function totalRows(files: Iterable<AddFile>): number {
  let rows = 0;
  for (const file of files) rows += rowCountOf(file) ?? Number.NaN;
  return Number.isNaN(rows) ? -1 : rows;
}

/**
 * The JSON of only the statistics that Lakegate itself uses, from parsed JSON or from a
 * checkpoint's struct. A missing bound costs a query a read, and never a row.
 */
export function keyStatistics(stats: Partial<Record<keyof Statistics, unknown>>): string {
  const pick = (values: unknown, names: readonly string[]): Values =>
    Object.fromEntries(names.map((name) => [name, plain(name, Object(values)[name])]));
  return JSON.stringify({
    numRecords: plain('numRecords', stats.numRecords),
    minValues: pick(stats.minValues, KEY_COLUMNS),
    maxValues: pick(stats.maxValues, KEY_COLUMNS),
    nullCount: pick(stats.nullCount, ['_unfit']),
  });
}

function plain(name: string, value: unknown): unknown {
  if (value instanceof Date) return value.toISOString().slice(0, name === 'date' ? 10 : undefined);
  return typeof value === 'bigint' ? Number(value) : (value ?? undefined);
}
