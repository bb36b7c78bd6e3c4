import { readdirSync, readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';

// Reads a process's CPU time and memory from /proc, so these benchmarks run on Linux only.

export const ADMIN_KEY = 'bench-admin-key';

type Headers = Record<string, string>;

export interface Measured {
  /** Gives the answer's status. */
  post(path: string, body: Uint8Array | string, headers?: Headers): Promise<number>;
  readonly url: string;
  cpuMs(): number;
  memoryMb(field: 'VmRSS' | 'VmHWM'): number;
  stop(): Promise<void>;
}

export function measuredServer(url: string, pid: number, stop: () => Promise<void>): Measured {
  const proc = (file: string): string => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const agent = new Agent({ keepAlive: true });
  return {
    url,
    post: (path, body, headers) =>
      new Promise((resolve, reject) => {
        const all = {
          authorization: `Bearer ${ADMIN_KEY}`,
          'content-type': 'application/json',
          'x-request-id': crypto.randomUUID(),
          ...headers,
        };
        request(url + path, { method: 'POST', agent, headers: all }, (answer) =>
          answer.resume().on('end', () => resolve(answer.statusCode ?? 0))
        )
          .on('error', reject)
          .end(body);
      }),
    cpuMs: () =>
      readdirSync(`/proc/${pid}/task`)
        .map((task) => Number.parseInt(proc(`task/${task}/schedstat`), 10) / 1e6)
        .reduce((sum, ms) => sum + ms),
    memoryMb: (field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(proc('status'))?.[1]) / 1024,
    stop: () => {
      agent.destroy();
      return stop();
    },
  };
}
