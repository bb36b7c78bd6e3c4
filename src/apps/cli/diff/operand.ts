import { existsSync } from 'node:fs';
import { type Side, sideOf } from '../../../consumers/diff/document/compare.ts';
import { type DecodeContext, decode } from '../../../formats/decode.ts';
import { formatFile, STDIN } from '../fmt/file.ts';
import { contextsFor, type FmtOptions } from '../fmt/options.ts';
import { describe, type Problem, problemOf } from '../fmt/problems.ts';
import { Gateway } from '../gateway.ts';

export interface DiffOptions extends FmtOptions {
  readonly key?: string;
}

export interface Operand {
  readonly name: string;
  readonly kind: 'file' | 'stored' | 'batch';
  readonly context: DecodeContext;
  readonly gateway: () => Gateway;
}

export async function operandOf(name: string, options: DiffOptions): Promise<Operand> {
  const isFile = name === STDIN || existsSync(name);
  const kind = isFile ? 'file' : await kindOfMissing(name);
  // What has landed is canonical, whatever the options say of the files.
  const contextOf = await contextsFor(kind === 'file' ? options : {});
  return { name, kind, context: contextOf(name), gateway: () => new Gateway(options) };
}

async function kindOfMissing(name: string): Promise<Operand['kind']> {
  if (name.startsWith('raw/')) return 'stored';
  // It brings zod, which takes longer to load than two small files take to compare.
  const { BATCH_ID } = await import('../../../sources/batches/batch.ts');
  return BATCH_ID.test(name) ? 'batch' : 'file';
}

/** An error that names the operand, and the place in it. */
export class OperandError extends Error {
  constructor({ name, kind }: Operand, problem: Problem) {
    const reading = kind === 'file' ? '' : ' (no local file, so the gateway was asked)';
    super(describe(name + reading, problem));
  }
}

export function failureOf(operand: Operand, thrown: unknown): OperandError {
  return thrown instanceof OperandError ? thrown : new OperandError(operand, problemOf(thrown));
}

/** The whole of a file or a stored payload. */
export async function readSide(operand: Operand): Promise<Side> {
  const { name, kind, context, gateway } = operand;
  if (kind === 'file') {
    const { decoding, problems } = await formatFile(name, context);
    if (decoding && problems.length === 0) return sideOf(name, decoding);
    throw new OperandError(operand, problems[0] as Problem);
  }
  try {
    return sideOf(name, await decode(await gateway().object(name), context));
  } catch (thrown) {
    throw failureOf(operand, thrown);
  }
}
