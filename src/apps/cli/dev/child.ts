import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';

const KILL_AFTER_MS = 8000;
const REMEMBERED_LINES = 10;
/** The gateway's log lines and the frames of a stack do not tell a user why a program ended. */
const NOISE = /^(\{|\s+at |stack: |\s*$)/;

/** Loaded into each child: when the parent dies without a word, the child's channel closes. */
const FOLLOW_PARENT =
  'data:text/javascript,if(process.channel){process.on("disconnect",()=>process.kill(0,"SIGTERM"));process.channel.unref()}';

export interface ChildOptions {
  readonly script: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly onLine?: ((line: string) => void) | undefined;
}

export function scriptIn(packageName: string, path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve(`${packageName}/package.json`)), path);
}

/** A Node program in a process group of its own, so that stopping it stops all that it started. */
export class Child {
  readonly #process: ChildProcess;
  readonly #lines: string[] = [];
  readonly #exited: Promise<unknown[]>;
  readonly #closed: Promise<unknown>;

  constructor(
    readonly name: string,
    { script, args, env, cwd, onLine }: ChildOptions
  ) {
    this.#process = spawn(process.execPath, ['--import', FOLLOW_PARENT, script, ...args], {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      detached: process.platform !== 'win32',
    });
    this.#exited = once(this.#process, 'exit');
    this.#closed = new Promise((resolve) => this.#process.on('close', resolve));
    this.#process.on('exit', () => this.#killGroup());
    for (const input of [this.#process.stdout, this.#process.stderr]) {
      createInterface({ input: input as NodeJS.ReadableStream }).on('line', (line) => {
        if (!NOISE.test(line) && this.#lines.push(line) > REMEMBERED_LINES) this.#lines.shift();
        this.#process.emit('line', line);
        onLine?.(line);
      });
    }
  }

  /** Rejects when the program ends, with its last output. */
  async failure(): Promise<never> {
    const [code, signal] = await this.#exited;
    await this.#closed;
    const lines = this.#lines.map((line) => `\n  ${line}`).join('');
    throw new Error(`${this.name} stopped (${signal ?? `exit code ${code}`}).${lines}`);
  }

  printed(pattern: RegExp): Promise<RegExpExecArray> {
    const found = new Promise<RegExpExecArray>((resolve) => {
      this.#process.on('line', (line: string) => {
        const match = pattern.exec(line);
        if (match) resolve(match);
      });
    });
    return Promise.race([found, this.failure()]);
  }

  async stop(): Promise<void> {
    this.#process.kill('SIGTERM');
    const timer = setTimeout(() => this.#process.kill('SIGKILL'), KILL_AFTER_MS);
    await this.#exited;
    clearTimeout(timer);
  }

  #killGroup(): void {
    try {
      process.kill(-(this.#process.pid as number), 'SIGKILL');
    } catch {
      // The group is empty, as it should be.
    }
  }
}
