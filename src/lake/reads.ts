import type { Attempt } from './attempt.ts';
import { BlobChanged, failureOf, StorageFailure } from './errors.ts';
import type { BlobInfo, BlobVersion, ReadOptions } from './lake.ts';
import { metadataIn } from './metadata.ts';
import { SERVICE_VERSION } from './sas.ts';

const CHUNK_BYTES = 128 * 1024;

export async function getBlob(
  attempt: Attempt,
  method: 'GET' | 'HEAD',
  path: string,
  { offset = 0, length, ifMatch }: ReadOptions = {}
): Promise<{ info: BlobInfo; response: Response } | undefined> {
  const headers: Record<string, string> = { 'x-ms-version': SERVICE_VERSION };
  if (offset > 0 || length !== undefined) {
    headers['x-ms-range'] = `bytes=${offset}-${length === undefined ? '' : offset + length - 1}`;
  }
  if (ifMatch !== undefined) headers['if-match'] = ifMatch;
  const response = await attempt.send(path, { method, headers });
  if (response.ok) return { info: infoFromHeaders(path, response.headers), response };
  const failure = await failureOf(response);
  const isMissing = failure.storageCode === 'BlobNotFound';
  if (ifMatch !== undefined && (isMissing || failure.status === 412)) throw new BlobChanged();
  // A missing container is a failure: taken for a missing blob, it would look like an empty lake.
  if (isMissing) return undefined;
  throw failure;
}

/** No bytes for a range that is empty or starts past the end, which Azure has no way to send. */
export async function readBlob(
  attempt: Attempt,
  path: string,
  options: ReadOptions = {}
): Promise<(BlobInfo & { bytes: Uint8Array }) | undefined> {
  if (options.length !== 0) {
    try {
      const blob = await getBlob(attempt, 'GET', path, options);
      if (blob === undefined) return undefined;
      attempt.expect(Math.min(options.length ?? Infinity, blob.info.size));
      const bytes = new Uint8Array(await blob.response.arrayBuffer());
      // Another length means that something on the way has decoded or compressed the blob.
      if (String(bytes.length) !== blob.response.headers.get('content-length')) {
        throw new StorageFailure(blob.response.status, 'WithAnAlteredBody');
      }
      return { ...blob.info, bytes };
    } catch (error) {
      if (!(error instanceof StorageFailure && error.status === 416)) throw error;
    }
  }
  const blob = await getBlob(attempt, 'HEAD', path, { ifMatch: options.ifMatch });
  return blob && { ...blob.info, bytes: new Uint8Array() };
}

export async function readVersion(
  attempt: Attempt,
  { path, etag }: BlobVersion,
  offset: number,
  target: Uint8Array
): Promise<void> {
  const blob = await getBlob(attempt, 'GET', path, {
    offset,
    length: target.length,
    ifMatch: etag,
  });
  attempt.expect(target.length);
  const body = blob?.response.body as ReadableStream;
  const reader = body.getReader({ mode: 'byob' });
  let buffer = new ArrayBuffer(CHUNK_BYTES);
  let filled = 0;
  for (;;) {
    const { done, value } = await reader.read(new Uint8Array(buffer));
    if (done) break;
    target.set(value, filled);
    filled += value.length;
    buffer = value.buffer as ArrayBuffer;
  }
  if (filled < target.length) throw new Error('The range was cut short');
}

function infoFromHeaders(path: string, headers: Headers): BlobInfo {
  return {
    path,
    size: Number(headers.get('content-range')?.split('/')[1] ?? headers.get('content-length')),
    etag: headers.get('etag') ?? '',
    modified: new Date(headers.get('last-modified') ?? 0),
    contentType: headers.get('content-type') ?? '',
    metadata: metadataIn(headers),
  };
}
