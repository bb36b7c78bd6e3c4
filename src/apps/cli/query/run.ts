import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection, DuckDBResult } from '@duckdb/node-api';
import pMap from 'p-map';
import { isKeyed, selectCurrent } from '../../../consumers/tables/ddl/current.ts';
import { currentNameOf, tableNamed } from '../../../consumers/tables/ddl/names.ts';
import { STANDARD, selectFromFiles } from '../../../consumers/tables/ddl/sql.ts';
import type { TableDescription } from '../../../consumers/tables/describe.ts';
import type { TableEntry } from '../../../consumers/tables/shapes.ts';
import { Gateway, type GatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { callWithRetries } from '../waiting.ts';
import { printResult } from './output.ts';
import { statementsIn } from './statements.ts';
import { copyTable, type LocalTable, listTables, unkeyed } from './tables.ts';

const MISSING_TABLE = /^Catalog Error: Table with name "?(\w+)"? does not exist/;
/** How the names of DuckDB's own views begin. */
const LIKE_BUILT_IN = /\b(?:duckdb|pg|pragma|sqlite)_\w+/gi;

/** For the errors of DuckDB that come of how Lakegate names and types things. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [
    /^Catalog Error: Table with name \S*[./-]/,
    'The stream shop/orders is the table shop_orders. SHOW TABLES lists them.',
  ],
  [
    /Overflow in multiplication of DECIMAL\(38\)|Needed scale \d+ to accurately represent/,
    'A decimal column has 18 places. Cast each factor, as in price::DECIMAL(38, 6).',
  ],
];

export interface QueryOptions extends GatewayOptions {
  /** Names that come before the tables' own. */
  readonly table?: readonly TableEntry[];
}

export async function runQuery(sql: string, options: QueryOptions): Promise<void> {
  // Each is run by itself, so that trying one again never repeats the effects of another.
  const statements = statementsIn(sql);
  const last = statements.pop();
  if (last === undefined) throw new Error('The SQL has no statement.');
  const gateway = new Gateway(options);
  const { DuckDBInstance } = await import('@duckdb/node-api').catch((error) => {
    if (!String(error.code).endsWith('MODULE_NOT_FOUND')) throw error;
    throw new Error(
      'This needs DuckDB. Run "npm install @duckdb/node-api" where lakegate is installed, with --global if it is global.'
    );
  });
  // DuckDB's client assigns a struct's fields to an object, which would lose one of this name.
  Reflect.deleteProperty(Object.prototype, '__proto__');
  const folder = privateFolder();
  const instance = await DuckDBInstance.create(':memory:', {
    temp_directory: join(folder, 'spill'),
    autoinstall_known_extensions: 'false',
  });
  const connection = await instance.connect();
  try {
    await connection.run("SET TimeZone = 'UTC'");
    const catalog = new Catalog(gateway, connection, folder, options.table ?? []);
    for (const statement of statements) await execute(connection, statement, catalog);
    await printResult(await execute(connection, last, catalog), options.json === true);
  } catch (error) {
    if (error instanceof Error) error.message = explained(error.message);
    throw error;
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

function explained(message: string): string {
  const advice = ADVICE.filter(([pattern]) => pattern.test(message)).map(([, text]) => text);
  // DuckDB's messages take several lines, and can quote a producer's text.
  return [message.replace(/[^\n]+/g, printable), ...advice].join('\n');
}

/** It goes when the command ends, so that no copy of the data outlives an erasure. */
function privateFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-query-'));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', remove);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => {
      remove();
      process.kill(process.pid, signal);
    });
  }
  return folder;
}

/**
 * DuckDB itself tells which tables a statement reads, by failing to find them before it starts. Its
 * own list of a query's tables is empty for a join with USING, or for a PIVOT.
 */
async function execute(
  connection: DuckDBConnection,
  statement: string,
  catalog: Catalog
): Promise<DuckDBResult> {
  if (/^show\s+(all\s+)?tables$/i.test(statement)) return connection.run(await catalog.listing());
  for (const [name] of statement.matchAll(LIKE_BUILT_IN)) await catalog.addIfHidden(name);
  for (;;) {
    try {
      return await connection.run(statement);
    } catch (error) {
      const name = MISSING_TABLE.exec((error as Error).message)?.[1];
      if (name === undefined || !(await catalog.add(name))) throw error;
    }
  }
}

