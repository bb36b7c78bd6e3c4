import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { withMemory } from '../../../base/memory.ts';
import { tableNameOf } from '../../../consumers/tables/ddl/names.ts';
import { historyOf } from '../../../consumers/tables/delta/history.ts';
import { describeTable, newestRows } from '../../../consumers/tables/describe.ts';
import {
  approveRewrite,
  requestCommit,
  requestRebuild,
} from '../../../consumers/tables/requests.ts';
import {
  layoutSchema,
  rowSchema,
  tableEntrySchema,
  versionSchema,
} from '../../../consumers/tables/shapes.ts';
import { tableStatus, tableStatusSchema } from '../../../consumers/tables/status.ts';
import type { Stream } from '../../../lake/stream.ts';
import { streamsInZones } from '../../../operations/metrics/streams.ts';
import type { Services } from '../../worker/services.ts';
import { pageOf, pageResponse } from '../page.ts';
import { type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

const compactionSchema = tableStatusSchema.extend({
  state: z.enum(['idle', 'running', 'failing']),
  tableState: tableStatusSchema.shape.state,
});

export type Compaction = z.infer<typeof compactionSchema>;

const COMPACTION_STATES = {
  current: 'idle',
  behind: 'running',
  widening: 'running',
  'awaiting approval': 'running',
  stopped: 'failing',
  failing: 'failing',
} as const;

const limitQuery = z.object({ limit: z.coerce.number().int().min(1).max(100).default(20) });

/** A route that asks something of the table's job. */
function requestRoute(
  path: string,
  summary: string,
  ask: (services: Services, stream: Stream) => Promise<number>
): Route {
  return route({
    method: 'post',
    path,
    summary,
    access: 'admin',
    answers: {
      202: {
        description: 'Done when `served` reaches this number',
        schema: z.object({ stream: z.string(), request: z.int() }),
      },
    },
    handle: async (call) => {
      const stream = streamParam(call);
      const request = await ask(call.services, stream);
      const headers = { location: `/compactions/${stream}` };
      return Response.json({ stream, request }, { status: 202, headers });
    },
  });
}

export const tableRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/tables',
    summary: 'List the tables that the key may read',
    access: 'read',
    answers: { 200: pageOf(tableEntrySchema) },
    handle: async ({ services, caller }) => {
      const streams = await streamsInZones(services.lake, ['tables/'], caller);
      const items = streams.map((stream) => ({ stream, name: tableNameOf(stream) }));
      return pageResponse({ items, cursor: undefined });
    },
  }),

  route({
    method: 'get',
    path: '/tables/{source}/{type}',
    summary: "Show a table's columns, live files and state",
    access: 'read',
    query: z.object({ files: z.enum(['true', 'false']).default('true') }),
    answers: {
      200: {
        description: 'The newest version or, before the first, the columns that it will have',
        schema: tableStatusSchema.extend({ ...layoutSchema.shape, fileCount: z.int() }),
      },
    },
    handle: async (call) => {
      const { services, background } = call;
      const { container } = await services.lake.credential.current();
      const table = await describeTable(services, streamParam(call), container, background);
      return Response.json(call.query.files === 'true' ? table : { ...table, files: undefined });
    },
  }),

  route({
    method: 'get',
    path: '/tables/{source}/{type}/versions',
    summary: "List a table's newest versions",
    access: 'read',
    query: limitQuery,
    answers: { 200: pageOf(versionSchema, 'Newest first') },
    handle: async (call) => {
      const versions = await historyOf(call.services.lake, streamParam(call), call.query.limit);
      const items = versions.map((each) => ({ ...each, time: new Date(each.time).toISOString() }));
      return pageResponse({ items, cursor: undefined });
    },
  }),

  route({
    method: 'get',
    path: '/tables/{source}/{type}/rows',
    summary: "Show a table's newest rows",
    access: 'read',
    query: limitQuery,
    answers: { 200: pageOf(rowSchema, 'Newest first') },
    handle: (call) =>
      withMemory(async () => {
        const items = await newestRows(call.services.lake, streamParam(call), call.query.limit);
        return pageResponse({ items, cursor: undefined });
      }),
  }),

  requestRoute(
    '/tables/{source}/{type}/rebuilds',
    "Derive a table's columns anew, and add the rows that it lacks",
    requestRebuild
  ),

  requestRoute(
    '/tables/{source}/{type}/approvals',
    'Let the rewrite that awaits approval go ahead',
    async (services, stream) => {
      const request = await approveRewrite(services, stream);
      if (request !== undefined) return request;
      throw new LakegateError('not_found', 'No rewrite of this table awaits approval.');
    }
  ),

  requestRoute(
    '/compactions/{source}/{type}',
    'Commit what has landed to its table now',
    requestCommit
  ),

  route({
    method: 'get',
    path: '/compactions/{source}/{type}',
    summary: "Show how far a stream's table has come",
    access: 'read',
    answers: { 200: { description: 'The state', schema: compactionSchema } },
    handle: async (call) => {
      const status = await tableStatus(call.services, streamParam(call));
      const states = { state: COMPACTION_STATES[status.state], tableState: status.state };
      return Response.json({ ...status, ...states } satisfies Compaction);
    },
  }),
];
