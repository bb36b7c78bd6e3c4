// The SQL that makes a table known to an engine, and the SQL that follows its changes.

import type { TableLayout } from '../shapes.ts';
import { isKeyed, selectCurrent, whereCurrent } from './current.ts';
import { currentNameOf } from './names.ts';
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

/** No rewrite changes their types, and only an erasure or a redaction edits `_record`. */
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

/** The view of each key's newest version. It comes after the table's own statement. */
function currentView(target: Target, dialect: Dialect): string {
  const { table } = target;
  const isTSql = dialect === 'fabric' || dialect === 'synapse';
  const quoting = isTSql ? T_SQL : quotingOf(dialect);
  const view = qualified(quoting, target, currentNameOf(table.name));
  const nested = dialect === 'fabric' ? 'hidden' : dialect === 'synapse' ? 'json' : 'struct';
  const select = selectCurrent(table, qualified(quoting, target, table.name), quoting, nested);
  if (!isTSql) return `CREATE OR REPLACE VIEW ${view} AS\n${select};`;
  // A view must be alone in its batch.
  return `${dialect === 'fabric' ? 'GO\n' : ''}CREATE OR ALTER VIEW ${view} AS\n${select};\nGO`;
}

/** A table that loses or rewrites rows gets `incrementalSql` too, as a comment. */
export function ddlOf(table: TableLayout, dialect: Dialect, options: DdlOptions = {}): string {
  const target = targetOf(table, dialect, options);
  const view = isKeyed(table) ? `\n\n${currentView(target, dialect)}` : '';
  const statement = STATEMENTS[dialect](target) + view;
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
  const effect = 'It adds the new rows and drops those that are gone.';
  const { source, copy, create } = copying(target, dialect, table.name, COPIED, effect);
  const columns = COPIED.join(', ');
  return `${create}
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

/** Keeps a table of each key's newest version, and writes only the keys that have changed. */
export function materializedSql(
  table: TableLayout,
  dialect: Dialect,
  options: DdlOptions = {}
): string {
  const target = targetOf(table, dialect, options);
  const names = ['_key', ...COPIED];
  const effect = "It brings each key's row up to date, and drops the keys that are gone.";
  const { source, copy, create } = copying(
    target,
    dialect,
    currentNameOf(table.name),
    names,
    effect
  );
  const columns = names.join(', ');
  const live = `SELECT ${columns} FROM ${source}\n${whereCurrent(source)}`;
  // A correction or an erasure can bring back an earlier row, so `_sequence` gives no place to resume.
  // A redaction changes a row's record, and nothing else of it.
  return `${create}
MERGE INTO ${copy} AS kept
USING (
  SELECT coalesce(live._key, copied._key) AS _key,
    ${names
      .slice(1)
      .map((name) => `live.${name}`)
      .join(', ')}
  FROM (
${live.replace(/^/gm, '    ')}
  ) AS live
  FULL JOIN ${copy} AS copied ON copied._key = live._key
  WHERE live._sequence IS DISTINCT FROM copied._sequence OR live._record <> copied._record
) AS changed
ON kept._key = changed._key
WHEN MATCHED AND changed._sequence IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET
  ${names
    .slice(1)
    .map((name) => `${name} = changed.${name}`)
    .join(',\n  ')}
WHEN NOT MATCHED THEN INSERT (${columns})
VALUES (${names.map((name) => `changed.${name}`).join(', ')});`;
}

const quotingOf = (dialect: Dialect): typeof STANDARD =>
  dialect === 'duckdb' || dialect === 'trino' ? STANDARD : SPARK;

/** What a MERGE reads and writes, and the statement that makes its copy of `name` first. */
function copying(
  target: Target,
  dialect: Dialect,
  name: string,
  columns: readonly string[],
  effect: string
): { source: string; copy: string; create: string } {
  const quoting = quotingOf(dialect);
  // A view of Synapse's SQL pool does not show in its Spark pool.
  const source =
    dialect === 'synapse'
      ? `delta.${SPARK.name(target.location)}`
      : qualified(quoting, target, target.table.name);
  const copy = qualified(quoting, target, copyNameOf(name));
  const where = dialect === 'fabric' || dialect === 'synapse' ? ' in a Spark notebook' : '';
  const create = `${comment(`Run this${where} as often as you like. ${effect}`)}
CREATE TABLE IF NOT EXISTS ${copy}${quoting === SPARK ? ' USING DELTA' : ''} AS
SELECT ${columns.join(', ')} FROM ${source} WHERE false;`;
  return { source, copy, create };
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
