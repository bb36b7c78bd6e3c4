import { type Command, Option } from 'commander';
import { withReadingOptions } from '../fmt/options.ts';
import { runFmt } from '../fmt/run.ts';
import { withGatewayOptions } from '../gateway.ts';

const EXIT_CODES = `
Exit code 0 means done, 1 that --check found a file to format, and 2 an error or a rejected row.
The gateway is asked only for the schemas of Confluent messages.`;

export function register(program: Command): void {
  const command = program
    .command('fmt')
    .description('print files in canonical form, as the gateway would store them')
    .argument('[files...]', 'with no file, or with -, standard input')
    .option('--check', 'list the files that are not in canonical form')
    .addOption(new Option('--write', 'rewrite files in place').conflicts('check'))
    .addOption(
      new Option('--digest', "print each file's digest").conflicts(['check', 'write', 'value'])
    )
    .addOption(
      new Option('--value', 'print the value as JSON, for YAML too').conflicts([
        'check',
        'write',
        'json',
      ])
    )
    .option('--json', 'report on each file with one JSON object a line')
    .addHelpText('after', EXIT_CODES)
    .action(runFmt);
  withGatewayOptions(withReadingOptions(command));
}