/** The gateway's tables, each of which becomes a view when it is first named. */
class Catalog {
  readonly #added = new Set<string>();
  readonly #copies = new Map<string, LocalTable>();
  #listed: Promise<TableEntry[]> | undefined;

  constructor(
    readonly gateway: Gateway,
    readonly connection: DuckDBConnection,
    readonly folder: string,
    readonly aliases: readonly TableEntry[]
  ) {}

  /** False if it was added before, so that DuckDB looks for it elsewhere. */
  async add(name: string): Promise<boolean> {
    if (this.#added.has(name)) return false;
    this.#added.add(name);
    const { stream, isCurrent } = await this.#named(name);
    const { table, paths } = await this.#copyOf(stream);
    if (isCurrent && !isKeyed(table)) throw unkeyed(table);
    const rows = selectFromFiles(table.columns, paths);
    const select = isCurrent
      ? `WITH all_rows AS NOT MATERIALIZED (${rows})\n${selectCurrent(table, 'all_rows', STANDARD)}`
      : rows;
    await this.connection.run(`CREATE VIEW IF NOT EXISTS ${STANDARD.name(name)} AS ${select}`);
    return true;
  }

  /** DuckDB would not miss the table of `pg/settings`, but read its own view of that name. */
  async addIfHidden(name: string): Promise<void> {
    const sql = 'FROM duckdb_views() WHERE internal AND view_name = lower($1)';
    if ((await this.connection.runAndReadAll(sql, [name])).currentRowCount === 0) return;
    const tables = [...this.aliases, ...(await this.#tables())];
    if (tables.some((each) => each.name.toLowerCase() === name.toLowerCase())) await this.add(name);
  }

  /** A query of all the tables. DuckDB knows only those that were added. */
  async listing(): Promise<string> {
    const listed = await this.#tables();
    const views = await this.#viewsOf(listed);
    const tables = listed.flatMap((table) => [
      table,
      ...views.filter(({ stream }) => stream === table.stream),
    ]);
    const column = (name: keyof TableEntry): string =>
      `unnest([${tables.map((table) => STANDARD.text(table[name])).join()}]) AS ${name}`;
    return `SELECT ${column('name')}, ${column('stream')}`;
  }

  #tables(): Promise<TableEntry[]> {
    this.#listed ??= listTables(this.gateway);
    return this.#listed;
  }

  /** The views of those that have a key. */
  async #viewsOf(tables: readonly TableEntry[]): Promise<TableEntry[]> {
    const viewOf = async ({ stream, name }: TableEntry): Promise<TableEntry[]> => {
      const path = `/tables/${stream}?files=false`;
      const table = await callWithRetries<TableDescription>(this.gateway, 'GET', path);
      return isKeyed(table) ? [{ stream, name: currentNameOf(name) }] : [];
    };
    return (await pMap(tables, viewOf, { concurrency: 6 })).flat();
  }

  async #named(name: string): Promise<{ stream: string; isCurrent: boolean }> {
    const isViewOf = (table: TableEntry): boolean =>
      currentNameOf(table.name).toLowerCase() === name.toLowerCase();
    const alias = tableNamed(this.aliases, name, 'Give each another name.');
    if (alias) return { stream: alias.stream, isCurrent: false };
    const aliased = this.aliases.find(isViewOf);
    if (aliased) return { stream: aliased.stream, isCurrent: true };
    const tables = await this.#tables();
    const views = await this.#viewsOf(tables.filter(isViewOf));
    const remedy =
      views.length > 0
        ? 'Name the one you mean with --table NAME=STREAM. Its view is then NAME_current.'
        : `Choose one with --table ${name}=STREAM.`;
    const table = tableNamed([...tables, ...views], name, remedy);
    if (table) return { stream: table.stream, isCurrent: views.includes(table) };
    const keyless = tables.find(isViewOf);
    if (keyless) return { stream: keyless.stream, isCurrent: true };
    throw new Error(
      `This key may read no table ${name}. SHOW TABLES lists them. A new stream's table takes a few seconds.`
    );
  }

  /** One version of a stream's table serves all of its names. */
  async #copyOf(stream: string): Promise<LocalTable> {
    const known = this.#copies.get(stream);
    if (known) return known;
    const copy = await copyTable(this.gateway, stream, this.folder);
    this.#copies.set(stream, copy);
    const { state, reason, version } = copy.table;
    if (reason) console.error(printable(`${stream} may lack rows (${state}): ${reason}`));
    else if (version === undefined) console.error(`${stream} has no table yet, so it has no rows.`);
    return copy;
  }
}
