import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { isEmptied } from '../../../consumers/records/gaps.ts';
import type { BlobInfo } from '../../../lake/lake.ts';
import { encodeMetadataValue, headersOf } from '../../../lake/metadata.ts';
import { checkPath } from '../../../lake/paths.ts';
import { listStreams } from '../../../operations/access/listing.ts';
import { readsAllUnder, readsSomeUnder, requireOnPath } from '../../../operations/access/paths.ts';
import { isPartnerWritten } from '../../../sources/uploads/paths.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { DOWNLOAD_HEADERS } from '../download.ts';
import { pageOf, pageResponse } from '../page.ts';
import { param, type Route, route } from '../route.ts';

const itemSchema = z.object({
  path: z.string(),
  size: z.int(),
  modified: z.iso.datetime(),
  id: z.string().optional(),
  digest: z.string().optional(),
  received: z.iso.datetime().optional(),
  key: z.string().optional().describe('The name of the key that sent it'),
  contract: z.string().optional().describe('The contract version that it passed'),
  violates: z.string().optional().describe('The version that it broke in `observe` mode'),
  headers: z.record(z.string(), z.string()).optional().describe('Those that a webhook keeps'),
  events: z.int().optional().describe('For a segment, how many events it was written with'),
});

export const objectRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/objects',
    summary: 'List the stored objects that the key may read',
    access: 'read',
    query: z.object({
      prefix: z
        .string()
        .max(1024)
        // The lake could take these for a way into another folder.
        .refine((text) => !/[\p{Cc}\\]|(^|\/)\.\.?(\/|$)/u.test(text), 'No path starts like this')
        .default(''),
      cursor: z.string().optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(1000),
    }),
    answers: { 200: pageOf(itemSchema) },
    handle: async ({ services, caller, query: { prefix, cursor, limit } }) => {
      if (!readsSomeUnder(caller, prefix)) requireOnPath(caller, 'read', prefix);
      const options = { cursor: cursor || undefined, limit };
      const page = readsAllUnder(caller, prefix)
        ? await services.lake.list(prefix, options)
        : await listStreams(services.lake, caller.streams, prefix, options);
      return pageResponse({ ...page, items: page.items.map(itemOf) });
    },
  }),

  route({
    method: 'get',
    path: '/objects/{path}',
    summary: 'Read a stored object',
    access: 'read',
    answers: { 200: { description: 'The stored bytes', type: '*/*' } },
    handle: async (call) => {
      const path = checkPath(param(call, 'path'));
      requireOnPath(call.caller, isPartnerWritten(path) ? 'admin' : 'read', path);
      const blob = await call.services.lake.open(path);
      if (blob === undefined) throw new LakegateError('not_found', 'No object has this path.');
      if (isEmptied(blob)) throw new LakegateError('not_found', 'Its records have been erased.');
      const headers = new Headers({
        'content-type': blob.contentType,
        // The bytes are a producer's: a browser must never run them as a page of this origin.
        'content-security-policy': "sandbox; default-src 'none'",
        ...DOWNLOAD_HEADERS,
      });
      const { digest, contract, headers: kept } = blob.metadata;
      if (digest) headers.set('lakegate-digest', digest);
      if (contract) headers.set('lakegate-contract', contract);
      if (kept) headers.set('lakegate-headers', encodeMetadataValue(kept));
      return new Response(blob.body, { headers });
    },
  }),
];

function itemOf({ path, size, modified, metadata }: BlobInfo): z.infer<typeof itemSchema> {
  const { id, digest, received, key, contract, violates } = metadata;
  return {
    path,
    size,
    modified: modified.toISOString(),
    id,
    digest,
    received,
    key,
    contract,
    violates,
    headers: headersOf(metadata),
    events: isSegment(path) && metadata.events ? Number(metadata.events) : undefined,
  };
}
