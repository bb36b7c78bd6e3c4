import { setTimeout } from 'node:timers/promises';
import { LakegateError } from '../../src/base/errors/error.ts';
import { piecesOf } from '../../src/lake/body-of.ts';
import { BlobChanged, BlocksLost } from '../../src/lake/errors.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { MAX_PAGE_SIZE } from '../../src/lake/listing.ts';
import { checkPath } from '../../src/lake/paths.ts';

let etags = 0;
/** The uncommitted blocks of each path, which all lakes over the same blobs share. */
const stagedIn = new WeakMap<object, Map<string, Map<string, Uint8Array>>>();

const noAnswer = () => new LakegateError('lake_unavailable', 'The lake did not answer.');
const withoutBytes = ({ bytes: _, ...info }) => info;

function pageOf(names: string[], { cursor = '', limit = MAX_PAGE_SIZE } = {}) {
  const rest = names.filter((name) => name >= cursor).sort();
  const size = Math.min(limit, MAX_PAGE_SIZE);
  return { items: rest.slice(0, size), cursor: rest[size] };
}

/**
 * A lake for what Azurite cannot do: count requests, fail on demand, and repeat a run once for each
 * of its requests. `before` is awaited ahead of every request, so a test can do other work there.
 * It keeps the contract in test/lake/contract.ts.
 */
export function memoryLake(blobs = new Map(), before = async (_path: string) => {}) {
  const staged = stagedIn.get(blobs) ?? new Map();
  stagedIn.set(blobs, staged);
  const store = (path, bytes, { contentType, metadata: given = {} }) => {
    const texts = Object.entries(given).map(([name, text]) => [name, String(text).toWellFormed()]);
    const metadata = { ...Object.fromEntries(texts), write: crypto.randomUUID() };
    const info = { size: bytes.length, etag: `"${etags++}"`, modified: new Date(), contentType };
    blobs.set(path, { ...info, path, metadata, bytes: new Uint8Array(bytes) });
    staged.delete(path);
    return true;
  };
  const find = (path, ifMatch = undefined) => {
    const blob = blobs.get(checkPath(path));
    if (ifMatch !== undefined && blob?.etag !== ifMatch) throw new BlobChanged();
    return blob;
  };
  const under = (prefix) => [...blobs.keys()].filter((path) => path.startsWith(prefix));
  const calls = {
    head: (path) => find(path) && withoutBytes(blobs.get(path)),
    read(path, { offset = 0, length = Infinity, ifMatch = undefined } = {}) {
      const blob = find(path, ifMatch);
      return blob && { ...blob, bytes: blob.bytes.slice(offset, offset + length) };
    },
    readInto({ path, etag }, offset, target) {
      const bytes = find(path, etag).bytes.subarray(offset, offset + target.length);
      if (bytes.length < target.length) throw noAnswer();
      target.set(bytes);
    },
    open(path, { ifMatch = undefined } = {}) {
      const blob = find(path, ifMatch);
      return blob && { ...withoutBytes(blob), body: new Response(blob.bytes).body };
    },
    create: (path, bytes, options) =>
      find(path)
        ? { created: false, existing: calls.head(path) }
        : { created: store(path, Buffer.concat([...piecesOf(bytes)]), options) },
    replace: (path, bytes, options, etag) =>
      find(path)?.etag === etag && store(path, bytes, options),
    stageBlock(path, bytes) {
      const id = crypto.randomUUID();
      staged.set(checkPath(path), (staged.get(path) ?? new Map()).set(id, new Uint8Array(bytes)));
      return id;
    },
    commitBlocks(path, ids, options) {
      if (find(path)) return { created: false, existing: calls.head(path) };
      const blocks = ids.map((id) => staged.get(path)?.get(id));
      if (blocks.includes(undefined)) throw new BlocksLost();
      return { created: store(path, Buffer.concat(blocks), options) };
    },
    replaceBlocks(path, ids, options, etag) {
      const blocks = ids.map((id) => staged.get(path)?.get(id));
      if (find(path)?.etag !== etag || blocks.includes(undefined)) return false;
      return store(path, Buffer.concat(blocks), options);
    },
    probeRecovery: () => [],
    remove(path) {
      blobs.delete(checkPath(path));
      staged.delete(path);
    },
    removeVersion: ({ path, etag }) => void (find(path)?.etag === etag && calls.remove(path)),
    list(prefix, options) {
      const { items, cursor } = pageOf(under(prefix), options);
      return { items: items.map((path) => withoutBytes(blobs.get(path))), cursor };
    },
    folders(prefix, options) {
      const folders = under(prefix).map((path) =>
        path.slice(0, path.indexOf('/', prefix.length) + 1)
      );
      return pageOf([...new Set(folders)].filter(Boolean), options);
    },
  };
  let waiting = 0;
  const request = async (path) => {
    lake.requests.push(path);
    lake.mostAtOnce = Math.max(lake.mostAtOnce, ++waiting);
    if (lake.latencyMs) await setTimeout(lake.latencyMs);
    await before(path).finally(() => waiting--);
    if (lake.fails(path)) throw noAnswer();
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
