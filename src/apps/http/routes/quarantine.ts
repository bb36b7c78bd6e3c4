import pMap from 'p-map';
import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import type { Lake } from '../../../lake/lake.ts';
import { checkPath, streamsUnder } from '../../../lake/paths.ts';
import { literalPrefix } from '../../../lake/stream.ts';
import type { Caller } from '../../../operations/access/caller.ts';
import { requireOnPath } from '../../../operations/access/paths.ts';
import { schemaFinderOf } from '../../../operations/access/schemas.ts';
import { type Entry, entryOf, entrySchema } from '../../../pipeline/quarantine/entry.ts';
import { outcomeSchema, type ReplayOptions, replay } from '../../../pipeline/quarantine/replay.ts';
import { selectEntries, selectionSchema } from '../../../pipeline/quarantine/select.ts';
import { DOWNLOAD_HEADERS } from '../download.ts';
import { pageOf, pageResponse } from '../page.ts';
import { param, type Route, route } from '../route.ts';
import { streamOpener } from './events.ts';

/** Each entry takes up to five storage requests, of the 10,000 that one request may make. */
const MAX_REPLAYED = 500;

export const quarantineRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/quarantine',
    summary: 'List refused payloads with their reasons',
    access: 'read',
    query: selectionSchema.extend({
      state: z.enum(['waiting', 'replayed', 'all']).default('waiting'),
      limit: z.coerce.number().int().min(1).max(1000).default(1000),
    }),
    answers: { 200: pageOf(entrySchema) },
    handle: async ({ services, caller, query }) => {
      caller.require('read', reachOf(query.stream));
      const page = await selectEntries(services.lake, query);
      return pageResponse(page);
    },
  }),

  route({
    method: 'post',
    path: '/quarantine/replay',
    summary: 'Send refused payloads through the pipeline again',
    access: 'admin',
    body: z.strictObject({
      ...selectionSchema.shape,
      paths: z
        .array(z.string().startsWith('quarantine/'))
        .max(MAX_REPLAYED)
        .optional()
        .describe('These entries, in place of a selection'),
      limit: z.int().min(1).max(MAX_REPLAYED).default(200),
      dryRun: z.boolean().default(false),
    }),
    answers: { 200: pageOf(outcomeSchema, 'What became of one page of entries') },
    handle: async (call) => {
      const { services, caller, body } = call;
      if (!body.paths) caller.require('admin', reachOf(body.stream));
      const page = body.paths
        ? { items: await entriesAt(services.lake, caller, body.paths), cursor: undefined }
        : await selectEntries(services.lake, { ...body, state: 'waiting' });
      const redeliver: ReplayOptions['redeliver'] = async (...kept) => {
        const webhooks = await import('../../../sources/webhooks/replay.ts');
        const submission = await webhooks.redeliver(services, ...kept);
        caller.require('admin', submission.stream);
        return submission;
      };
      const findSchema = schemaFinderOf({ services, caller });
      const options = {
        background: call.background,
        open: body.dryRun
          ? async (stream: string) => caller.require('admin', stream)
          : streamOpener(call, 'admin'),
        isNamed: body.paths !== undefined,
        dryRun: body.dryRun,
        findSchema,
        redeliver,
      };
      const items = await replay(services, page.items, options);
      return pageResponse({ ...page, items });
    },
  }),

  route({
    method: 'get',
    path: '/unsealed/{path}',
    summary: 'Read a sealed object as it was sent, with its sensitive fields',
    access: 'admin',
    answers: { 200: { description: 'The bytes as they were sent', type: '*/*' } },
    handle: async (call) => {
      const { services, caller } = call;
      const path = checkPath(param(call, 'path'));
      requireOnPath(caller, 'admin', path);
      const blob = await services.lake.open(path);
      if (blob === undefined) throw new LakegateError('not_found', 'No object has this path.');
      // A webhook or an event of unknown type may hold the values of any stream of its source.
      const { lacks, events = '{}' } = blob.metadata;
      if (lacks?.includes('type') || JSON.parse(events).isRouted)
        caller.require('admin', `${path.split('/')[1]}/*`);
      const { unsealedStream } = await import('../../../pipeline/redaction/seal.ts');
      const headers = { 'content-type': 'application/octet-stream', ...DOWNLOAD_HEADERS };
      return new Response(await unsealedStream(services, blob), { headers });
    },
  }),
];

/** The streams that listing for this pattern passes over, which its cursor may name. */
function reachOf(pattern: string): string | undefined {
  return streamsUnder(`quarantine/${literalPrefix(pattern)}`);
}

function entriesAt(lake: Lake, caller: Caller, paths: readonly string[]): Promise<Entry[]> {
  for (const path of paths) requireOnPath(caller, 'admin', checkPath(path));
  const entryAt = async (path: string): Promise<Entry> => {
    const blob = await lake.head(path);
    const entry = blob && entryOf(blob);
    if (entry) return entry;
    throw new LakegateError('not_found', `Quarantine has no entry ${path}.`);
  };
  return pMap(paths, entryAt, { concurrency: 6 });
}
