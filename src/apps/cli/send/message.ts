import { createReadStream, readFileSync, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { LakegateError } from '../../../base/errors/error.ts';
import { formatOfFileName, formats } from '../../../formats/media-types.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Message } from '../../client/client.ts';
import { MAX_PAYLOAD_BYTES } from '../../http/body.ts';
import type { FoundFile } from './files.ts';

export const STDIN = '-';

const HASH_DIGITS = 16;

/**
 * Reads files as messages, with ids that a rerun repeats and that no two files of a run share.
 * Standard input gets none: with no name, nothing tells a rerun from another event that is equal.
 */
export function messageReader(): (file: FoundFile) => Promise<Message> {
  const counts = new Map<string, number>();
  return async ({ path, name }) => {
    if (path === STDIN) return { payload: await bytesOf(process.stdin) };
    const payload = await read(path);
    // macOS spells accents in names another way than Linux does.
    const id = `${name.normalize()}.${sha256(payload).slice(0, HASH_DIGITS)}`;
    // Files that get this far together are equal, so it does not matter which has which number.
    const count = (counts.get(id) ?? 0) + 1;
    counts.set(id, count);
    const format = formatOfFileName(name);
    return {
      payload,
      id: count === 1 ? id : `${id}.${count}`,
      contentType: format && formats[format].types[0],
      // The other compressions show in the first bytes.
      contentEncoding: /\.br$/i.test(name) ? 'br' : undefined,
    };
  };
}

/** A stream costs more than sending a small file does, but only it can stop at the limit. */
function read(path: string): Buffer | Promise<Buffer> {
  const stats = statSync(path);
  const fits = stats.isFile() && stats.size <= MAX_PAYLOAD_BYTES;
  return fits ? readFileSync(path) : bytesOf(createReadStream(path));
}

async function bytesOf(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    length += chunk.length;
    // Refused here, before it fills the memory.
    if (length > MAX_PAYLOAD_BYTES) {
      const message = `A payload holds at most ${MAX_PAYLOAD_BYTES / 2 ** 20} MiB. Use "lakegate upload" for this one.`;
      throw new LakegateError('payload_too_large', message);
    }
  }
  return Buffer.concat(chunks);
}
