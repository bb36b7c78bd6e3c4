import { isSegment } from '../../stream/events/paths.ts';

/**
 * Tells one landing of a blob from all others. An id that lands again has the same path and another
 * time. A segment's path is never taken again, and each of its events has a time of its own.
 */
export const landingKey = (blob: { path: string; received?: string | undefined }): string =>
  `${isSegment(blob.path) ? '' : (blob.received ?? '')} ${blob.path}`;
