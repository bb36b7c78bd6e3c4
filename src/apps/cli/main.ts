#!/usr/bin/env node
import { parseArgs } from 'node:util';
import { runFmt } from './fmt/run.ts';
import { reportError } from './report-error.ts';

const FMT_FLAG = /^(check|write|digest|value|json)$/;

async function main([command, ...args]: readonly string[]): Promise<void> {
  // Editors and hooks run `fmt` at each save. Loading Commander takes longer than a file does, and
  // `--type` and one plain flag, which can conflict with no other, do not need it.
  const options = { type: { type: 'string' } } as const;
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const { type, ...flags } = values;
  const isSimple = Object.entries(flags).every(
    ([name, value], index) => index === 0 && value === true && FMT_FLAG.test(name)
  );
  if (command === 'fmt' && isSimple && typeof type !== 'boolean') {
    return runFmt(positionals, { ...flags, type });
  }
  return (await import('./program.ts')).runProgram();
}

main(process.argv.slice(2)).catch(reportError);
