import { isatty } from 'node:tty';
import { print as printExactly } from '../fmt/print.ts';
import { printable } from '../terminal.ts';

/** Exact bytes for a file or a pipe, and no control characters for a terminal. */
export function print(bytes: Uint8Array): Promise<boolean> {
  if (!isatty(1)) return printExactly(bytes);
  return printExactly(
    Buffer.from(bytes)
      .toString()
      .replace(/[^\n]+/g, printable)
  );
}
