import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection, DuckDBResult } from '@duckdb/node-api';
import { tableNamed } from '../../../consumers/tables/ddl/names.ts';
import { STANDARD, selectFromFiles } from '../../../consumers/tables/ddl/sql.ts';
import type { TableEntry } from '../../../consumers/tables/shapes.ts';
import { Gateway, type GatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { printResult } from './output.ts';
import { copyTable, type LocalTable, listTables } from './tables.ts';

const MISSING_TABLE = /^Catalog Error: Table with name "?(\w+)"? does not exist/;

/** White space and comments, each kind of quoted text, a word, or any other character. */
const TOKEN =
  /(?<blank>\s+|--[^\n\r]*|\/\*.*?\*\/)|e'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$(?<tag>\w*)\$.*?\$\k<tag>\$|\w+|./gis;

export interface QueryOptions extends GatewayOptions {
  /** Names that come before the tables' own. */
  readonly table?: readonly TableEntry[];
}

export async function runQuery(sql: string, options: QueryOptions): Promise<void> {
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
    // DuckDB's messages take several lines, and can quote a producer's text.
    if (error instanceof Error) error.message = error.message.replace(/[^\n]+/g, printable);
    throw error;
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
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

/** Each is run by itself, so that trying one again never repeats the effects of another. */
function statementsIn(sql: string): string[] {
  const statements: string[] = [];
  let statement = '';
  let isEmpty = true;
  for (const { 0: token, groups } of `${sql}\n;`.matchAll(TOKEN)) {
    if (token === ';') {
      if (!isEmpty) statements.push(statement.trim());
      [statement, isEmpty] = ['', true];
    } else {
      statement += token;
      isEmpty &&= groups?.blank !== undefined;
    }
  }
  return statements;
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
  if (/^show\s+tables$/i.test(statement)) return connection.run(await catalog.listing());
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
    const { table, paths } = await this.#copyOf(await this.#streamNamed(name));
    const select = selectFromFiles(table.columns, paths);
    await this.connection.run(`CREATE VIEW IF NOT EXISTS ${STANDARD.name(name)} AS ${select}`);
    return true;
  }

  /** A query of all the tables. DuckDB knows only those that were added. */
  async listing(): Promise<string> {
    const tables = await this.#tables();
    const column = (name: keyof TableEntry): string =>
      `unnest([${tables.map((table) => STANDARD.text(table[name])).join()}]) AS ${name}`;
    return `SELECT ${column('name')}, ${column('stream')}`;
  }

  #tables(): Promise<TableEntry[]> {
    this.#listed ??= listTables(this.gateway);
    return this.#listed;
  }

  async #streamNamed(name: string): Promise<string> {
    const alias = tableNamed(this.aliases, name, 'Give each another name.');
    if (alias) return alias.stream;
    const table = tableNamed(await this.#tables(), name, `Choose one with --table ${name}=STREAM.`);
    if (table) return table.stream;
    throw new Error(
      `This key may read no table ${name}. SHOW TABLES lists them. A stream gets one seconds after its first record.`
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
