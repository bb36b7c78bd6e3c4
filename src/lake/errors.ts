import { type ErrorFacts, hasCode, LakegateError } from '../base/errors/error.ts';
import { retryAfterSeconds } from '../base/retry.ts';
import { pathConflict } from './paths.ts';

/** Azure's code for a wrong checksum, Azurite's, and none, from a front end that got half a body. */
const DAMAGED_ON_THE_WAY = ['Md5Mismatch', 'InvalidOperation', ''];

/** An error answer, reduced to what is safe to show: its body can quote the SAS. */
export class StorageFailure extends Error {
  constructor(
    readonly status: number,
    readonly storageCode: string,
    readonly retryAfter?: number
  ) {
    super(`${status} ${storageCode.replace(/\W/g, '')}`.trim());
  }

  get isDenial(): boolean {
    return this.status === 401 || this.status === 403;
  }
}

export async function failureOf(response: Response): Promise<StorageFailure> {
  await response.arrayBuffer();
  const { status, headers } = response;
  return new StorageFailure(
    status,
    headers.get('x-ms-error-code') ?? '',
    retryAfterSeconds(headers)
  );
}

/** A read asked for one version of a blob, which has since been replaced or removed. */
export class BlobChanged extends LakegateError {
  constructor() {
    super('lake_unavailable', 'The file was replaced or removed while it was read.');
  }
}

/** A commit named blocks that are gone: a week has passed, or the unfinished blob was deleted. */
export class BlocksLost extends LakegateError {
  constructor() {
    super('lake_unavailable', 'The lake has lost the blocks it took. It is safe to send again.');
  }
}

/** The one failure that belongs to a blob and lasts, so work on many blobs passes over that one. */
export class BlobArchived extends LakegateError {
  constructor(facts: ErrorFacts) {
    super(
      'lake_unavailable',
      'The lake answered 409 BlobArchived. Rehydrate the blob from the archive tier, then try again.',
      facts
    );
  }
}

export function ifArchived(thrown: unknown): 'archived' {
  if (thrown instanceof BlobArchived) return 'archived';
  throw thrown;
}

/** Whether a call that failed may pass later as it is. A changed or archived blob stays so. */
export function isOutage(error: unknown): boolean {
  if (error instanceof BlobChanged) return false;
  return hasCode(error, 'lake_unavailable') && isTransient(error.cause);
}

export function isDenial(error: unknown): error is StorageFailure {
  return error instanceof StorageFailure && error.isDenial;
}

export function isTransient(error: unknown): boolean {
  if (!(error instanceof StorageFailure)) return true;
  if (error.status === 400) return DAMAGED_ON_THE_WAY.includes(error.storageCode);
  return error.status === 408 || error.status === 429 || error.status >= 500;
}

/** What a caller is told. Any other error may quote the signed URL. */
export function explain(error: unknown): LakegateError {
  if (error instanceof LakegateError) return error;
  if (!(error instanceof StorageFailure)) {
    return new LakegateError(
      'lake_unavailable',
      'The lake did not answer. It is safe to send again.'
    );
  }
  if (error.storageCode === 'PathConflict') return pathConflict();
  const facts = { cause: error };
  if (error.storageCode === 'BlobArchived') return new BlobArchived(facts);
  if (error.isDenial) {
    const message = `The lake refused the gateway's SAS (${error.message}). It may have expired or lack a permission: "lakegate doctor" tells which.`;
    return new LakegateError('lake_denied', message, facts);
  }
  const message = `The lake answered ${error.message}. It is safe to send again.`;
  return new LakegateError('lake_unavailable', message, facts);
}
