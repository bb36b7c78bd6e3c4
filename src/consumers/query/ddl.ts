import { type ColumnType, PARTITION, PRECISION, SCALE } from './columns/column.ts';
import type { Table } from './status.ts';

export const DIALECTS = ['duckdb', 'spark', 'synapse'] as const;
export type Dialect = (typeof DIALECTS)[number];

const DECIMAL = `DECIMAL(${PRECISION}, ${SCALE})`;
// Without a UTF-8 collation, Synapse garbles all but ASCII.
const SYNAPSE_TEXT = 'VARCHAR(MAX) COLLATE Latin1_General_100_BIN2_UTF8';

const TYPES: Readonly<Record<ColumnType, Record<Dialect, string>>> = {
  string: { duckdb: 'VARCHAR', spark: 'STRING', synapse: SYNAPSE_TEXT },
  json: { duckdb: 'VARCHAR', spark: 'STRING', synapse: SYNAPSE_TEXT },
  long: { duckdb: 'BIGINT', spark: 'BIGINT', synapse: 'BIGINT' },
  decimal: { duckdb: DECIMAL, spark: DECIMAL, synapse: DECIMAL },
  double: { duckdb: 'DOUBLE', spark: 'DOUBLE', synapse: 'FLOAT' },
  boolean: { duckdb: 'BOOLEAN', spark: 'BOOLEAN', synapse: 'BIT' },
  timestamp: { duckdb: 'TIMESTAMPTZ', spark: 'TIMESTAMP', synapse: 'DATETIME2(6)' },
  date: { duckdb: 'DATE', spark: 'DATE', synapse: 'DATE' },
};

/**
 * The statement that makes a stream's files a table. `root` stands for the container. Names need no
 * escaping, since columns and streams have none of the characters that quote them.
 */
export function ddlOf(table: Table, dialect: Dialect, root = rootOf(table.container)): string {
  const name = table.folder.split('/').slice(1, 3).join('_').replace(/\W/g, '_');
  const folder = `${root.replace(/\/+$/, '')}/${table.folder}`;
  const quote = dialect === 'spark' ? (text: string) => text.replace(/['\\]/g, '\\$&') : doubled;
  const files = `'${quote(folder)}${PARTITION}=*/*.parquet'`;
  const list = (line: (column: string, type: string) => string): string =>
    table.columns.map((each) => `  ${line(each.name, TYPES[each.type][dialect])}`).join(',\n');
  switch (dialect) {
    case 'duckdb':
      // The empty first half gives the view those columns too that no file has yet.
      return `CREATE OR REPLACE VIEW "${name}" AS
SELECT
${list((column, type) => `NULL::${type} AS "${column}"`)}
WHERE false
UNION ALL BY NAME
FROM read_parquet(${files}, hive_partitioning = true, union_by_name = true);`;
    case 'spark':
      return `CREATE TABLE \`${name}\` (
${list((column, type) => `\`${column}\` ${type}`)},
  \`${PARTITION}\` DATE
) USING PARQUET
PARTITIONED BY (\`${PARTITION}\`)
LOCATION '${quote(folder)}';
MSCK REPAIR TABLE \`${name}\`;`;
    case 'synapse':
      return `CREATE OR ALTER VIEW [${name}] AS
SELECT *, CAST(files.filepath(1) AS DATE) AS [${PARTITION}]
FROM OPENROWSET(BULK ${files}, FORMAT = 'PARQUET') WITH (
${list((column, type) => `[${column}] ${type}`)}
) AS files;`;
  }
}

const doubled = (text: string): string => text.replaceAll("'", "''");

/** An emulator has no `dfs` endpoint, and DuckDB reaches it as `az://` with a connection string. */
function rootOf(container: string): string {
  const { hostname, pathname } = new URL(container);
  const name = pathname.split('/').at(-1);
  if (!hostname.includes('.blob.')) return `az://${name}`;
  return `abfss://${name}@${hostname.replace('.blob.', '.dfs.')}`;
}
