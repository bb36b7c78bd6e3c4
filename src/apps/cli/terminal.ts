/** Text from a payload or an id, with nothing in it that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => `\\x${Buffer.from(control).toString('hex')}`);
}

/** Prints a result: with `--json` the value, and otherwise the lines that describe it. */
export function show(options: { json?: boolean }, value: unknown, ...lines: string[]): void {
  console.log(options.json ? JSON.stringify(value) : lines.map(printable).join('\n'));
}

export const indented = (line: string): string => `  ${line}`;
