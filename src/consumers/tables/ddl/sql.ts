// How each engine quotes text and names, and what it calls a column's type.

import { DECIMAL } from '../columns/schema.ts';
import type { Column, ColumnType } from '../shapes.ts';

export interface Quoting {
  name(name: string): string;
  text(text: string): string;
}

export const STANDARD: Quoting = {
  name: (name) => `"${name.replaceAll('"', '""')}"`,
  text: (text) => `'${text.replaceAll("'", "''")}'`,
};

export const SPARK: Quoting = {
  name: (name) => `\`${name.replaceAll('`', '``')}\``,
  // Spark puts a variable's value in the place of `${…}` even inside a string.
  text: (text) => `'${text.replace(/['\\]|(?<=\$)\{/g, '\\$&')}'`,
};

export const T_SQL: Quoting = {
  name: (name) => `[${name.replaceAll(']', ']]')}]`,
  text: STANDARD.text,
};

export const comment = (text: string): string =>
  text
    .split(/\r\n?|\n/)
    .map((line) => `-- ${line}`.trimEnd())
    .join('\n');

const DECIMAL_TYPE = `DECIMAL(${DECIMAL.precision}, ${DECIMAL.scale})`;

const DUCKDB_TYPES: Partial<Record<ColumnType['type'], string>> = {
  long: 'BIGINT',
  decimal: DECIMAL_TYPE,
  double: 'DOUBLE',
  boolean: 'BOOLEAN',
  timestamp: 'TIMESTAMPTZ',
  date: 'DATE',
};

const SYNAPSE_TYPES: typeof DUCKDB_TYPES = {
  ...DUCKDB_TYPES,
  double: 'FLOAT',
  boolean: 'BIT',
  timestamp: 'DATETIME2(6)',
};

/** Synapse reads a nested column as JSON text. Without a UTF-8 collation it garbles all but ASCII. */
export const synapseType = ({ type }: ColumnType): string =>
  SYNAPSE_TYPES[type] ?? 'VARCHAR(MAX) COLLATE Latin1_General_100_BIN2_UTF8';

function duckdbType({ type, fields, element }: ColumnType): string {
  if (fields) {
    const members = fields.map((field) => `${STANDARD.name(field.name)} ${duckdbType(field)}`);
    return `STRUCT(${members.join(', ')})`;
  }
  if (!element) return DUCKDB_TYPES[type] ?? 'VARCHAR';
  return type === 'map' ? `MAP(VARCHAR, ${duckdbType(element)})` : `${duckdbType(element)}[]`;
}

/**
 * A DuckDB query of these Parquet files, with no extension. Its empty first half adds the columns
 * and nested fields that no file has.
 */
export function selectFromFiles(columns: readonly Column[], paths: readonly string[]): string {
  const nulls = columns.map((each) => `  NULL::${duckdbType(each)} AS ${STANDARD.name(each.name)}`);
  const empty = `SELECT\n${nulls.join(',\n')}\nWHERE false`;
  if (paths.length === 0) return empty;
  // DuckDB takes each path for a pattern.
  const list = paths.map((path) => `  ${STANDARD.text(path.replace(/[*?[]/g, '[$&]'))}`);
  return `${empty}
UNION ALL BY NAME
FROM read_parquet([\n${list.join(',\n')}\n], union_by_name = true, hive_partitioning = false)`;
}
