import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { Miniflare, type MiniflareOptions } from 'miniflare';
import { assembleWorker } from '../../src/apps/cli/project/assemble.ts';
import { loadProject } from '../../src/apps/cli/project/load.ts';
import { COMPATIBILITY_DATE, COMPATIBILITY_FLAGS } from '../../src/apps/cli/project/runtime.ts';
import { MemoryMeter } from './memory.ts';

export interface WorkerOptions {
  config?: object;
  /** Files beside the configuration, such as contracts. */
  files?: Record<string, string>;
  /** The Worker's secrets. */
  env?: Record<string, string | undefined>;
  /** Measures the isolate's memory. */
  meter?: MemoryMeter;
  /** Code to add to the Worker's entry, such as another export. */
  beside?: string;
  miniflare?: Partial<MiniflareOptions>;
}

/** A busy workerd drops a connection that it finds idle, even with a request waiting in it. */
export const OWN_CONNECTION = { connection: 'close' };

export const DURABLE_OBJECTS = {
  COORDINATOR: { className: 'Coordinator', useSQLite: true },
  CATALOG: { className: 'Catalog', useSQLite: true },
  EVENT_SHARD: { className: 'EventShard', useSQLite: true },
  JOB_RUNNER: { className: 'JobRunner', useSQLite: true },
};

/** Runs the modules in a folder, from its index.js, in workerd. */
export async function runWorker(folder: string, { env = {}, meter, miniflare }: WorkerOptions) {
  if (meter) MemoryMeter.prepare(folder);
  const others = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(
    (file) => /\.(js|wasm)$/.test(file) && file !== 'index.js'
  );
  const logs: string[] = [];
  const runtime = new Miniflare({
    modulesRoot: folder,
    modules: ['index.js', ...others].map((file) => ({
      type: file.endsWith('.wasm') ? 'CompiledWasm' : 'ESModule',
      path: join(folder, file),
    })),
    compatibilityDate: COMPATIBILITY_DATE,
    compatibilityFlags: COMPATIBILITY_FLAGS,
    bindings: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)),
    cf: false,
    handleStructuredLogs: ({ message }) =>
      void (MemoryMeter.isTrace(message) || logs.push(message)),
    ...miniflare,
    ...(meter && {
      handleRuntimeStdio(stdout: Readable, stderr: Readable) {
        meter.read(stdout);
        miniflare?.handleRuntimeStdio?.(stdout, stderr);
      },
    }),
  } as MiniflareOptions);
  return { url: (await runtime.ready).origin, logs, runtime };
}

/** The gateway as `lakegate build` assembles it from dist/, in workerd. */
export async function startWorker(options: WorkerOptions) {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-'));
  const files = { 'lakegate.json': JSON.stringify(options.config ?? {}), ...options.files };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const project = loadProject(join(folder, 'lakegate.json'));
  await assembleWorker(project, join(folder, 'worker'), resolve('dist/worker'));
  appendFileSync(join(folder, 'worker/index.js'), options.beside ?? '');
  const miniflare = {
    workerLoaders: { LOADER: {} },
    durableObjects: DURABLE_OBJECTS,
    unsafeTriggerHandlers: true,
    ...options.miniflare,
  };
  const worker = await runWorker(join(folder, 'worker'), { ...options, miniflare });
  /** Fires the cron trigger, and waits for its tasks. */
  const tick = async (time = new Date()) => {
    const url = `${worker.url}/cdn-cgi/handler/scheduled?time=${time.getTime()}`;
    return (await fetch(url, { headers: OWN_CONNECTION })).text();
  };
  const objectOf = async (binding: string, name: string) => {
    const namespace = await worker.runtime.getDurableObjectNamespace(binding);
    return namespace.get(namespace.idFromName(name));
  };
  /** The daily call, to one stream. */
  const check = async (stream: string) =>
    void (await (await objectOf('COORDINATOR', stream)).call(stream, 'check', []));
  /** Has a job take its next step now, and not when it is due. */
  const hurry = async (kind: string, id: string) =>
    void (await (await objectOf('JOB_RUNNER', `${kind} ${id}`)).start({ kind, id }));
  const stop = async () => {
    await worker.runtime.dispose();
    rmSync(folder, { recursive: true, force: true });
  };
  return { ...worker, folder, tick, check, hurry, stop };
}
