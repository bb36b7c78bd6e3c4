import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { withMemory } from '../../../base/memory.ts';
import { bodyOf } from '../../../lake/body-of.ts';
import { encodeMetadataValue } from '../../../lake/metadata.ts';
import { checkEventId } from '../../../pipeline/events/identity.ts';
import { placeOf } from '../../../stream/events/paths.ts';
import { DOWNLOAD_HEADERS } from '../download.ts';
import { pageOf, pageResponse } from '../page.ts';
import { type Call, param, type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

const segment = z.string().describe("A segment's path, as in the table's `_path`");

const listedSchema = z.object({
  id: z.string(),
  ordinal: z.int(),
  size: z.int(),
  received: z.iso.datetime(),
  key: z.string().describe('The name of the key that sent it'),
  contract: z.string().optional().describe('The contract version that it passed'),
});

export const storedEventRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/events/{source}/{type}/{id}',
    summary: 'Read an event by its id',
    access: 'read',
    query: z.object({ segment: segment.optional() }),
    answers: { 200: { description: 'Its canonical JSON', schema: z.unknown() } },
    handle: async (call) => {
      const { findEvent } = await import('../../../consumers/events/find.ts');
      const id = checkEventId(param(call, 'id'));
      const within = call.query.segment && ownSegment(call, call.query.segment);
      const stream = streamParam(call);
      const search = {
        segment: within || undefined,
        isStoredId: !call.caller.may('admin', stream),
      };
      const event = await withMemory(() => findEvent(call.services, stream, id, search));
      const { path, ordinal, received, sender, contract, headers: kept } = event;
      const facts = {
        ...{ id: event.id, path, ordinal: String(ordinal), received, key: sender, contract },
        headers: kept && JSON.stringify(kept),
      };
      const headers = new Headers({ 'content-type': 'application/json', ...DOWNLOAD_HEADERS });
      for (const [name, value] of Object.entries(facts)) {
        if (value) headers.set(`lakegate-${name}`, encodeMetadataValue(value));
      }
      return new Response(bodyOf(event.json), { headers });
    },
  }),

  route({
    method: 'get',
    path: '/events/{source}/{type}',
    summary: 'List the events of a segment',
    access: 'read',
    query: z.object({
      segment,
      cursor: z.coerce.number().int().min(0).default(0),
      limit: z.coerce.number().int().min(1).max(1000).default(1000),
    }),
    answers: { 200: pageOf(listedSchema) },
    handle: async (call) => {
      const { listEvents } = await import('../../../consumers/events/list.ts');
      const { segment, ...paging } = call.query;
      const path = ownSegment(call, segment);
      return pageResponse(await withMemory(() => listEvents(call.services.lake, path, paging)));
    },
  }),
];

/** The key's right was checked on the route's stream. */
function ownSegment(call: Call, path: string): string {
  const stream = streamParam(call);
  if (placeOf(path)?.shard.stream === stream) return path;
  throw new LakegateError('invalid_request', `segment: Give the path of a segment of ${stream}.`);
}
