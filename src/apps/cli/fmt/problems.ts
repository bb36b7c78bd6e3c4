import { LakegateError } from '../../../base/errors/error.ts';
import { printable } from '../terminal.ts';

export interface Problem {
  readonly line?: number | undefined;
  readonly column?: number | undefined;
  readonly code?: string | undefined;
  readonly message: string;
}

const fileFaults: Readonly<Record<string, string>> = {
  ENOENT: 'There is no such file.',
  EISDIR: 'This is a folder. Name the files in it.',
  EACCES: 'Permission denied.',
};

/** Messages are worded for the gateway. These are the options that do the same here. */
const hints: readonly (readonly [RegExp, string])[] = [
  [/`format` setting/, '--type'],
  [/`charset` setting/, '--charset'],
  [/as application\/json5/, '--type json5'],
  [/as application\/json\b/, '--type json'],
  [/use application\/x-ndjson/, '--type ndjson'],
  [/\bcsv\.\w/, '--csv'],
  [/\bxml\.\w/, '--xml'],
];

export function problemOf(error: unknown): Problem {
  if (error instanceof LakegateError) {
    const { line, column, code, message } = error;
    return { line, column, code, message };
  }
  const { code, message } = error as NodeJS.ErrnoException;
  return { message: fileFaults[code ?? ''] ?? message };
}

/** As compilers write it, so that editors and CI systems link to the place. */
export function describe(file: string, { line, column, code, message }: Problem): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(':');
  const option = hints.find(([pattern]) => pattern.test(message))?.[1];
  const hint = option ? ` See ${option}.` : '';
  return printable(`${place}: ${message}${code ? ` (${code})` : ''}${hint}`);
}
