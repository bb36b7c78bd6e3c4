import { LakegateError } from '../../base/errors/error.ts';
import { HOUR_MS } from '../../base/units.ts';
import type { BlobInfo, Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { failBatch } from '../batches/intake.ts';
import { hasSettled } from './claim.ts';
import { mayBeWhole, takeUnannounced } from './complete.ts';
import type { WithKeys } from './holders.ts';
import { parseUploadPath, uploadsOf } from './paths.ts';
import { nextPage, visitEach } from './sweep.ts';
import { RESUME_MS, readTicket, TICKETS, type Ticket } from './ticket.ts';

/** Later than the last renewal can come, so that the two never race. */
const CLOSE_AFTER_MS = RESUME_MS + HOUR_MS;

/** Takes the uploads that nobody has completed, and closes those that have expired. */
export async function sweepTickets(runtime: WithKeys, time: Date): Promise<void> {
  const { lake } = runtime;
  const listed = (await nextPage(lake, 'uploads', TICKETS)).files.map(({ path, modified }) => {
    const [source, type, id = ''] = path.slice(TICKETS.length).split('/');
    return { path, modified, id, stream: `${source}/${type}` as Stream };
  });
  const written = await writtenIn(lake, new Set(listed.map(({ stream }) => stream)));
  const isOld = (since: Date): boolean => time.getTime() - since.getTime() > CLOSE_AFTER_MS;
  const due = listed.filter(({ id, modified }) => written.has(id) || isOld(modified));

  await visitEach(due, async (listing) => {
    const ticket = await readTicket(lake, listing);
    if (ticket === undefined) return;
    const blob = await lake.head(ticket.path);
    if (blob && mayBeWhole(runtime, ticket, blob)) {
      const hasAnnouncedSize = ticket.version === undefined && ticket.size !== undefined;
      if (!hasAnnouncedSize && !hasSettled(runtime, ticket, blob, time)) return;
      if (await takeUnannounced(runtime, ticket, blob)) return;
    }
    if (isOld(new Date(ticket.expiresAt))) {
      await expire(runtime, ticket, blob);
      await lake.remove(listing.path);
    }
  });
}

/** The ids of the uploads that have a blob. Most have none: it goes as soon as it is copied. */
async function writtenIn(lake: Lake, streams: Iterable<Stream>): Promise<Set<string | undefined>> {
  const ids = new Set<string | undefined>();
  const folders = Array.from(streams, (stream) => ({ path: uploadsOf(stream) }));
  await visitEach(folders, async ({ path }) => {
    for await (const blob of everyItem((cursor) => lake.list(path, { cursor }))) {
      ids.add(parseUploadPath(blob.path)?.id);
    }
  });
  return ids;
}

/** Leaves a batch that has its file as it is. Azure itself discards blocks never committed. */
async function expire(runtime: Runtime, ticket: Ticket, rest: BlobInfo | undefined): Promise<void> {
  const part = rest?.size ? `${rest.size} of ${ticket.size} bytes` : 'no file';
  const message =
    rest && mayBeWhole(runtime, ticket, rest)
      ? 'The file was written after its key was rotated, and no completion call came. Send it again.'
      : `The upload expired with ${part} in the lake. Send the file again.`;
  await failBatch(runtime, ticket.id, new LakegateError('upload_expired', message));
  if (rest) await runtime.lake.removeVersion(rest);
}
