import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { assembleWorker } from '../../src/apps/cli/project/assemble.ts';
import { loadProject } from '../../src/apps/cli/project/load.ts';
import { exchange } from '../support/proxy.ts';
import { DURABLE_OBJECTS, QUEUES, runWorker } from '../support/worker.ts';

/** Longer than a sink's lease, so after a leap none that a killed Worker held is waited for. */
const LEAP_MS = 200_000;

export interface Weather {
  /** How many leaps the clock has yet to make before it is right. */
  leaps: number;
  queueSeconds: number;
}

/** Runs before the gateway's own code. While the clock lags, it drops and repeats queue messages. */
const SHIM = `
import { env } from 'cloudflare:workers';
if (env.LAG) {
  const Real = Date;
  globalThis.Date = new Proxy(Real, {
    construct: (_, parts) => new Real(...(parts.length ? parts : [Real.now() - env.LAG])),
    get: (_, name) => (name === 'now' ? () => Real.now() - env.LAG : Real[name]),
  });
}
let sent = 0;
const unreliable = (queue) => ({
  async send(...message) {
    const turn = sent++ % 5;
    if (turn === 1) return console.log('injected: dropped message');
    await queue.send(...message);
    if (turn !== 0) return;
    console.log('injected: repeated message');
    await queue.send(...message);
  },
});
export const faulty = (env) => !env.LAG ? env : {
  ...env,
  ...Object.fromEntries(['EVENTS', 'DELIVERIES', 'RETRIES'].map((name) => [name, unreliable(env[name])])),
};`;

const ENTRY = `
import { faulty } from './shim.js';
import handler, { JobRunner as Plain } from './app/index.js';
export default Object.fromEntries(Object.entries(handler).map(
  ([name, handle]) => [name, (event, env, context) => handle(event, faulty(env), context)]
));
export class JobRunner extends Plain {
  constructor(context, env) { super(context, faulty(env)); }
}`;

export async function assemble(folder: string, files: Record<string, object>) {
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(folder, name), JSON.stringify(content));
  const file = join(folder, 'lakegate.json');
  mkdirSync(join(folder, 'worker'));
  await assembleWorker(loadProject(file), join(folder, 'worker/app'), resolve('dist/worker'));
  writeFileSync(join(folder, 'worker/shim.js'), SHIM);
  writeFileSync(join(folder, 'worker/index.js'), ENTRY);
}

/** A gateway whose spool outlives a kill. Its queues and its Workflows do not. */
export function instanceIn(folder: string, name: string, env: Record<string, string>) {
  const lives: Awaited<ReturnType<typeof runWorker>>[] = [];
  let running: (typeof lives)[number] | undefined;
  const miniflareOf = (maxBatchTimeout: number) => ({
    ...QUEUES,
    queueConsumers: {
      ...QUEUES.queueConsumers,
      'lakegate-events': { maxBatchSize: 100, maxBatchTimeout },
    },
    workerLoaders: { LOADER: {} },
    durableObjects: DURABLE_OBJECTS,
    r2Buckets: ['SPOOL'],
    r2Persist: join(folder, name),
    unsafeTriggerHandlers: true,
    // Miniflare would otherwise relay each subrequest through a Worker of its own.
    stripCfConnectingIp: false,
  });
  const instance = {
    logs: () => lives.flatMap(({ logs }) => logs),
    /** Miniflare ends workerd with SIGKILL. */
    async kill() {
      const dying = running;
      running = undefined;
      await dying?.runtime.dispose();
    },
    async restart({ leaps, queueSeconds }: Weather) {
      await instance.kill();
      const secrets = { ...env, LAG: leaps ? String(leaps * LEAP_MS) : undefined };
      const miniflare = miniflareOf(queueSeconds);
      running = await runWorker(join(folder, 'worker'), { env: secrets, miniflare });
      lives.push(running);
    },
    /** Never the port of a killed Worker, which another program may have by now. */
    url() {
      if (running === undefined) throw new Error('The gateway is down.');
      return running.url;
    },
    async tick(minutesAhead: number) {
      const time = Date.now() + minutesAhead * 60_000;
      await exchange(`${instance.url()}/cdn-cgi/handler/scheduled?time=${time}`);
    },
  };
  return instance;
}
