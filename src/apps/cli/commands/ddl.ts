import { type Command, InvalidArgumentError, Option } from 'commander';
import pMap from 'p-map';
import { isKeyed } from '../../../consumers/tables/ddl/current.ts';
import { currentNameOf, tableNamed, tableNameOf } from '../../../consumers/tables/ddl/names.ts';
import {
  copyNameOf,
  type DdlOptions,
  DIALECTS,
  type Dialect,
  ddlOf,
  incrementalSql,
  materializedSql,
} from '../../../consumers/tables/ddl/statements.ts';
import type { TableDescription } from '../../../consumers/tables/describe.ts';
import type { TableEntry } from '../../../consumers/tables/shapes.ts';
import { matchesStream, parseStream, STREAM_PATTERN } from '../../../lake/stream.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { listTables, unkeyed, unreadable } from '../query/tables.ts';
import { callWithRetries } from '../waiting.ts';

interface Options extends GatewayOptions, DdlOptions {
  readonly dialect: Dialect;
  readonly name?: string;
  readonly incremental?: boolean;
  readonly materialize?: boolean;
}

export function register(program: Command): void {
  withGatewayOptions(program.command('ddl'))
    .description('print the SQL that makes tables known to an engine')
    .argument('<streams...>', "source/type, or a pattern such as 'shop/*'")
    .addOption(new Option('--dialect <engine>').choices(DIALECTS).default('duckdb'))
    .option('--root <location>', 'where the engine finds the container, such as a mount', oneLine)
    .option('--schema <name>', 'the schema, or catalog.schema, to put the tables in', schemaName)
    .option('--name <name>', 'another name for the table of one stream', oneLine)
    .option('--snapshot', "for DuckDB without its Delta extension: a view of today's files")
    .option('--incremental', 'print the SQL that keeps a copy up to date, removals included')
    .addOption(
      new Option(
        '--materialize',
        "print the MERGE that keeps a table of each key's newest version"
      ).conflicts('incremental')
    )
    .option('--json', 'print each table and its SQL as a line of JSON')
    .action(printDdl);
}

/** A client that splits a script by its lines would end the quotes at a line break. */
function oneLine(text: string): string {
  if (/^\P{Cc}+$/u.test(text)) return text;
  throw new InvalidArgumentError('Give one line of text.');
}

function schemaName(text: string): string {
  if (/^[^.]+(\.[^.]+)?$/.test(text)) return oneLine(text);
  throw new InvalidArgumentError('Write it as schema or catalog.schema.');
}

async function printDdl(patterns: string[], options: Options): Promise<void> {
  const { dialect, snapshot = false } = options;
  if (snapshot && dialect !== 'duckdb') throw new Error('--snapshot is for DuckDB only.');
  const gateway = new Gateway(options);
  const describe = (stream: string): Promise<TableDescription> =>
    callWithRetries(gateway, 'GET', `/tables/${stream}?files=${snapshot || options.json === true}`);
  const tables = await listTables(gateway);
  const streams = chooseStreams(tables, patterns, options.name);
  const outputs = (await pMap(streams, describe, { concurrency: 6 })).map((found) => {
    const table = { ...found, name: options.name ?? found.name };
    const view = currentNameOf(table.name);
    if (options.materialize && !isKeyed(table)) throw unkeyed(table);
    if (options.incremental) refuseTaken(tables, table, 'copy', copyNameOf(table.name));
    else if (options.materialize) refuseTaken(tables, table, 'copy', copyNameOf(view));
    else if (isKeyed(table)) refuseTaken(tables, table, 'view', view);
    if (snapshot && !table.files) throw unreadable(table);
    if (table.state === 'stopped') console.error(unreadable(table).message);
    else if (table.version === undefined) {
      console.error(`${table.stream} has no table yet. Run the SQL once it has its first row.`);
    }
    const sqlOf = options.incremental
      ? incrementalSql
      : options.materialize
        ? materializedSql
        : ddlOf;
    const sql = sqlOf(table, dialect, options);
    return options.json ? JSON.stringify({ ...table, sql }) : sql;
  });
  console.log(outputs.join(options.json ? '\n' : '\n\n'));
}

/** The SQL would replace that stream's table, or change its rows. */
function refuseTaken(
  tables: TableEntry[],
  { stream }: TableEntry,
  what: string,
  name: string
): void {
  const taken = tables.find((table) => table.name.toLowerCase() === name.toLowerCase());
  if (taken === undefined) return;
  throw new Error(
    `The ${what} of ${stream} would be ${name}, the table of ${taken.stream}. Give ${stream} another --name.`
  );
}

function chooseStreams(tables: TableEntry[], patterns: string[], name?: string): string[] {
  const matched = patterns.flatMap((pattern) => {
    if (!pattern.includes('*') || !STREAM_PATTERN.test(pattern)) return [parseStream(pattern)];
    const found = tables.filter(({ stream }) => matchesStream(pattern, stream));
    if (found.length === 0) throw new Error(`No table that this key may read matches ${pattern}.`);
    return found.map(({ stream }) => stream);
  });
  const streams = [...new Set(matched)];
  if (name !== undefined) {
    if (streams.length > 1) throw new Error('--name is for one stream.');
    return streams;
  }
  const all = [...new Set([...tables.map(({ stream }) => stream), ...streams])];
  const named = all.map((stream) => ({ stream, name: tableNameOf(stream) }));
  for (const stream of streams) {
    tableNamed(named, tableNameOf(stream), 'Print each by itself, with --name.');
  }
  return streams;
}
