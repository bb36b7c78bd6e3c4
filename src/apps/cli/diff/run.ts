import { compare } from '../../../consumers/diff/document/compare.ts';
import { LOCAL_DIFF_LIMITS } from '../../../consumers/diff/document/limits.ts';
import { EXIT_FOUND } from '../exit.ts';
import { STDIN } from '../fmt/file.ts';
import { type DiffOptions, type Operand, operandOf, readSide } from './operand.ts';
import { print } from './print.ts';

export async function runDiff(first: string, second: string, options: DiffOptions): Promise<void> {
  if (first === STDIN && second === STDIN) throw new Error('Only one side can be standard input.');
  const from = await operandOf(first, options);
  const to = await operandOf(second, options);
  const isByRow = options.key !== undefined || from.kind === 'batch' || to.kind === 'batch';
  const diff = isByRow ? (await import('./rows.ts')).diffRows : diffDocuments;
  if (!(await diff(from, to, options))) process.exitCode = EXIT_FOUND;
}

async function diffDocuments(from: Operand, to: Operand, { json }: DiffOptions): Promise<boolean> {
  const [before, after] = [await readSide(from), await readSide(to)];
  const style = json ? 'patch' : 'unified';
  const { bytes, isSame, isCoarse } = compare(before, after, style, LOCAL_DIFF_LIMITS);
  if (isCoarse) console.error('lakegate: So much differs that the diff is longer than it need be.');
  await print(json ? Buffer.concat([bytes, Buffer.from('\n')]) : bytes);
  return isSame;
}
