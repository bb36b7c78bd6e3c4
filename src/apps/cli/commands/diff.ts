import type { Command } from 'commander';
import { runDiff } from '../diff/run.ts';
import { withReadingOptions } from '../fmt/reading-options.ts';
import { withGatewayOptions } from '../gateway.ts';

const NOTES = `
Each side is a local file in any format, or - for standard input. A name that no local file has is
a stored payload if it starts with raw/, and otherwise a batch's id.

Exit code 0 means the same, 1 different, and 2 an error.`;

export function register(program: Command): void {
  const command = program
    .command('diff')
    .description('show what really differs between two files, stored payloads or batches')
    .argument('<from>')
    .argument('<to>')
    .option('--key <fields>', 'compare rows by these fields, with commas, in any order of rows')
    .option('--json', 'print RFC 6902 operations; for rows, one JSON object a line')
    .addHelpText('after', NOTES)
    .action(runDiff);
  withGatewayOptions(withReadingOptions(command));
}
