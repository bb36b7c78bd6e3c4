// Copies all that a gateway stores to a fixture's files, and back. It goes through the services'
// own clients, so that what it copies does not depend on the code under test.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CosmosClient } from '@azure/cosmos';
import { ContainerClient } from '@azure/storage-blob';
import type { Miniflare } from 'miniflare';
import pMap from 'p-map';

/** Text where it can be, so that a fixture can be read and searched. */
type Content = { text?: string; base64?: string };

export interface Stored extends Content {
  path: string;
  metadata: Record<string, string>;
  contentType?: string;
  /** Only where another record names it. */
  etag?: string;
}

const AT_ONCE = { concurrency: 8 };

export function contentOf(bytes: Buffer): Content {
  const text = bytes.toString();
  const isText = Buffer.from(text).equals(bytes) && !text.includes('\0');
  return isText ? { text } : { base64: bytes.toString('base64') };
}

export const bytesOf = ({ text, base64 = '' }: Content) =>
  text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text);

export const readLines = (folder: string, name: string) =>
  readFileSync(join(folder, `${name}.ndjson`), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

export const writeLines = (folder: string, name: string, items: object[]) =>
  writeFileSync(
    join(folder, `${name}.ndjson`),
    items.map((item) => `${JSON.stringify(item)}\n`).join('')
  );

export async function listBlobs(sasUrl: string, prefix = '') {
  const blobs = [];
  const listing = new ContainerClient(sasUrl).listBlobsFlat({ prefix, includeMetadata: true });
  for await (const { name, metadata, properties } of listing) {
    const etag = properties.etag.replaceAll('"', '');
    blobs.push({
      path: name,
      contentType: properties.contentType,
      metadata: { ...metadata },
      etag,
    });
  }
  return blobs;
}

export async function getBlob(sasUrl: string, path: string) {
  const { readableStreamBody } = await new ContainerClient(sasUrl).getBlobClient(path).download();
  return Buffer.concat(await readableStreamBody.toArray());
}

export async function dumpLake(sasUrl: string): Promise<Stored[]> {
  const withContent = async (blob) => ({ ...blob, ...contentOf(await getBlob(sasUrl, blob.path)) });
  const blobs = await pMap(await listBlobs(sasUrl), withContent, AT_ONCE);
  const texts = blobs.map(({ text }) => text).join();
  return blobs.map((blob) => ({
    ...blob,
    etag: texts.includes(blob.etag) ? blob.etag : undefined,
  }));
}

/** Gives the blob's new ETag. */
export async function putBlob(sasUrl: string, blob: Stored) {
  const url = new URL(sasUrl);
  url.pathname += `/${blob.path.split('/').map(encodeURIComponent).join('/')}`;
  const metadata = Object.entries(blob.metadata).map(([name, value]) => [
    `x-ms-meta-${name}`,
    value,
  ]);
  const response = await fetch(url, {
    method: 'PUT',
    body: bytesOf(blob),
    headers: [
      ['x-ms-blob-type', 'BlockBlob'],
      ['content-type', blob.contentType ?? 'application/octet-stream'],
      ...metadata,
    ],
  });
  if (!response.ok) throw new Error(`${response.status} for ${blob.path}`);
  return response.headers.get('etag').replaceAll('"', '');
}

/**
 * The lake gives each blob a new ETag and time. So the records that name an ETag are given the new
 * one. Returns the blobs as they now are.
 */
export async function loadLake(sasUrl: string, blobs: Stored[]): Promise<Stored[]> {
  const etags = new Map();
  for (const blob of blobs) if (blob.etag) etags.set(blob.etag, await putBlob(sasUrl, blob));
  const renewed = (text?: string) => text?.replace(/0x[0-9A-F]+/g, (old) => etags.get(old) ?? old);
  const load = async (blob: Stored) => {
    if (blob.etag) return blob;
    const loaded = { ...blob, text: renewed(blob.text) };
    await putBlob(sasUrl, loaded);
    return loaded;
  };
  return pMap(blobs, load, AT_ONCE);
}

/** Blocks that are staged and not committed. Only a commit shows their bytes, so do this last. */
export async function dumpBlocks(sasUrl: string) {
  const container = new ContainerClient(sasUrl);
  const blocks = [];
  for await (const { name: path } of container.listBlobsFlat({ includeUncommitedBlobs: true })) {
    const blob = container.getBlockBlobClient(path);
    const { uncommittedBlocks = [] } = await blob.getBlockList('uncommitted');
    if (uncommittedBlocks.length === 0) continue;
    await blob.commitBlockList(uncommittedBlocks.map(({ name }) => name));
    let rest = await getBlob(sasUrl, path);
    for (const { name: id, size } of uncommittedBlocks) {
      blocks.push({ path, id, ...contentOf(rest.subarray(0, size)) });
      rest = rest.subarray(size);
    }
  }
  return blocks;
}

export async function loadBlocks(sasUrl: string, blocks) {
  for (const block of blocks) {
    const bytes = bytesOf(block);
    await new ContainerClient(sasUrl)
      .getBlockBlobClient(block.path)
      .stageBlock(block.id, bytes, bytes.length);
  }
}

export async function dumpSpool(runtime: Miniflare): Promise<Stored[]> {
  const bucket = await runtime.getR2Bucket('SPOOL');
  return pMap((await bucket.list()).objects, async ({ key }) => {
    const object = await bucket.get(key);
    const content = contentOf(Buffer.from(await object.arrayBuffer()));
    return { path: key, metadata: object.customMetadata, ...content };
  });
}

export async function loadSpool(runtime: Miniflare, entries: Stored[]) {
  const bucket = await runtime.getR2Bucket('SPOOL');
  for (const entry of entries) {
    await bucket.put(entry.path, new Uint8Array(bytesOf(entry)), {
      customMetadata: entry.metadata,
    });
  }
}

type SinkSecrets = { TABLE: string; COSMOS: string };

const ODATA = {
  accept: 'application/json;odata=minimalmetadata',
  'content-type': 'application/json',
};

const cosmosItems = (connection: string) =>
  new CosmosClient({
    connectionString: connection,
    connectionPolicy: { enableEndpointDiscovery: false },
  })
    .database('lake')
    .container('records').items;

const without = (names: RegExp, row: object) =>
  Object.fromEntries(Object.entries(row).filter(([name]) => !names.test(name)));

/** The rows of the two sinks of records, without what their services add. */
export async function dumpRows({ TABLE, COSMOS }: SinkSecrets) {
  const { value } = await (await fetch(TABLE.replace('?', '()?'), { headers: ODATA })).json();
  const { resources } = await cosmosItems(COSMOS).readAll().fetchAll();
  return [
    ...value.map((row) => ({ sink: 'table', row: without(/^(odata\.|Timestamp)/, row) })),
    ...resources.map((row) => ({ sink: 'cosmos', row: without(/^_/, row) })),
  ];
}

export async function loadRows({ TABLE, COSMOS }: SinkSecrets, rows) {
  for (const { sink, row } of rows) {
    if (sink === 'cosmos') await cosmosItems(COSMOS).upsert(row);
    else {
      const url = TABLE.replace(
        '?',
        `(PartitionKey='${row.PartitionKey}',RowKey='${row.RowKey}')?`
      );
      const response = await fetch(url, {
        method: 'PUT',
        headers: ODATA,
        body: JSON.stringify(row),
      });
      if (!response.ok) throw new Error(`${response.status} for the row ${row.RowKey}`);
    }
  }
}
