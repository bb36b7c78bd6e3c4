import { EXIT_ERROR } from './exit.ts';
import { problemOf } from './fmt/problems.ts';
import { isFullDisk } from './full-disk.ts';

const FULL_DISK = { code: undefined, message: 'The disk is full. Free some space and try again.' };

/** Says in one line why a command failed, and sets its exit code. */
export function reportError(error: NodeJS.ErrnoException): void {
  const { code, message } = isFullDisk(error.code) ? FULL_DISK : problemOf(error);
  const file = error.path === undefined ? '' : `${error.path}: `;
  console.error(`lakegate: ${file}${message}${code ? ` (${code})` : ''}`);
  process.exitCode = EXIT_ERROR;
}
