import { readFileSync } from 'node:fs';
import { type DecodeContext, type Decoding, decode } from '../../../formats/decode.ts';
import { declaredCharset } from '../../../formats/media-types.ts';
import { type Problem, problemOf } from './problems.ts';

export const STDIN = '-';

export interface Outcome {
  readonly status: 'canonical' | 'unformatted' | 'rewritten' | 'error';
  /** Absent when the file could not be decoded at all. */
  readonly decoding?: Decoding;
  readonly problems: readonly Problem[];
}

/** Never throws: whatever goes wrong with one file is its outcome. */
export async function formatFile(
  file: string,
  context: DecodeContext,
  write = false
): Promise<Outcome> {
  let decoding: Decoding | undefined;
  const problems: Problem[] = [];
  try {
    const body = file === STDIN ? Buffer.concat(await process.stdin.toArray()) : readFileSync(file);
    decoding = await decode(body, context);
    if (decoding.kind === 'records') for (const row of decoding.rejected) problems.push(row);
    if (body.equals(decoding.stored)) return { status: 'canonical', decoding, problems };
    if (!write)
      return { status: problems.length > 0 ? 'error' : 'unformatted', decoding, problems };
    const { reasonToKeep, replaceFile } = await import('./rewrite.ts');
    const charset = declaredCharset(context.contentType) ?? context.settings.charset;
    const reason = reasonToKeep(body, decoding, charset);
    if (reason) throw new Error(`Not rewritten, because ${reason}. Without --write it is printed.`);
    replaceFile(file, body, decoding.stored);
    return { status: 'rewritten', decoding, problems };
  } catch (error) {
    return { status: 'error', decoding, problems: [...problems, problemOf(error)] };
  }
}
