import type { Background } from '../../base/invocation.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../runtime.ts';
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

/** A file or a page is stored before it is read, so suppressed records leave it afterwards. */
export async function cleanLater(runtime: Runtime, stream: Stream, prefix: string): Promise<void> {
  if (await runtime.suppressions?.of(runtime, stream)) {
    await runtime.startJob('suppression', `${stream} ${prefix}`);
  }
}
