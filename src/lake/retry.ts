import { hasCode, LakegateError } from '../base/errors/error.ts';
import { type Attempt, Deadline, TimedAttempt } from './attempt.ts';
import { BlobArchived } from './blob-archived.ts';
import { BlobChanged } from './blob-changed.ts';
import type { ContainerSas, Credential } from './credential.ts';
import { pathConflict } from './paths.ts';

export type { Attempt };

const MAX_ATTEMPTS = 4;
const FIRST_PAUSE_MS = 100;
/** Azure's code for a wrong checksum, Azurite's, and none, from a front end that got half a body. */
const DAMAGED_ON_THE_WAY = ['Md5Mismatch', 'InvalidOperation', ''];

/** An error answer, reduced to what is safe to show: its body can quote the SAS. */
export class StorageFailure extends Error {
  constructor(
    readonly status: number,
    readonly storageCode: string
  ) {
    super(`${status} ${storageCode.replace(/\W/g, '')}`.trim());
  }

  get isDenial(): boolean {
    return this.status === 401 || this.status === 403;
  }
}

/** The one place where a storage request is timed out and tried again. */
export async function withRetries<Result>(
  credential: Credential,
  run: (attempt: Attempt) => Promise<Result>
): Promise<Result> {
  const deadline = new Deadline();
  let sas = await credential.current();
  let refused: ContainerSas | undefined;
  for (let count = 1; ; count++) {
    const attempt = new TimedAttempt(sas, deadline);
    try {
      return await run(attempt);
    } catch (error) {
      if (error instanceof LakegateError) throw error;
      if (isDenial(error)) {
        // A call tries one other SAS. Its refusal is told too, so that the credential can turn back.
        if (!credential.refused(sas) || refused) throw explain(error);
        refused = sas;
        sas = await credential.current();
        if (sas === refused || deadline.remainingMs <= 0) throw explain(error);
      } else {
        const pauseMs = FIRST_PAUSE_MS * 2 ** (count - 1) * (0.5 + Math.random());
        const isLast = count >= MAX_ATTEMPTS || pauseMs >= deadline.remainingMs;
        if (isLast || !isTransient(error)) throw explain(error);
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    } finally {
      attempt.stop();
    }
  }
}

/** Whether a call that failed may pass later as it is. A changed or archived blob stays so. */
export function isOutage(error: unknown): boolean {
  if (error instanceof BlobChanged) return false;
  return hasCode(error, 'lake_unavailable') && isTransient(error.cause);
}

function isDenial(error: unknown): error is StorageFailure {
  return error instanceof StorageFailure && error.isDenial;
}

function isTransient(error: unknown): boolean {
  if (!(error instanceof StorageFailure)) return true;
  if (error.status === 400) return DAMAGED_ON_THE_WAY.includes(error.storageCode);
  return error.status === 408 || error.status === 429 || error.status >= 500;
}

function explain(error: unknown): LakegateError {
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
