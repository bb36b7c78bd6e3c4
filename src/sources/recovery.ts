import { HOUR_MS, MINUTE_MS } from '../base/units.ts';
import type { BlobInfo } from '../lake/lake.ts';
import { everyItem } from '../lake/pages.ts';
import { visitEach } from '../operations/jobs/visit.ts';
import type { Advance, Runtime } from '../pipeline/runtime.ts';
import { isHeld } from './batches/batch.ts';
import { markOpen, OPEN, readBatch } from './batches/log.ts';
import { COPIES } from './uploads/copy.ts';
import { parseTicketPath, TICKETS } from './uploads/ticket.ts';

const EVERY_MS = 10 * MINUTE_MS;

/**
 * Finds the open work that has no runner: it was left by an earlier release, or its runner's storage
 * was lost, or its caller died before it could start one. With nothing open it costs three listings.
 */
export const advance: Advance = async (runtime) => {
  const { lake, config, resumeJob } = runtime;
  const under = (prefix: string): AsyncGenerator<BlobInfo> =>
    everyItem((cursor) => lake.list(prefix, { cursor }));
  const each = <Item extends string | BlobInfo>(
    items: Iterable<Item> | AsyncIterable<Item>,
    visit: (item: Item) => Promise<void>
  ): Promise<void> => visitEach('recovery', items, visit);

  const patterns = Object.keys(config.streams).filter((pattern) => config.streams[pattern]?.due);
  await each(Object.keys(config.pulls ?? {}), (name) => resumeJob('pull', name));
  await each(patterns, (pattern) => resumeJob('due', pattern));
  await each(under(OPEN), (mark) => resumeBatch(runtime, mark));
  await each(under(COPIES), ({ path }) => resumeJob('copy', path.slice(COPIES.length)));
  const streams = new Set<string>();
  for await (const { path } of under(TICKETS)) streams.add(parseTicketPath(path).stream);
  await each(streams, (stream) => resumeJob('uploads', stream));
  return { done: false, waitMs: EVERY_MS };
};

/** Removes a mark that stands for no work, since it would be looked at for ever. */
async function resumeBatch(runtime: Runtime, mark: BlobInfo): Promise<void> {
  const { lake } = runtime;
  const [id = '', isDecided] = mark.path.slice(OPEN.length).split('.');
  if (+runtime.now() - +mark.modified < HOUR_MS) return runtime.resumeJob('batch', id);
  const batch = await readBatch(lake, id);
  const isEarly = batch === undefined || batch.awaitsFile || (isDecided && isHeld(batch));
  if (!isEarly && !batch.isClosed) return runtime.resumeJob('batch', id);
  await lake.remove(mark.path);
  // The call that left the mark may be repeated at this very moment.
  const now = await readBatch(lake, id);
  if (now && !now.awaitsFile && !now.isClosed) await markOpen(lake, id, now.decision);
}
