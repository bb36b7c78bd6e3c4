import { EXIT_ERROR, EXIT_FOUND } from '../exit.ts';
import { print, printable } from '../terminal.ts';
import { formatFile, type Outcome, STDIN } from './file.ts';
import { contextsFor, type FmtOptions } from './options.ts';
import { describe } from './problems.ts';

export async function runFmt(named: readonly string[], options: FmtOptions): Promise<void> {
  const files = named.length > 0 ? named : [STDIN];
  if (options.write && files.includes(STDIN)) throw new Error('--write needs files to rewrite.');
  const contextOf = await contextsFor(options);
  let isRead = true;
  let exitCode = 0;
  for (const file of files) {
    const outcome = await formatFile(file, contextOf(file), options.write);
    if (outcome.status === 'error') exitCode = EXIT_ERROR;
    else if (options.check && outcome.status === 'unformatted') exitCode ||= EXIT_FOUND;
    const name = file === STDIN ? '<stdin>' : file;
    for (const problem of outcome.problems) console.error(describe(name, problem));
    const output = await outputOf(name, outcome, options);
    if (output !== undefined && isRead) isRead = await print(output);
    // With no reader left, only checking and rewriting are still worth finishing.
    if (!isRead && !options.check && !options.write) break;
  }
  process.exitCode = exitCode;
}

async function outputOf(
  file: string,
  { status, decoding, problems }: Outcome,
  options: FmtOptions
): Promise<string | Uint8Array | undefined> {
  const digest =
    decoding && (options.digest || options.json)
      ? (await import('../../../lake/digest.ts')).digestOf(decoding.value)
      : undefined;
  if (options.json) {
    const records = decoding?.kind === 'records' ? decoding.lines.length : undefined;
    return `${JSON.stringify({ file, status, format: decoding?.format, digest, records, problems })}\n`;
  }
  if (options.check || options.write) {
    return status === 'unformatted' || status === 'rewritten' ? `${printable(file)}\n` : undefined;
  }
  if (digest) return `${digest}  ${printable(file)}\n`;
  return options.value ? decoding?.value : decoding?.stored;
}
