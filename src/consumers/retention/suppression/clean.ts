import type { Stream } from '../../../lake/stream.ts';
import type { Advance } from '../../../pipeline/runtime.ts';
import { startErasure } from '../erasure/record.ts';

/** Has an erasure take the suppressed records out of one file, or one run's pages. */
export const advance: Advance = async (runtime, id) => {
  const stream = id.slice(0, id.indexOf(' ')) as Stream;
  const cleans = id.slice(stream.length + 1);
  const { items, cursor } = await runtime.lake.list(cleans, { limit: 1 });
  const fields = (await runtime.suppressions?.of(runtime, stream))?.pointers;
  if (fields && (items.length > 0 || cursor !== undefined)) {
    await startErasure(runtime, { stream, by: 'suppression', dryRun: false, cleans, fields });
  }
  return { done: true };
};
