import type { Command } from 'commander';
import type { Lifted, Suppression } from '../../../consumers/retention/suppression/shapes.ts';
import { subjectsIn } from '../erase-subjects.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { show } from '../terminal.ts';

interface Options extends GatewayOptions {
  readonly where?: readonly string[];
  readonly whereFile?: string;
}

export function register(program: Command): void {
  const suppressions = program
    .command('suppressions')
    .description('list and lift what erase --suppress drops');
  withGatewayOptions(suppressions.command('list'))
    .description('list the suppressions')
    .argument('[pattern]', 'a stream or a pattern', '*')
    .option('--json', 'print one line of JSON for each')
    .action(list);
  withGatewayOptions(suppressions.command('lift'))
    .description("let people's records land again; exits 1 if none was suppressed")
    .argument('<id>', "a suppression's id, or with --where a pattern such as 'shop/*'")
    .option(
      '--where <field=value>',
      'a person, as for erase; repeat it for more people',
      (condition: string, earlier: string[] = []) => [...earlier, condition]
    )
    .option('--where-file <file>', 'a person on each line; - is standard input')
    .option('--json', 'print the answer as JSON')
    .action(lift);
}

async function list(stream: string, options: Options): Promise<void> {
  for await (const each of new Gateway(options).items<Suppression>('/suppressions', { stream })) {
    const { id, streams, fields, subjects, created, by, lifted } = each;
    const end = lifted ? `, lifted ${lifted.time} by ${lifted.by}` : '';
    const line = `${id}  ${streams}  ${fields.join(' ')}  people: ${subjects}  ${created} by ${by}`;
    show(options, each, line + end);
  }
}

async function lift(named: string, options: Options): Promise<void> {
  const where = await subjectsIn(options.where ?? [], options.whereFile);
  const gateway = new Gateway(options);
  const lifted = await (where.length > 0
    ? gateway.json<Lifted>('POST', '/suppressions/lift', { streams: named, where })
    : gateway.json<Lifted>('DELETE', `/suppressions/${encodeURIComponent(named)}`));
  if (lifted.values === 0) process.exitCode = EXIT_FOUND;
  show(options, lifted, `Values and keys that are no longer suppressed: ${lifted.values}`);
}
