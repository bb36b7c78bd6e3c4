import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { portForChild } from './ports.ts';

export interface DevOptions {
  cwd?: string;
  env?: Record<string, string>;
}

/** Runs a command that starts `lakegate dev`, and waits for its greeting. */
export async function startDev([command, ...args]: string[], { cwd, env }: DevOptions) {
  const port = String(await portForChild());
  const child = spawn(command, args, { cwd, env: { ...process.env, PORT: port, ...env } });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    // A test that fails must not leave it running, or suspended.
    child.kill('SIGCONT');
    child.kill();
    await exited;
  });
  let output = '';
  await new Promise<void>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        output += chunk;
        if (/^curl .*\n/m.test(output)) resolve();
      });
    }
    child.on('close', () => reject(new Error(output)));
  });
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    key: /Admin key: (\S+)/.exec(output)?.[1] as string,
    curl: /^curl .*/m.exec(output)?.[0] as string,
    output: () => output,
    pid: child.pid as number,
    exited,
    /** The process, of those that the command started, whose command line has this text. */
    process(text: string) {
      const all = execFileSync('ps', ['-eo', 'pid=,ppid=,rss=,args='], { encoding: 'utf8' })
        .trim()
        .split('\n')
        .map((line) => ({ line, numbers: line.trim().split(/\s+/, 3).map(Number) }));
      const own = [child.pid];
      for (const pid of own) {
        for (const { line, numbers } of all.filter(({ numbers }) => numbers[1] === pid)) {
          if (line.includes(text)) return { pid: numbers[0], megabytes: numbers[2] / 1024 };
          own.push(numbers[0]);
        }
      }
      throw new Error(`No process has ${text}.`);
    },
    async stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}
