import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { assembleWorker } from '../../src/apps/cli/project/assemble.ts';
import { loadProject } from '../../src/apps/cli/project/load.ts';
import { exchange } from '../support/proxy.ts';
import { DURABLE_OBJECTS, runWorker } from '../support/worker.ts';

export async function assemble(folder: string, files: Record<string, object>) {
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(folder, name), JSON.stringify(content));
  const file = join(folder, 'lakegate.json');
  mkdirSync(join(folder, 'worker'), { recursive: true });
  await assembleWorker(loadProject(file), join(folder, 'worker/app'), resolve('dist/worker'));
  copyFileSync(new URL('faulty-worker.js', import.meta.url), join(folder, 'worker/index.js'));
}

/** A gateway with a spool and Durable Objects of its own, which outlive a kill. */
export function instanceIn(folder: string, name: string, env: Record<string, string>) {
  const lives: Awaited<ReturnType<typeof runWorker>>[] = [];
  let running: (typeof lives)[number] | undefined;
  const miniflare = {
    workerLoaders: { LOADER: {} },
    durableObjects: DURABLE_OBJECTS,
    durableObjectsPersist: join(folder, name, 'objects'),
    r2Buckets: ['SPOOL'],
    r2Persist: join(folder, name, 'spool'),
    unsafeTriggerHandlers: true,
    // Miniflare would otherwise relay each subrequest through a Worker of its own.
    stripCfConnectingIp: false,
  };
  /** Never a killed Worker, whose port another program may have by now. */
  const alive = () => {
    if (running === undefined) throw new Error('The gateway is down.');
    return running;
  };
  const instance = {
    logs: () => lives.flatMap(({ logs }) => logs),
    /** Miniflare ends workerd with SIGKILL. */
    async kill() {
      const dying = running;
      running = undefined;
      await dying?.runtime.dispose();
    },
    async wipe() {
      await instance.kill();
      rmSync(miniflare.durableObjectsPersist, { recursive: true });
    },
    /** With a seed, the Durable Objects meet faults. */
    async restart(seed?: number) {
      await instance.kill();
      const STORM = seed === undefined ? undefined : String(seed + 7 * lives.length);
      const secrets = { ...env, GATEWAY: name, STORM };
      running = await runWorker(join(folder, 'worker'), { env: secrets, miniflare });
      lives.push(running);
    },
    url: () => alive().url,
    async tick(minutesAhead: number) {
      const time = Date.now() + minutesAhead * 60_000;
      await exchange(`${instance.url()}/cdn-cgi/handler/scheduled?time=${time}`);
    },
    /** Spares the wait for a job that sleeps ten minutes. */
    async hurryRecovery() {
      const runners = await alive().runtime.getDurableObjectNamespace('JOB_RUNNER');
      await runners.get(runners.idFromName('recovery ')).start({ kind: 'recovery', id: '' });
    },
  };
  return instance;
}
