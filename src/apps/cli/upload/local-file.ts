import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { printable } from '../terminal.ts';

export interface LocalFile {
  readonly path: string;
  readonly size: number;
  readonly stamp: string;
}

export async function localFile(name: string): Promise<LocalFile> {
  const stats = await stat(name, { bigint: true });
  if (!stats.isFile()) throw new Error(`${printable(name)} is not a file.`);
  if (stats.size === 0n) throw new Error(`${printable(name)} is empty.`);
  // A tool can set the modification time back, but not the change time.
  const stamp = [stats.size, stats.mtimeNs, stats.ctimeNs, stats.ino].join(' ');
  return { path: resolve(name), size: Number(stats.size), stamp };
}

export async function requireUnchanged({ path, stamp }: LocalFile): Promise<void> {
  if ((await localFile(path)).stamp === stamp) return;
  throw new Error('The file changed while it was read, so it was not sent. Run the command again.');
}

export async function readPart(file: LocalFile, start: number, length: number): Promise<Buffer> {
  const end = start + length - 1;
  const chunks = await createReadStream(file.path, { start, end, highWaterMark: length }).toArray();
  await requireUnchanged(file);
  return Buffer.concat(chunks);
}
