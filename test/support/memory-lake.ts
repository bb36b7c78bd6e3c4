import { setTimeout } from 'node:timers/promises';
import { LakegateError } from '../../src/base/errors/error.ts';
import { BlobChanged } from '../../src/lake/errors.ts';
import type { Lake } from '../../src/lake/lake.ts';

let etags = 0;

/**
 * A lake for what Azurite cannot do: count requests, fail on demand, and repeat a run once for each
 * of its requests. `before` is awaited ahead of every request, so a test can do other work there.
 */
export function memoryLake(blobs = new Map(), before = async (_path: string) => {}) {
  const staged = new Map();
  const store = (path, bytes, { contentType, metadata = {} }) => {
    const info = { size: bytes.length, etag: `"${etags++}"`, modified: new Date(), contentType };
    blobs.set(path, { ...info, path, metadata, bytes: new Uint8Array(bytes) });
    return true;
  };
  const under = (prefix) => [...blobs.keys()].filter((path) => path.startsWith(prefix)).sort();
  const calls = {
    head: (path) => blobs.get(path),
    read(path, { offset = 0, length = Infinity, ifMatch = undefined } = {}) {
      const blob = blobs.get(path);
      if (ifMatch && blob?.etag !== ifMatch) throw new BlobChanged();
      return blob && { ...blob, bytes: blob.bytes.slice(offset, offset + length) };
    },
    open: (path) =>
      blobs.has(path)
        ? { ...blobs.get(path), body: new Response(blobs.get(path).bytes).body }
        : undefined,
    create: (path, bytes, options) =>
      blobs.has(path)
        ? { created: false, existing: blobs.get(path) }
        : { created: store(path, bytes, options) },
    replace: (path, bytes, options, etag) =>
      blobs.get(path)?.etag === etag && store(path, bytes, options),
    stageBlock: (_path, bytes) => `${staged.set(`${staged.size}`, Buffer.from(bytes)).size - 1}`,
    commitBlocks: (path, ids, options) =>
      calls.create(path, Buffer.concat(ids.map((id) => staged.get(id))), options),
    remove: (path) => void blobs.delete(path),
    removeVersion: ({ path, etag }) => void (blobs.get(path)?.etag === etag && blobs.delete(path)),
    readInto: ({ path, etag }, offset, target) =>
      target.set(calls.read(path, { offset, length: target.length, ifMatch: etag }).bytes),
    list(prefix, { cursor = '', limit = 5000 } = {}) {
      const paths = under(prefix).filter((path) => path >= cursor);
      return { items: paths.slice(0, limit).map((path) => blobs.get(path)), cursor: paths[limit] };
    },
    folders(prefix) {
      const folders = under(prefix).map((path) =>
        path.slice(0, path.indexOf('/', prefix.length) + 1)
      );
      return { items: [...new Set(folders)].filter(Boolean) };
    },
  };
  let waiting = 0;
  const request = async (path) => {
    lake.requests.push(path);
    lake.mostAtOnce = Math.max(lake.mostAtOnce, ++waiting);
    if (lake.latencyMs) await setTimeout(lake.latencyMs);
    await before(path).finally(() => waiting--);
    if (lake.fails(path)) throw new LakegateError('lake_unavailable', 'The lake did not answer.');
  };
  const methods = Object.entries(calls).map(([name, call]) => [
    name,
    (path, ...rest) => request(path.path ?? path).then(() => call(path, ...rest)),
  ]);
  const lake = {
    ...(Object.fromEntries(methods) as Lake),
    blobs,
    requests: [] as string[],
    mostAtOnce: 0,
    latencyMs: 0,
    fails: (_path: string) => false,
  };
  return lake;
}
