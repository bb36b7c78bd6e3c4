import type { Command } from 'commander';
import { compare } from '../../../consumers/diff/document/compare.ts';
import { LOCAL_DIFF_LIMITS } from '../../../consumers/diff/document/limits.ts';
import { type DiffOptions, type Operand, operandOf, readSide } from '../diff/operand.ts';
import { EXIT_FOUND } from '../exit.ts';
import { STDIN } from '../fmt/file.ts';
import { withReadingOptions } from '../fmt/options.ts';
import { withGatewayOptions } from '../gateway.ts';
import { printSafely } from '../terminal.ts';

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

async function runDiff(first: string, second: string, options: DiffOptions): Promise<void> {
  if (first === STDIN && second === STDIN) throw new Error('Only one side can be standard input.');
  const from = await operandOf(first, options);
  const to = await operandOf(second, options);
  const isByRow = options.key !== undefined || from.kind === 'batch' || to.kind === 'batch';
  const diff = isByRow ? (await import('../diff/rows.ts')).diffRows : diffDocuments;
  if (!(await diff(from, to, options))) process.exitCode = EXIT_FOUND;
}

async function diffDocuments(from: Operand, to: Operand, { json }: DiffOptions): Promise<boolean> {
  const [before, after] = [await readSide(from), await readSide(to)];
  const style = json ? 'patch' : 'unified';
  const { bytes, isSame, isCoarse } = compare(before, after, style, LOCAL_DIFF_LIMITS);
  if (isCoarse) console.error('lakegate: So much differs that the diff is longer than it need be.');
  await printSafely(json ? Buffer.concat([bytes, Buffer.from('\n')]) : bytes);
  return isSame;
}
