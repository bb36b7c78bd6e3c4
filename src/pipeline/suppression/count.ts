import type { Background } from '../../base/invocation.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Pipeline } from '../submission.ts';

/** Metrics count each suppressed record, whichever way it came. */
export function countSuppressed(
  { meter, now }: Pipeline,
  stream: Stream,
  count: number | undefined,
  background: Background
): void {
  if (count) meter?.count(stream, 'suppressed', 0, +now(), background, count);
}
