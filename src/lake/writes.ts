import { md5Base64 } from '#hashes';
import type { Attempt, StorageRequest } from './attempt.ts';
import { failureOf } from './errors.ts';
import type { Body, Recovery, WriteOptions } from './lake.ts';
import { addMetadata } from './metadata.ts';
import { SERVICE_VERSION } from './sas.ts';

const CHANGED = ['ConditionNotMet', 'BlobNotFound'];

/** Azure may object to overwriting before it looks at the condition. */
const TAKEN = [
  'BlobAlreadyExists',
  'ConditionNotMet',
  'UnauthorizedBlobOverwrite',
  'BlobImmutableDueToPolicy',
  'BlobImmutableDueToLegalHold',
  'BlobArchived',
  'LeaseIdMissing',
];

const NO_FILE = ['DirectoryIsNotEmpty', 'OperationNotSupportedOnDirectory'];

const COMMIT_MS_A_BLOCK = 1;

type HeaderValues = Record<string, string>;

export interface ConditionalWrite {
  readonly path: string;
  readonly options: WriteOptions;
  /** The version to replace. Without it, the path must be free. */
  readonly etag?: string;
  /** Stored with the blob, so that a writer whose reply was lost can recognize its own write. */
  readonly token: string;
}

/** False when the condition did not hold. */
export async function putBlob(
  attempt: Attempt,
  write: ConditionalWrite,
  body: Body
): Promise<boolean> {
  const headers = headersOf(write);
  headers['content-type'] = write.options.contentType;
  headers['x-ms-blob-type'] = 'BlockBlob';
  const response = await put(attempt, write.path, headers, body);
  return response.status === 201 || falseIf(write.etag === undefined ? TAKEN : CHANGED, response);
}

export async function putBlock(
  attempt: Attempt,
  path: string,
  id: string,
  body: Uint8Array
): Promise<void> {
  const query = `comp=block&blockid=${encodeURIComponent(id)}&`;
  const response = await put(attempt, path, {}, body, { query });
  // A leased, archived or immutable blob takes no block. The commit will find its path taken.
  if (response.status !== 201) await falseIf(TAKEN, response);
}

/** False when the condition did not hold, or the blocks are gone: any commit discards all others. */
export async function putBlockList(
  attempt: Attempt,
  write: ConditionalWrite,
  blocks: readonly string[]
): Promise<boolean> {
  const headers = headersOf(write);
  headers['content-type'] = 'application/xml';
  headers['x-ms-blob-content-type'] = write.options.contentType;
  const list = blocks.map((id) => `<Latest>${id}</Latest>`).join('');
  const body = Buffer.from(`<?xml version="1.0" encoding="utf-8"?><BlockList>${list}</BlockList>`);
  const commit = { query: 'comp=blocklist&', workMs: blocks.length * COMMIT_MS_A_BLOCK };
  const response = await put(attempt, write.path, headers, body, commit);
  const unmet = write.etag === undefined ? TAKEN : CHANGED;
  return response.status === 201 || falseIf([...unmet, 'InvalidBlockList'], response);
}

/** A blob with a lease or snapshots stays, and the call fails: someone else counts on it. */
export async function deleteBlob(attempt: Attempt, path: string, etag?: string): Promise<void> {
  const headers: HeaderValues = { 'x-ms-version': SERVICE_VERSION };
  if (etag !== undefined) headers['if-match'] = etag;
  const response = await attempt.send(path, { method: 'DELETE', headers });
  if (!response.ok) await falseIf([...CHANGED, ...NO_FILE], response);
}

/**
 * A container's SAS cannot read the account's settings, but the answers to a write and a delete
 * show them. https://learn.microsoft.com/rest/api/storageservices/delete-blob
 */
export async function probeRecovery(attempt: Attempt, path: string): Promise<Recovery[]> {
  const written = await put(attempt, path, { 'x-ms-blob-type': 'BlockBlob' }, new Uint8Array());
  if (written.status !== 201) throw await failureOf(written);
  const headers = { 'x-ms-version': SERVICE_VERSION };
  const deleted = await attempt.send(path, { method: 'DELETE', headers });
  if (!deleted.ok) await falseIf(CHANGED, deleted);
  // With versions, no delete is permanent, so that tells nothing of soft delete.
  if (written.headers.has('x-ms-version-id')) return ['versioning'];
  return deleted.headers.get('x-ms-delete-type-permanent') === 'false' ? ['soft delete'] : [];
}

function headersOf({ options, etag, token }: ConditionalWrite): HeaderValues {
  const headers: HeaderValues =
    etag === undefined ? { 'if-none-match': '*' } : { 'if-match': etag };
  addMetadata(headers, options.metadata);
  addMetadata(headers, { write: token });
  return headers;
}

async function put(
  attempt: Attempt,
  path: string,
  headers: HeaderValues,
  body: Body,
  { query, workMs }: Pick<StorageRequest, 'query' | 'workMs'> = {}
): Promise<Response> {
  headers['content-md5'] = 'md5' in body ? body.md5 : await md5Base64(body);
  headers['x-ms-version'] = SERVICE_VERSION;
  return attempt.send(path, { method: 'PUT', headers, body, query, workMs });
}

async function falseIf(storageCodes: readonly string[], response: Response): Promise<false> {
  const failure = await failureOf(response);
  if (storageCodes.includes(failure.storageCode)) return false;
  throw failure;
}
