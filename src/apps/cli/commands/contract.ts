import type { Command } from 'commander';
import { withGatewayOptions } from '../gateway.ts';
import { wholeNumber } from '../numbers.ts';

const DEFAULT_SAMPLES = 100;

export function register(program: Command): void {
  const contract = program.command('contract').description('check, register and draft contracts');
  withSchemaFiles(contract.command('check'))
    .description('compare schema files with the registry; exits 1 on a breaking change')
    .option(
      '--samples <count>',
      "also try the stream's latest stored payloads; exits 1 if any would fail",
      wholeNumber(1)
    )
    .action(async (files, options) => (await import('../contract/check.ts')).check(files, options));
  withSchemaFiles(contract.command('push'))
    .description('register schema files, references first; exits 1 on a breaking change')
    .option(
      '--samples <count>',
      'how many of the latest stored payloads to try first (default: up to 100)',
      wholeNumber(0)
    )
    .action(async (files, options) => (await import('../contract/push.ts')).push(files, options));
  withGatewayOptions(contract.command('infer'))
    .description('draft a JSON Schema from stored payloads or local files')
    .argument('[file...]', 'payloads in any format that the gateway takes')
    .option('--stream <source/type>', 'learn from the latest stored payloads of this stream')
    .option('--samples <count>', 'how many of them', wholeNumber(1), DEFAULT_SAMPLES)
    .option('--strict', 'also keep what all of them share: required, not null, integer, formats')
    .option(
      '--csv <setting=value>',
      'a CSV setting for the files; may be repeated',
      (pair, pairs: string[] = []) => [...pairs, pair]
    )
    .option('--sheet <name>', 'the sheet of a workbook')
    .option(
      '--xml <setting=value>',
      'an XML setting for the files, such as records=/Orders/Order',
      (pair, pairs: string[] = []) => [...pairs, pair]
    )
    .option('--config <file>', "the configuration, for the stream's CSV settings and mapping")
    .option('--closed', 'forbid properties that no payload has')
    .option('--json', 'print one JSON object, with the schema and the counts')
    .action(async (files, options) => (await import('../contract/infer.ts')).infer(files, options));
}

function withSchemaFiles(command: Command): Command {
  return withGatewayOptions(command)
    .argument(
      '[file...]',
      'JSON Schema, .avsc or .proto (default: every contract file in the configuration)'
    )
    .option('--stream <source/type>', 'the stream that the file is the contract of')
    .option('--subject <subject>', "the file's subject in the registry (default: the stream's)")
    .option('--config <file>', 'the configuration (default: $LAKEGATE_CONFIG, or lakegate.yaml)')
    .option('--json', 'print one JSON object for each file');
}
