import { fileURLToPath } from 'node:url';
import { Child } from './child.ts';

/** workerd-main.ts, as it is built beside the command. */
const WORKERD_MAIN = new URL('./workerd-main.js', import.meta.url);

export interface WorkerdOptions {
  /** Holds the assembled Worker in `worker/`, and gets the state of its bindings. */
  readonly folder: string;
  readonly port: number;
  readonly secrets: Readonly<Record<string, string>>;
}

/** The options go through the child's environment, so no secret is written to disk. */
export function startWorkerd(
  options: WorkerdOptions,
  onLine: (line: string) => void
): { child: Child; ready: Promise<unknown> } {
  const child = new Child('The Worker', {
    script: fileURLToPath(WORKERD_MAIN),
    args: [],
    cwd: options.folder,
    env: { LAKEGATE_WORKERD: JSON.stringify(options) },
    onLine,
  });
  return { child, ready: child.printed(/^listens on /) };
}
