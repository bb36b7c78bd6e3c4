import { type Command, Option } from 'commander';
import { DIALECTS, type Dialect, ddlOf } from '../../../consumers/query/ddl.ts';
import type { Table } from '../../../consumers/query/status.ts';
import { parseStream } from '../../../lake/stream.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';

interface Options extends GatewayOptions {
  readonly dialect: Dialect;
  readonly root?: string;
}

export function register(program: Command): void {
  withGatewayOptions(program.command('ddl'))
    .description("print the SQL that makes a stream's Parquet files a table")
    .argument('<stream>', 'source/type')
    .addOption(new Option('--dialect <engine>').choices(DIALECTS).default('duckdb'))
    .option('--root <location>', 'where the engine finds the container, such as a mount or a copy')
    .option('--json', 'print the columns and the SQL as JSON')
    .action(async (stream: string, options: Options) => {
      const table = await new Gateway(options).json<Table>('GET', `/tables/${parseStream(stream)}`);
      const sql = ddlOf(table, options.dialect, options.root);
      console.log(options.json ? JSON.stringify({ ...table, sql }) : sql);
    });
}
