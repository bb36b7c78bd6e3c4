// A result as a table or as JSON. No number passes through a double, and no time through a Date.

import type { DuckDBResult, DuckDBValue } from '@duckdb/node-api';
import { print, printable } from '../terminal.ts';

/** A longer value is printed whole, and pushes the rest of its line aside. */
const MAX_PADDED_WIDTH = 60;

type DuckDB = typeof import('@duckdb/node-api');

export async function printResult(result: DuckDBResult, isJson: boolean): Promise<void> {
  const duckdb = await import('@duckdb/node-api');
  const names = result.deduplicatedColumnNames();
  const chunks = async function* (): AsyncGenerator<string[][]> {
    for await (const rows of result.yieldRows()) {
      yield rows.map((row) => row.map((value) => jsonOf(duckdb, value)));
    }
  };
  await (isJson ? printJson : printTable)(names, chunks());
}

async function printJson(names: string[], chunks: AsyncIterable<string[][]>): Promise<void> {
  const keys = names.map((name) => JSON.stringify(name));
  let start = '[';
  for await (const rows of chunks) {
    const objects = rows.map(
      (row) => `{${row.map((json, at) => `${keys[at]}:${json}`).join(',')}}`
    );
    // JSON leaves the controls from U+007F on as they are, and a terminal obeys some.
    const text = `${start}${objects.join(',\n')}`.replace(/[\x7f-\x9f]/g, escaped);
    if (!(await print(text))) return;
    start = ',\n';
  }
  await print(start === '[' ? '[]\n' : ']\n');
}

const escaped = (control: string): string => `\\u00${control.charCodeAt(0).toString(16)}`;

/** The first rows decide the columns' widths, so that a result of any size can pass through. */
async function printTable(names: string[], chunks: AsyncIterable<string[][]>): Promise<void> {
  let layout: Layout | undefined;
  for await (const rows of chunks) {
    const header = layout ? '' : headerOf(names, layoutOf(names, rows));
    layout ??= layoutOf(names, rows);
    const lines = rows.map((row) => lineOf(row.map(textOf), layout as Layout));
    if (!(await print(header + lines.join('')))) return;
  }
  if (!layout) await print(headerOf(names, layoutOf(names, [])));
}

type Layout = readonly { readonly width: number; readonly isNumber: boolean }[];

function layoutOf(names: string[], rows: string[][]): Layout {
  return names.map((name, at) => {
    const cells = rows.map((row) => row[at] as string);
    const widest = Math.max(0, ...cells.map((json) => textOf(json).length));
    return {
      width: Math.max(name.length, Math.min(widest, MAX_PADDED_WIDTH)),
      isNumber: cells.some((json) => /^[-\d]/.test(json)),
    };
  });
}

function headerOf(names: string[], layout: Layout): string {
  const rules = layout.map(({ width }) => '-'.repeat(width));
  return lineOf(names.map(printable), layout) + lineOf(rules, layout);
}

function lineOf(cells: string[], layout: Layout): string {
  const padded = layout.map(({ width, isNumber }, at) => {
    const cell = cells[at] as string;
    return isNumber ? cell.padStart(width) : cell.padEnd(at < cells.length - 1 ? width : 0);
  });
  return `${padded.join('  ')}\n`;
}

const textOf = (json: string): string =>
  json === 'null' ? 'NULL' : printable(json.startsWith('"') ? JSON.parse(json) : json);

function jsonOf(duckdb: DuckDB, value: DuckDBValue): string {
  const inner = (each: DuckDBValue): string => jsonOf(duckdb, each);
  const object = (entries: [string, DuckDBValue][]): string =>
    `{${entries.map(([key, each]) => `${JSON.stringify(key)}:${inner(each)}`).join(',')}}`;
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (value instanceof duckdb.DuckDBDecimalValue) {
    return value.scale > 0 ? String(value).replace(/\.?0*$/, '') : String(value);
  }
  if (value instanceof duckdb.DuckDBTimestampTZValue) {
    // Its own text is in this machine's time zone.
    const text = String(duckdb.timestampValue(value.micros));
    return JSON.stringify(text.replace(/^(\S+) ([\d:.]+)$/, '$1T$2Z'));
  }
  if (value instanceof duckdb.DuckDBStructValue) return object(Object.entries(value.entries));
  if (value instanceof duckdb.DuckDBMapValue) {
    return object(value.entries.map((entry) => [String(entry.key), entry.value]));
  }
  if ('items' in value) return `[${value.items.map(inner).join(',')}]`;
  return JSON.stringify(String(value));
}
