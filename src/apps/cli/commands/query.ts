import { type Command, InvalidArgumentError } from 'commander';
import type { TableEntry } from '../../../consumers/tables/shapes.ts';
import { parseStream } from '../../../lake/stream.ts';
import { withGatewayOptions } from '../gateway.ts';
import { runQuery } from '../query/run.ts';

export function register(program: Command): void {
  const command = withGatewayOptions(program.command('query'))
    .description('run SQL on the tables with DuckDB; shop/orders is the table shop_orders')
    .argument('<sql>', 'one or more statements; the result of the last is printed')
    .option('--table <name=stream>', "another name for a stream's table; repeatable", addAlias)
    .option('--json', 'print the rows as a JSON array, with exact numbers')
    .action(runQuery);
  // SQL that opens with a comment, as from a file, would be taken for an option.
  const parseOptions = command.parseOptions.bind(command);
  command.parseOptions = (args) =>
    parseOptions(args.map((arg) => arg.replace(/^--.*[\n\r]/, ' $&')));
}

function addAlias(text: string, aliases: TableEntry[] = []): TableEntry[] {
  const [, name, stream] = /^(\w+)=(.+)$/.exec(text) ?? [];
  if (!name || !stream) throw new InvalidArgumentError('Write it as orders=shop/orders.');
  return [...aliases, { name, stream: parseStream(stream) }];
}
