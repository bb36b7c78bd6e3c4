import { LakegateError } from '../../base/errors/error.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/units.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { parseStream } from '../../lake/stream.ts';
import type { Progress } from '../../operations/jobs/job.ts';
import { visitEach } from '../../operations/jobs/visit.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { failBatch } from '../batches/intake.ts';
import { mayBeWhole, takeUnannounced } from './complete.ts';
import { hasSettled } from './copy.ts';
import { limitsOf } from './limits.ts';
import { parseUploadPath, uploadsOf } from './paths.ts';
import type { WithKeys } from './revocation.ts';
import { parseTicketPath, RESUME_MS, readTicket, TICKETS, type Ticket } from './ticket.ts';

/** Later than the last renewal can come, so that the two never race. */
const CLOSE_AFTER_MS = RESUME_MS + HOUR_MS;
/** A write that began in time may end after its URL has expired. */
const LAST_WRITE_MS = HOUR_MS;

/**
 * The job of one stream's open uploads. It takes those that nobody has completed, and closes those
 * that have expired. It looks each minute while a file can come or one waits, and then each hour.
 */
export async function advance(runtime: WithKeys, name: string): Promise<Progress> {
  const { lake, config } = runtime;
  const stream = parseStream(name);
  const under = (prefix: string): AsyncGenerator<BlobInfo> =>
    everyItem((cursor) => lake.list(prefix, { cursor }));
  // Most uploads have no blob: it goes as soon as it is copied.
  const written = new Set<string | undefined>();
  for await (const { path } of under(uploadsOf(stream))) written.add(parseUploadPath(path)?.id);

  const writableMs = limitsOf(config, stream).urlSeconds * 1000 + LAST_WRITE_MS;
  let waitMs = Infinity;
  await visitEach('uploads', under(`${TICKETS}${stream}/`), async ({ path, modified }) => {
    const ageMs = +runtime.now() - +modified;
    const hasBlob = written.has(parseTicketPath(path).id);
    waitMs = Math.min(waitMs, hasBlob || ageMs < writableMs ? MINUTE_MS : HOUR_MS);
    if (hasBlob || ageMs > CLOSE_AFTER_MS) await takeOrExpire(runtime, path);
  });
  return waitMs === Infinity ? { done: true } : { done: false, waitMs };
}

async function takeOrExpire(runtime: WithKeys, ticketPath: string): Promise<void> {
  const { lake } = runtime;
  const time = runtime.now();
  const ticket = await readTicket(lake, parseTicketPath(ticketPath));
  if (ticket === undefined) return;
  const blob = await lake.head(ticket.path);
  if (blob && mayBeWhole(runtime, ticket, blob)) {
    const hasAnnouncedSize = ticket.version === undefined && ticket.size !== undefined;
    if (!hasAnnouncedSize && !hasSettled(runtime, ticket, blob, time)) return;
    if (await takeUnannounced(runtime, ticket, blob)) return;
  }
  if (+time - Date.parse(ticket.expiresAt) > CLOSE_AFTER_MS) {
    await expire(runtime, ticket, blob);
    await lake.remove(ticketPath);
  }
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
