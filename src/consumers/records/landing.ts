import { sha256 } from '../../lake/digest.ts';
import { isSegment } from '../../stream/events/paths.ts';

/**
 * Tells one landing of a blob from all others. An id that lands again has the same path and another
 * time. A segment's path is never taken again, and each of its events has a time of its own.
 */
export const landingKey = (blob: { path: string; received?: string | undefined }): string =>
  `${isSegment(blob.path) ? '' : (blob.received ?? '')} ${blob.path}`;

/** The same, for a record that outlives an erasure and so must not hold an id. */
export const blobDigest = (blob: Parameters<typeof landingKey>[0]): string =>
  sha256(landingKey(blob)).slice(0, 24);
