import * as z from 'zod';
import type { BlobInfo, Metadata } from '../../lake/lake.ts';
import { encodeMetadataValue, headersOf } from '../../lake/metadata.ts';
import { refuseNewer } from '../../lake/stored-format.ts';

// An entry is one blob: the refused bytes, with the reason in its metadata. So it is written
// atomically, and a listing shows the reasons without a request for each.

const FORMAT = '1';
/** With the longest id and headers, metadata then stays under Azure's 8 KB. */
const MAX_REASON_BYTES = 2500;
const MAX_HEADER_LENGTH = 200;

export const entrySchema = z
  .object({
    path: z
      .string()
      .describe('`GET /objects/{path}` gives the bytes as they were sent, unless they are sealed'),
    stream: z.string(),
    id: z.string(),
    key: z.string().describe('The name of the key that sent it'),
    received: z.iso.datetime(),
    size: z.int(),
    sealed: z.boolean().describe('Whether the bytes are encrypted, for their sensitive fields'),
    contentType: z.string().optional(),
    contentEncoding: z.string().optional(),
    lacks: z
      .array(z.enum(['id', 'type']))
      .optional()
      .describe('What a webhook did not tell'),
    headers: z.record(z.string(), z.string()).optional().describe('Those that a webhook keeps'),
    events: z.boolean().optional().describe('Set when a replay lands it as events'),
    code: z.string(),
    message: z.string(),
    line: z.int().optional(),
    column: z.int().optional(),
    causes: z.array(z.unknown()).describe('The first violations or rejected records'),
    replayedTo: z.string().optional().describe('Where a replay landed it'),
  })
  .meta({ id: 'QuarantineEntry' });

export type Entry = z.infer<typeof entrySchema>;
export type Reason = Pick<Entry, 'message' | 'line' | 'column' | 'causes'>;
type NewEntry = Omit<Entry, 'path' | 'stream' | 'size' | 'sealed' | 'replayedTo' | keyof Reason>;

export function metadataOf(entry: NewEntry, reason: Reason): Metadata {
  const metadata: Record<string, string> = {
    format: FORMAT,
    id: entry.id,
    key: entry.key,
    received: entry.received,
    code: entry.code,
    reason: shortened({ ...reason, causes: reason.causes.slice(0, 32) }),
  };
  const { contentType, contentEncoding, lacks, headers } = entry;
  if (headers) metadata.headers = JSON.stringify(headers);
  if (lacks) metadata.lacks = lacks.join();
  if (contentType) metadata.content_type = contentType.slice(0, MAX_HEADER_LENGTH);
  if (contentEncoding) metadata.content_encoding = contentEncoding.slice(0, MAX_HEADER_LENGTH);
  return metadata;
}

function shortened(reason: Reason): string {
  const text = JSON.stringify(reason);
  if (encodeMetadataValue(text).length <= MAX_REASON_BYTES) return text;
  const { message, causes } = reason;
  if (causes.length > 0) return shortened({ ...reason, causes: causes.slice(0, -1) });
  return shortened({ ...reason, message: `${message.slice(0, message.length / 2)}…` });
}

/** Undefined for a blob that something else put under `quarantine/`. */
export function entryOf({ path, size, metadata }: BlobInfo): Entry | undefined {
  refuseNewer(path, metadata.format);
  const { id, key, received, code, reason } = metadata;
  if (!id || !key || !received || !code || !reason) return undefined;
  return {
    path,
    stream: path.split('/').slice(1, 3).join('/'),
    id,
    key,
    received,
    size,
    sealed: metadata.sealed !== undefined,
    contentType: metadata.content_type,
    contentEncoding: metadata.content_encoding,
    lacks: metadata.lacks?.split(',') as Entry['lacks'],
    headers: headersOf(metadata),
    events: metadata.events ? true : undefined,
    code,
    ...(JSON.parse(reason) as Reason),
    replayedTo: metadata.replayed_to,
  };
}
