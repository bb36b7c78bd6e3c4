import { fstatSync, writeSync } from 'node:fs';

const STDOUT = 1;

/** Text from a payload or an id, with nothing in it that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => `\\x${Buffer.from(control).toString('hex')}`);
}

/** Prints a result: with `--json` the value, and otherwise the lines that describe it. */
export function show(options: { json?: boolean }, value: unknown, ...lines: string[]): void {
  console.log(options.json ? JSON.stringify(value) : lines.map(printable).join('\n'));
}

export const indented = (line: string): string => `  ${line}`;

/**
 * False when the reader has gone, as `head` does. Setting up `process.stdout` takes longer than
 * formatting a file, so it is left for a Windows console, and for a full pipe that will not wait.
 */
export async function print(output: string | Uint8Array): Promise<boolean> {
  let rest = typeof output === 'string' ? Buffer.from(output) : output;
  try {
    const isConsole = process.platform === 'win32' && fstatSync(STDOUT).isCharacterDevice();
    if (isConsole) return await printToStream(rest);
    while (rest.length > 0) rest = rest.subarray(writeSync(STDOUT, rest));
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EAGAIN') return printToStream(rest);
    if (code === 'EPIPE' || code === 'EOF') return false;
    throw error;
  }
}

function printToStream(bytes: Uint8Array): Promise<boolean> {
  // Each write's callback hears of its own failure.
  if (process.stdout.listenerCount('error') === 0) process.stdout.on('error', () => {});
  return new Promise((resolve, reject) => {
    process.stdout.write(bytes, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== 'EPIPE') reject(error);
      else resolve(!error);
    });
  });
}

/** Exact bytes for a file or a pipe, and no control characters for a terminal. */
export function printSafely(bytes: Uint8Array): Promise<boolean> {
  // Not imported, since it loads `node:net`, which `fmt` can start without.
  if (!process.getBuiltinModule('node:tty').isatty(STDOUT)) return print(bytes);
  return print(
    Buffer.from(bytes)
      .toString()
      .replace(/[^\n]+/g, printable)
  );
}
