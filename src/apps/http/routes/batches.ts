import * as z from 'zod';
import type { Page } from '../../../lake/lake.ts';
import { parseStream } from '../../../lake/stream.ts';
import { withOutcomes } from '../../../sources/batches/archive.ts';
import { batchSchema, shown } from '../../../sources/batches/batch.ts';
import { listBatches } from '../../../sources/batches/log.ts';
import { listMissed, missedSchema } from '../../../sources/batches/missed.ts';
import { DOWNLOAD_HEADERS } from '../download.ts';
import { batchOf, hasSent } from '../own-batch.ts';
import { pageOf, pageResponse } from '../page.ts';
import { type Call, type Route, route } from '../route.ts';

const listing = z.object({
  stream: z.string().describe('source/type'),
  cursor: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

const DOWNLOAD_TYPES = { csv: 'text/csv; charset=utf-8', ndjson: 'application/x-ndjson' };

export const batchRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/batches',
    summary: "List a stream's batches, newest first",
    access: 'read',
    query: listing.extend({
      state: z.literal('held').optional().describe('Lists only the batches that are held'),
    }),
    answers: { 200: pageOf(batchSchema) },
    handle: (call) => answerWithPage(call, listBatches),
  }),

  route({
    method: 'get',
    path: '/batches/{id}',
    summary: "Show a batch's state, counts and outputs",
    access: 'any',
    answers: { 200: { description: 'The batch', schema: batchSchema } },
    handle: async (call) => {
      const batch = await batchOf(call);
      call.caller.require(hasSent(call.caller, batch) ? 'any' : 'read', batch.stream);
      const files = batch.files && (await withOutcomes(call.services.lake, batch.files));
      return Response.json(shown({ ...batch, files }));
    },
  }),

  route({
    method: 'get',
    path: '/batches/{id}/rejected',
    summary: "Download a batch's rejected rows, with their lines and reasons",
    access: 'read',
    query: z.object({ format: z.enum(['csv', 'ndjson']).default('csv') }),
    answers: { 200: { description: 'The rows, in the order of the file', type: 'text/csv' } },
    handle: async (call) => {
      const { format } = call.query;
      const batch = await batchOf(call);
      call.caller.require('read', batch.stream);
      const { downloadRejected } = await import('../../../sources/batches/rejected/download.ts');
      return new Response(await downloadRejected(call.services.lake, batch, format), {
        headers: {
          'content-type': DOWNLOAD_TYPES[format],
          'content-disposition': `attachment; filename="${batch.id}-rejected.${format}"`,
          ...DOWNLOAD_HEADERS,
        },
      });
    },
  }),

  route({
    method: 'post',
    path: '/batches/{id}/replay',
    summary: 'Read the rejected rows, or the file of a failed batch, again',
    access: 'admin',
    answers: { 202: { description: 'The batch that does so', schema: batchSchema } },
    handle: async (call) => {
      const batch = await batchOf(call);
      call.caller.require('admin', batch.stream);
      const { replayBatch } = await import('../../../sources/batches/rejected/replay.ts');
      const child = await replayBatch(call.services, batch, call.caller.name);
      return Response.json(shown(child), { status: 202 });
    },
  }),

  route({
    method: 'get',
    path: '/missed-deliveries',
    summary: "List a stream's missed deliveries, newest first",
    access: 'read',
    query: listing,
    answers: { 200: pageOf(missedSchema) },
    handle: (call) => answerWithPage(call, listMissed),
  }),
];

async function answerWithPage(
  { services, caller, query }: Call<z.infer<typeof listing>>,
  list: (...asked: Parameters<typeof listBatches>) => Promise<Page<unknown>>
): Promise<Response> {
  const stream = parseStream(query.stream);
  caller.require('read', stream);
  return pageResponse(await list(services.lake, stream, query));
}
