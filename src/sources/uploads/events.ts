import pMap from 'p-map';
import { mayBeWhole, takeUnannounced } from './complete.ts';
import type { StorageEvent } from './event-schema.ts';
import { parseUploadPath } from './paths.ts';
import type { WithKeys } from './revocation.ts';
import { readTicket } from './ticket.ts';

/** Of one request. The sweep finds the rest. */
const MAX_EVENTS = 100;

/** ADLS also reports `CreateFile` and `SftpCreate`, while the file is still empty. */
const CLOSING_CALLS = ['PutBlob', 'PutBlockList', 'FlushWithClose', 'CopyBlob'];

/** An event only says where to look. Returns the batches of the uploads that the lake confirms. */
export async function followEvents(
  runtime: WithKeys,
  events: readonly StorageEvent[]
): Promise<string[]> {
  const written = events.flatMap(({ type, eventType = type, subject = '', data }) => {
    const path = /^\/blobServices\/default\/containers\/[^/]+\/blobs\/(.+)/.exec(subject)?.[1];
    const closes =
      eventType === 'Microsoft.Storage.BlobCreated' && CLOSING_CALLS.includes(data?.api ?? '');
    return path && closes ? [{ path, etag: data?.eTag }] : [];
  });
  const hints = written.flatMap(({ path, etag }) => {
    const upload = parseUploadPath(path);
    return upload ? [{ upload, etag }] : [];
  });
  const follow = async ({ upload, etag }: (typeof hints)[number]): Promise<string[]> => {
    const ticket = await readTicket(runtime.lake, upload);
    const blob = ticket && (await runtime.lake.head(ticket.path));
    // An event can be late, and so speak of an earlier version than the one now being written.
    if (!ticket || !blob || bare(blob.etag) !== bare(etag ?? blob.etag)) return [];
    const batch =
      mayBeWhole(runtime, ticket, blob) && (await takeUnannounced(runtime, ticket, blob));
    return batch ? [batch.id] : [];
  };
  return (await pMap(hints.slice(0, MAX_EVENTS), follow, { concurrency: 4 })).flat();
}

const bare = (etag: string): string => etag.replaceAll('"', '');
