// A segment of events is compressed, so it is read whole, and its size does not tell what that holds.

import { LakegateError } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { WORKER_LIMITS } from '../../canonical/limits.ts';
import { digestOf } from '../../lake/digest.ts';
import { BlobChanged } from '../../lake/errors.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import { contentBytesOf } from '../../stream/events/segment.ts';

export type Segment = BlobInfo & { readonly bytes: Uint8Array };

/** Holds all of nearly every segment, and is fetched before any memory is claimed. */
const HEAD_BYTES = 2 ** 20;
/** An event's id and objects, beside its JSON. */
const EVENT_BYTES = 256;
/** gzip ends with the size of its content. */
const SIZE_BYTES = 4;

export interface OpenSegment {
  /** The most that it holds with its events. */
  readonly bytes: number;
  /** Undefined if it does not match its digest. Throws `BlobChanged` if it has been rewritten. */
  read(): Promise<Segment | undefined>;
}

/** `head` has its first bytes. */
export async function openSegment(lake: Lake, head: Segment): Promise<OpenSegment> {
  const { path, size, etag: ifMatch, metadata } = head;
  refuseNewer(path, metadata.form);
  const from = async (offset: number): Promise<Uint8Array> =>
    head.bytes.length === size
      ? head.bytes.subarray(offset)
      : ((await lake.read(path, { offset, ifMatch })) as Segment).bytes;
  const inflated = size < SIZE_BYTES ? 0 : contentBytesOf(await from(size - SIZE_BYTES));
  if (Math.max(size, inflated) > WORKER_LIMITS.maxOutputBytes) {
    return { bytes: 0, read: async () => undefined };
  }
  return {
    bytes: 2 * size + inflated + EVENT_BYTES * (Number(metadata.events) || 0),
    async read() {
      const bytes = await from(0);
      return digestOf(bytes) === metadata.digest ? { ...head, bytes } : undefined;
    },
  };
}

/**
 * Holds the memory for so many `copies` of its events while `use` runs, and starts again if that
 * throws `BlobChanged`. Undefined if the segment is gone.
 */
export function withSegment<Result>(
  lake: Lake,
  path: string,
  use: (segment: Segment) => Result | Promise<Result>,
  copies = 1
): Promise<Result | undefined> {
  const attempt = async (): Promise<Result | undefined> => {
    const head = await lake.read(path, { length: HEAD_BYTES });
    if (head === undefined) return undefined;
    const { bytes, read } = await openSegment(lake, head);
    return withClaim(copies * bytes, async () => {
      const segment = await read();
      if (segment) return use(segment);
      throw new DamagedSegment(path);
    });
  };
  return retryConflicts(() =>
    attempt().catch((thrown) => (thrown instanceof BlobChanged ? CONFLICT : Promise.reject(thrown)))
  );
}

export class DamagedSegment extends LakegateError {
  constructor(path: string) {
    super('state_unreadable', `${path} does not match its digest. Restore it, or delete it.`);
  }
}
