// Each process that uses the data folder listens on a socket of its own in `in-use/`. The system
// closes it when the process ends, however it ends, and keeps it open while the process is
// suspended. A lock that must be renewed in time cannot tell those two apart.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** The children of a command that was killed take a moment to follow it. */
const WAITS_MS = [100, 200, 400, 800, 1600];

const socketsIn = (folder: string): string => join(folder, 'in-use');

/** For a file system that holds no sockets, as on Windows: a name that the system keeps itself. */
const systemAddress = (name: string): string =>
  `${process.platform === 'win32' ? '\\\\.\\pipe\\' : '\0'}lakegate-${name}`;

/** Takes the folder for this command, unless another's processes use it. Gives the way to free it. */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  for (let attempt = 0; ; attempt++) {
    // Of two commands that start at once, at least the later sees the other's mark.
    const { name, remove } = await markInUse(folder);
    if (await clearOtherMarks(folder, name)) {
      return () => clearOtherMarks(folder, name).then(remove);
    }
    remove();
    const wait = WAITS_MS[attempt];
    if (wait === undefined) {
      const fix = 'Stop it, or set LAKEGATE_DATA to another folder.';
      throw new Error(`Another gateway uses ${folder}, though it may be suspended. ${fix}`);
    }
    await sleep(wait * (1 + Math.random() / 2));
  }
}

/** Keeps other commands out of the folder for as long as this process lives. */
export async function markInUse(folder: string): Promise<{ name: string; remove: () => void }> {
  const sockets = socketsIn(folder);
  mkdirSync(sockets, { recursive: true });
  // Node would take a name that reads as a number, such as 1234e567, for a port.
  const name = `s${randomBytes(8).toString('hex')}`;
  const server = createServer((socket) => socket.destroy()).unref();
  const listen = (address: string): Server => inFolder(sockets, () => server.listen(address));
  await once(listen(name), 'listening').catch(async () => {
    await once(listen(systemAddress(name)), 'listening');
    writeFileSync(join(sockets, name), '');
  });
  const remove = (): void => {
    server.close();
    rmSync(join(sockets, name), { force: true });
  };
  return { name, remove };
}

/** Removes the marks of processes that have ended, unless one still lives. Tells which it was. */
async function clearOtherMarks(folder: string, own: string): Promise<boolean> {
  const sockets = socketsIn(folder);
  mkdirSync(sockets, { recursive: true });
  const others = readdirSync(sockets).filter((name) => name !== own);
  for (const name of others) if (await isListening(sockets, name)) return false;
  for (const name of others) rmSync(join(sockets, name), { force: true });
  return true;
}

async function isListening(sockets: string, name: string): Promise<boolean> {
  const isFile = lstatSync(join(sockets, name), { throwIfNoEntry: false })?.isFile();
  const socket = inFolder(sockets, () => connect(isFile ? systemAddress(name) : name));
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !/^(ECONNREFUSED|ENOENT)$/.test((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

/** A socket's path holds only about 100 bytes, so it is given from within its folder. */
function inFolder<Result>(folder: string, work: () => Result): Result {
  const before = process.cwd();
  process.chdir(folder);
  try {
    return work();
  } finally {
    process.chdir(before);
  }
}
