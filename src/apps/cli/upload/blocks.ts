import { createHash } from 'node:crypto';
import { BlockBlobClient, type RestError } from '@azure/storage-blob';
import pMap from 'p-map';
import { retry } from '../../../base/retry.ts';
import { isDenial, isTransient, StorageFailure } from '../../../lake/errors.ts';
import { startProgress } from '../progress.ts';
import { type LocalFile, readPart, requireUnchanged } from './local-file.ts';

const MIN_BLOCK_BYTES = 4 * 1024 * 1024;
const MAX_BLOCKS = 50_000;
const MAX_RENEWALS_A_REQUEST = 3;
/** Ends a request on a connection that has silently died. */
const REQUEST_MS = 15 * 60_000;
const RETRY = { attempts: 7, firstMs: 500, longestMs: 16_000 };
const NO_SDK_RETRIES = { retryOptions: { maxTries: 1 } };

export interface Transfer {
  readonly file: LocalFile;
  readonly url: string;
  readonly parallel: number;
  readonly staged: ReadonlySet<number>;
  onStaged(block: number): void;
  renew(): Promise<string>;
}

/** The lake no longer has the blocks that it took earlier. */
export class BlocksLost extends Error {}

const idOf = (block: number): string => btoa(String(block).padStart(6, '0'));

/** Stages the blocks that the lake lacks, and commits them all. */
export async function sendBlocks(transfer: Transfer): Promise<void> {
  const { file, staged } = transfer;
  const blockBytes = Math.max(MIN_BLOCK_BYTES, Math.ceil(file.size / MAX_BLOCKS));
  const blocks = Array.from({ length: Math.ceil(file.size / blockBytes) }, (_, block) => block);
  const failed = new AbortController();
  let client = new BlockBlobClient(transfer.url, undefined, NO_SDK_RETRIES);

  function request(send: (abortSignal: AbortSignal) => Promise<unknown>): Promise<unknown> {
    const { signal } = failed;
    let renewals = 0;
    const mayPass = (error: unknown): boolean =>
      error instanceof BlockFailure &&
      (isDenial(error.cause) ? ++renewals <= MAX_RENEWALS_A_REQUEST : isTransient(error.cause));
    let isRefused = false;
    return retry({ ...RETRY, signal, isTransient: mayPass }, async () => {
      if (isRefused)
        client = new BlockBlobClient(await transfer.renew(), undefined, NO_SDK_RETRIES);
      return send(AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)])).catch((thrown) => {
        const error = explain(thrown);
        isRefused = isDenial(error.cause);
        throw error;
      });
    });
  }

  const progress = startProgress(file.size, 'bytes');
  const stage = async (block: number): Promise<void> => {
    const length = Math.min(blockBytes, file.size - block * blockBytes);
    if (!staged.has(block)) {
      const bytes = await readPart(file, block * blockBytes, length);
      const transactionalContentMD5 = createHash('md5').update(bytes).digest();
      await request((abortSignal) =>
        client.stageBlock(idOf(block), bytes, length, { transactionalContentMD5, abortSignal })
      );
      transfer.onStaged(block);
    }
    progress.advance(length);
  };
  try {
    await pMap(blocks, stage, { concurrency: transfer.parallel });
    await requireUnchanged(file);
    await request((abortSignal) => client.commitBlockList(blocks.map(idOf), { abortSignal }));
  } finally {
    failed.abort();
    progress.stop();
  }
}

class BlockFailure extends Error {}

/** The SDK's own messages can hold the signed URL. */
function explain(error: unknown): Error {
  const { statusCode, code = '' } = error as Partial<RestError>;
  if (code === 'InvalidBlockList') return new BlocksLost('The lake has lost the blocks it took.');
  const cause = statusCode ? new StorageFailure(statusCode, code) : undefined;
  const what = cause ? `answered ${cause.message}` : `did not answer ${code}`;
  const message = `The lake ${what.trim()}. Run the same command again to go on from here.`;
  return new BlockFailure(message, { cause });
}
