import { LakegateError } from '../../../base/errors/error.ts';
import { rowSplitter } from '../dialect.ts';
import type { CsvSettings } from '../settings.ts';
import type { CsvColumn } from './columns.ts';
import type { Layout } from './layout.ts';
import { type Head, sampleRows } from './sample.ts';

/** Read without its escapes, such a file would land `\\` and `\N` as text and lose rows to `\"`. */
export function refuseUnnamedEscapes(
  data: Head,
  { dialect }: Layout,
  columns: readonly CsvColumn[],
  { escape: setting, nullValues }: CsvSettings
): void {
  if (setting !== undefined || dialect.delimiter === '\\' || !/\\[N"]/.test(data.text)) return;
  const split = rowSplitter({ ...dialect, escape: '\\' });
  const isText = (index: number): boolean => columns[index]?.types.includes('string') === true;
  let { start } = data;
  for (const { cells, problem, next, line } of sampleRows(data, dialect, Infinity)) {
    const text = data.text.slice(start, next).trim();
    start = next;
    const hasNull =
      !nullValues?.includes('\\N') && cells.some((cell, at) => cell === '\\N' && isText(at));
    const hasQuote = problem && text.includes('\\"') && split(text).quotes === 'closed';
    if (!hasNull && !hasQuote) continue;
    const message = `Line ${line} has ${hasNull ? '\\N' : '\\"'}, as MySQL and PostgreSQL write it. Set csv.escape to '\\', or to false if a backslash is ordinary text`;
    throw new LakegateError('csv_ambiguous_layout', message, { line });
  }
}
