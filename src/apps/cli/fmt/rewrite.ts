import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsyncSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { Decoding } from '../../../formats/decode.ts';
import type { Loss } from '../../../formats/decoded.ts';
import { encodingOf } from '../../../formats/text.ts';

/** Why the canonical form cannot take the file's place, if it would lose or garble something. */
export function reasonToKeep(
  body: Uint8Array,
  decoding: Decoding,
  charset?: string
): string | undefined {
  const { format } = decoding;
  if (decoding.compression.length > 0) return 'it is compressed';
  if (!['json', 'json5', 'ndjson', 'yaml'].includes(format))
    return `it is ${format}, and would become JSON`;
  if (decoding.kind === 'records' && decoding.rejected.length > 0)
    return 'its rejected lines would be lost';
  if (decoding.kind === 'document' && decoding.loss) return describe(decoding.loss);
  // A version such as 1.10 reads as JSON, and so does a log of one line.
  if (decoding.detected) return `only its first bytes say that it is ${format}, and not --type`;
  // The next run with the same options would read the UTF-8 in the old character set.
  const changesCharset = encodingOf(body, charset) !== encodingOf(body, undefined);
  return changesCharset ? 'its character set would change' : undefined;
}

function describe(loss: Loss): string {
  if (typeof loss === 'string') return `its ${loss} would be lost`;
  const lines = loss.respelledLines;
  return (
    `values on ${lines.length > 1 ? 'lines' : 'line'} ${lines.join(', ')} would be spelled another way, ` +
    'as 3.10 becomes 3.1 and yes becomes text. Quote those that are text, and write the others as 3.1 or true'
  );
}

/** Puts `content` in the place of `original` in one step, so that a crash leaves one or the other. */
export function replaceFile(file: string, original: Buffer, content: Uint8Array): void {
  const target = realpathSync(file);
  const stats = statSync(target);
  if (!stats.isFile()) throw new Error('Not rewritten, because it is not a regular file.');
  // A rename would go through even for a file that is read-only.
  accessSync(target, constants.W_OK);
  const temporary = join(dirname(target), `.lakegate-${crypto.randomUUID()}.tmp`);
  try {
    writeLike(stats, temporary, content);
    if (!original.equals(readFileSync(target))) {
      throw new Error('Not rewritten, because another program is changing it.');
    }
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}

function writeLike({ mode, uid, gid }: Stats, path: string, content: Uint8Array): void {
  const descriptor = openSync(path, 'wx', 0o600);
  try {
    writeFileSync(descriptor, content);
    keepOwner(descriptor, uid, gid);
    fchmodSync(descriptor, mode);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function keepOwner(descriptor: number, uid: number, gid: number): void {
  try {
    // Only root may give a file away. Others can keep the group if they are in it.
    fchownSync(descriptor, process.getuid?.() === 0 ? uid : -1, gid);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EPERM') throw error;
  }
}
