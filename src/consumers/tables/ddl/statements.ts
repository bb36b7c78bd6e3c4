// The SQL that makes a table known to an engine, and the SQL that follows its changes.

import type { TableLayout } from '../shapes.ts';
import { comment, SPARK, STANDARD, selectFromFiles, synapseType, T_SQL } from './sql.ts';

export const DIALECTS = ['duckdb', 'databricks', 'fabric', 'synapse', 'trino', 'spark'] as const;
export type Dialect = (typeof DIALECTS)[number];

export interface DdlOptions {
  /** Stands for the container. */
  readonly root?: string | undefined;
  /** `schema` or `catalog.schema`. */
  readonly schema?: string | undefined;
  /** For DuckDB: a view of `files` as they are now, which needs no Delta extension. */
  readonly snapshot?: boolean | undefined;
}

interface Target extends DdlOptions {
  readonly table: TableLayout;
  readonly root: string;
  readonly location: string;
  /** The catalog and the schema, as far as they are named. */
  readonly parents: readonly string[];
}

/** No rewrite changes their types or their values, so a copy of them never goes stale. */
const COPIED = ['_sequence', '_id', '_path', '_ordinal', '_received', '_record'];

export const copyNameOf = (name: string): string => `${name}_copy`;

const qualified = (quoting: typeof STANDARD, { parents }: Target, name: string): string =>
  [...parents, name].map(quoting.name).join('.');

const STATEMENTS: Record<Dialect, (target: Target) => string> = {
  duckdb(target) {
    const { table, root, location, snapshot } = target;
    const view = `CREATE OR REPLACE VIEW ${qualified(STANDARD, target, table.name)} AS`;
    if (!snapshot) return `${view} FROM delta_scan(${STANDARD.text(location)});`;
    const paths = (table.files ?? []).map(({ path }) => `${root}/${path}`);
    const note = comment(`Version ${table.version ?? 'none'}. Later rows do not show.`);
    return `${note}\n${view}\n${selectFromFiles(table.columns, paths)};`;
  },

  databricks(target) {
    const url = SPARK.text(`${target.root}/tables`);
    return `${comment(`Unity Catalog needs an external location first, once for all tables:
CREATE EXTERNAL LOCATION lakegate URL ${url} WITH (STORAGE CREDENTIAL your_credential);`)}
${STATEMENTS.spark(target)}`;
  },

  spark(target) {
    const name = qualified(SPARK, target, target.table.name);
    return `CREATE TABLE IF NOT EXISTS ${name} USING DELTA LOCATION ${SPARK.text(target.location)};`;
  },

  fabric(target) {
    const { name, container, folder, columns } = target.table;
    const { origin, pathname } = new URL(container);
    const lines = [
      "In the lakehouse's Tables, add a shortcut to Azure Data Lake Storage Gen2:",
      `  Name: ${name}`,
      `  URL:  ${origin.replace('.blob.', '.dfs.')}`,
      `  Path: ${pathname}/${folder.slice(0, -1)}`,
    ];
    const nested = columns.filter(({ fields, element }) => fields ?? element).length;
    if (nested > 0) {
      lines.push(
        `The SQL endpoint hides nested columns (${nested} here). Set query.nested: flatten.`
      );
    }
    return `${comment(lines.join('\n'))}\nSELECT TOP 100 * FROM ${qualified(T_SQL, target, name)};`;
  },

  synapse(target) {
    const { name, columns } = target.table;
    const list = columns.map((column) => `  ${T_SQL.name(column.name)} ${synapseType(column)}`);
    return `CREATE OR ALTER VIEW ${qualified(T_SQL, target, name)} AS
SELECT * FROM OPENROWSET(BULK ${T_SQL.text(`${target.location}/`)}, FORMAT = 'DELTA') WITH (
${list.join(',\n')}
) AS [rows];
GO`;
  },

  trino({ table, location, parents }) {
    const [catalog = '', schema = ''] = parents;
    return `${comment('The catalog needs delta.register-table-procedure.enabled=true.')}
CALL ${STANDARD.name(catalog)}.system.register_table(
  schema_name => ${STANDARD.text(schema.toLowerCase())},
  table_name => ${STANDARD.text(table.name.toLowerCase())},
  table_location => ${STANDARD.text(location)}
);`;
  },
};

/** A table that loses or rewrites rows gets `incrementalSql` too, as a comment. */
export function ddlOf(table: TableLayout, dialect: Dialect, options: DdlOptions = {}): string {
  const statement = STATEMENTS[dialect](targetOf(table, dialect, options));
  if (table.appendOnly) return statement;
  const advice = `Rows of ${table.stream} get replaced or rewritten, which stops a streaming read.
To load it step by step, use this, which "lakegate ddl --incremental" prints ready to run:`;
  const recipe = incrementalSql(table, dialect, options).replace(/^-- .*\n/gm, '');
  return `${statement}\n\n${comment(`${advice}\n\n${recipe}`)}`;
}

/**
 * Keeps a copy of the table up to date. It is one statement, so that a correction's removals and its
 * new rows reach the copy together, and the copy itself tells where to resume.
 */
export function incrementalSql(
  table: TableLayout,
  dialect: Dialect,
  options: DdlOptions = {}
): string {
  const target = targetOf(table, dialect, options);
  const quoting = dialect === 'duckdb' || dialect === 'trino' ? STANDARD : SPARK;
  // A view of Synapse's SQL pool does not show in its Spark pool.
  const source =
    dialect === 'synapse'
      ? `delta.${SPARK.name(target.location)}`
      : qualified(quoting, target, table.name);
  const copy = qualified(quoting, target, copyNameOf(table.name));
  const columns = COPIED.join(', ');
  const where = dialect === 'fabric' || dialect === 'synapse' ? ' in a Spark notebook' : '';
  return `${comment(`Run this${where} as often as you like. It adds the new rows and drops those that are gone.`)}
CREATE TABLE IF NOT EXISTS ${copy}${quoting === SPARK ? ' USING DELTA' : ''} AS
SELECT ${columns} FROM ${source} WHERE false;
MERGE INTO ${copy} AS kept
USING (
  SELECT ${columns} FROM ${source}
  WHERE _sequence > (SELECT coalesce(max(_sequence), 0) FROM ${copy})
  UNION ALL
  SELECT ${columns} FROM ${copy} AS copied
  WHERE NOT EXISTS (SELECT 1 FROM ${source} AS live WHERE live._sequence = copied._sequence)
) AS changed
ON kept._sequence = changed._sequence
WHEN MATCHED THEN DELETE
WHEN NOT MATCHED THEN INSERT (${columns})
VALUES (${COPIED.map((column) => `changed.${column}`).join(', ')});`;
}

function targetOf(table: TableLayout, dialect: Dialect, options: DdlOptions): Target {
  const root = (options.root ?? rootOf(table.container)).replace(/\/+$/, '');
  const named = options.schema?.split('.') ?? [];
  // Trino's procedure is called in a catalog, and takes a schema.
  const defaults = dialect === 'trino' ? ['delta', 'default'].slice(0, 2 - named.length) : [];
  const location = `${root}/${table.folder.slice(0, -1)}`;
  return { ...options, table, root, location, parents: [...defaults, ...named] };
}

/** An emulator has no `dfs` endpoint, and DuckDB reaches it as `az://` with a connection string. */
function rootOf(container: string): string {
  const { hostname, pathname } = new URL(container);
  const name = pathname.split('/').at(-1);
  if (!hostname.includes('.blob.')) return `az://${name}`;
  return `abfss://${name}@${hostname.replace('.blob.', '.dfs.')}`;
}
