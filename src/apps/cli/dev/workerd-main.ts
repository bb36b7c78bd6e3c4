// Runs the Worker in workerd, through Miniflare. `wrangler dev` does the same behind two proxies:
// one opens a connection for each network event that a debugger might want, and the other turns an
// answer that comes before the end of the request's body into a 503.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { Miniflare, type WorkerOptions } from 'miniflare';
import { COMPATIBILITY_DATE } from '../project/runtime.ts';
import { markInUse } from './folder-lock.ts';
import type { WorkerdOptions } from './workerd.ts';

/** What scripts/build/dev.ts writes. */
const built = (name: string): string =>
  readFileSync(fileURLToPath(new URL(`../dev/${name}`, import.meta.url)), 'utf8');

function gateway({ folder, secrets }: WorkerdOptions): WorkerOptions {
  const { workerLoaders, bindings, ...options } = JSON.parse(built('worker-options.json'));
  const modulesRoot = join(folder, 'worker');
  const others = readdirSync(modulesRoot, { recursive: true, encoding: 'utf8' }).filter(
    (file) => /\.(js|wasm)$/.test(file) && file !== 'index.js'
  );
  return {
    ...options,
    // The folders in which Durable Objects persist are named after it.
    name: 'lakegate',
    modulesRoot,
    modules: ['index.js', ...others].map((file) => ({
      type: file.endsWith('.wasm') ? 'CompiledWasm' : 'ESModule',
      path: join(modulesRoot, file),
    })),
    bindings: { ...bindings, ...secrets },
    wrappedBindings: Object.fromEntries(
      Object.keys(workerLoaders).map((name) => [name, 'loader-binding'])
    ),
  };
}

function pooledLoader(): WorkerOptions[] {
  return [
    {
      name: 'loader-binding',
      modules: [{ type: 'ESModule', path: 'binding.js', contents: built('binding.js') }],
      durableObjects: { POOL: { className: 'Pool', scriptName: 'loader-pool' } },
    },
    {
      name: 'loader-pool',
      modules: [{ type: 'ESModule', path: 'pool.js', contents: built('pool.js') }],
      compatibilityDate: COMPATIBILITY_DATE,
      workerLoaders: { LOADER: {} },
      serviceBindings: { SELF: 'loader-pool' },
    },
  ];
}

/** Miniflare runs on when workerd has died. The end of its output is the only sign of that. */
function followWorkerd(stdout: Readable, stderr: Readable): void {
  for (const input of [stdout, stderr]) createInterface({ input }).on('line', console.log);
  stderr.on('end', () => setImmediate(fail, new Error('workerd has ended.')));
}

function fail({ message }: Error): never {
  console.error(message);
  process.exit(1);
}

async function main(options: WorkerdOptions): Promise<void> {
  await markInUse(options.folder);
  const miniflare = new Miniflare({
    host: '127.0.0.1',
    port: options.port,
    cf: false,
    // Where `wrangler dev` keeps them.
    defaultPersistRoot: join(options.folder, '.wrangler/state/v3'),
    unsafeTriggerHandlers: true,
    logRequests: false,
    structuredWorkerdLogs: false,
    handleRuntimeStdio: followWorkerd,
    workers: [gateway(options), ...pooledLoader()],
  });
  console.log(`listens on ${await miniflare.ready}`);
}

main(JSON.parse(process.env.LAKEGATE_WORKERD as string)).catch(fail);
