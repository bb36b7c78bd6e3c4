import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { MINUTE_MS } from '../../../base/units.ts';
import { isFullDisk } from '../full-disk.ts';
import { adminKeyFile, dataFolder, localUrl } from '../local.ts';
import { assembleWorker } from '../project/assemble.ts';
import { loadProject } from '../project/load.ts';
import { containerSasUrl, startAzurite } from './azurite.ts';
import type { Child } from './child.ts';
import { lockFolder } from './folder-lock.ts';
import { fireSchedule } from './schedule.ts';
import { secretsFromEnvironment } from './secrets.ts';
import { startWorkerd, type WorkerdOptions } from './workerd.ts';

const CONTAINER = 'lake';
/** In a minute. What stops more often than this will not mend by itself. */
const MAX_RESTARTS = 3;

/** Runs until a signal or until a part keeps failing, then stops all that it started. */
export async function runLocally(json: boolean): Promise<void> {
  const stopping = stopSignal();
  const folder = dataFolder();
  try {
    mkdirSync(join(folder, 'lake'), { recursive: true, mode: 0o700 });
    // Two Azurites on one folder would overwrite each other's index.
    const unlock = await lockFolder(folder);
    await serve(folder, stopping, json).finally(unlock);
  } catch (error) {
    if (!isFullDisk(error)) throw error;
    throw new Error(`${fullDisk(folder)} Free some space and start again.`);
  }
}

const fullDisk = (folder: string): string => `The disk that holds ${folder} is full.`;

function stopSignal(): AbortSignal {
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stopping.abort());
  // npm runs a command through a shell, which may die of a signal without passing it on.
  const { ppid } = process;
  const followShell = (): unknown => process.ppid === ppid || stopping.abort();
  if (process.env.npm_lifecycle_event) setInterval(followShell, 100).unref();
  return stopping.signal;
}

async function serve(folder: string, stopping: AbortSignal, json: boolean): Promise<void> {
  const stopped = stopping.aborted ? Promise.resolve() : once(stopping, 'abort');
  writeFileSync(join(folder, '.gitignore'), '*\n');
  const port = await checkedPort();
  const project = loadProject();
  await assembleWorker(project, join(folder, 'worker'));
  const adminKey = process.env.LAKEGATE_ADMIN_KEY || keptAdminKey();
  const secrets = { ...secretsFromEnvironment(project.config), LAKEGATE_ADMIN_KEY: adminKey };
  const generatedKey = process.env.LAKEGATE_ADMIN_KEY ? undefined : adminKey;
  const ready = { ready: true, url: localUrl(), adminKey: generatedKey };

  const failures: number[] = [];
  while (!stopping.aborted) {
    const children: Child[] = [];
    let isUp = false;
    try {
      await Promise.race([start({ folder, port, secrets }, children, stopping), stopped]);
      if (stopping.aborted) return;
      isUp = true;
      if (failures.length > 0) console.error('lakegate: The gateway is up again.');
      else {
        console.log(json ? JSON.stringify(ready) : greeting(generatedKey));
        fireSchedule(stopping);
      }
      await Promise.race([...children.map((child) => child.failure()), stopped]);
    } catch (error) {
      if (stopping.aborted) return;
      const recent = failures.filter((time) => time > Date.now() - MINUTE_MS);
      if (!isUp || recent.length >= MAX_RESTARTS) throw error;
      failures.push(Date.now());
      console.error(`lakegate: ${(error as Error).message}\nlakegate: Starting again.`);
    } finally {
      // The gateway first, so that the lake has all its writes when it saves.
      for (const child of children.reverse()) await child.stop();
    }
  }
}

/** Adds each child to the list as it starts, so that it is stopped whatever comes after. */
async function start(
  options: WorkerdOptions,
  children: Child[],
  stopping: AbortSignal
): Promise<void> {
  const onLine = relayFrom(options.folder);
  const secrets = { ...options.secrets };
  if (!process.env.LAKE_SAS_URL && !process.env.LAKE_URL) {
    const azurite = startAzurite(options.folder, [], onLine);
    children.push(azurite.child);
    const account = await azurite.ready;
    const sasUrl = await containerSasUrl(account, CONTAINER);
    Object.assign(secrets, { LAKE_SAS_URL: sasUrl, LAKE_ACCOUNT_KEY: account.accountKey });
  }

  stopping.throwIfAborted();
  const workerd = startWorkerd({ ...options, secrets }, onLine);
  children.push(workerd.child);
  await workerd.ready;
  const health = await fetch(`${localUrl()}/healthz`);
  if (!health.ok) throw new Error(((await health.json()) as { detail: string }).detail);
}

/** Of all that the children print, a user needs the gateway's log, and to hear of a full disk. */
function relayFrom(folder: string): (line: string) => void {
  let warned = 0;
  return (line) => {
    if (line.startsWith('{"')) console.log(line);
    else if (isFullDisk(line) && Date.now() > warned + MINUTE_MS) {
      warned = Date.now();
      console.error(
        `lakegate: ${fullDisk(folder)} Nothing more can be stored until there is room.`
      );
    }
  };
}

async function checkedPort(): Promise<number> {
  const port = Number(process.env.PORT || 8787);
  if (!Number.isInteger(port) || port < 1 || port > 65535) {
    throw new Error('PORT must be a number from 1 to 65535.');
  }
  if ((await getPort({ port, host: '127.0.0.1' })) === port) return port;
  throw new Error(`Port ${port} is in use. Set PORT to another.`);
}

function keptAdminKey(): string {
  const file = adminKeyFile();
  // A start on a full disk leaves the file empty.
  const kept = existsSync(file) && readFileSync(file, 'utf8').trim();
  if (kept) return kept;
  const key = randomBytes(24).toString('hex');
  writeFileSync(file, key, { mode: 0o600 });
  return key;
}

/** A key from the environment is not printed: it may be a real one, and this may be a CI log. */
function greeting(generatedKey: string | undefined): string {
  const key = generatedKey ?? '$LAKEGATE_ADMIN_KEY';
  const curl = [
    `curl ${localUrl()}/ingest/demo/hello`,
    `-H "Authorization: Bearer ${key}" -H "X-Request-ID: first"`,
    `-H "Content-Type: application/json" -d '{"to":"lake","price":1.50}'`,
  ].join(' ');
  return `Lakegate ready on ${localUrl()}\nAdmin key: ${key}\nConsole: ${localUrl()}/console\n\nLand a payload:\n${curl}\n`;
}
