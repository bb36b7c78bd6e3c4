import * as z from 'zod';
import { OWN_COLUMNS } from '../../../consumers/query/columns/column.ts';
import { addRequest, readRequests } from '../../../consumers/query/requests.ts';
import { readState, zoneFolder } from '../../../consumers/query/state.ts';
import {
  type Compaction,
  compactionSchema,
  type Table,
  tableSchema,
} from '../../../consumers/query/status.ts';
import { newestVersion } from '../../../stream/commits.ts';
import { type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

export const queryRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/compactions/{source}/{type}',
    summary: "Bring a stream's query zone up to date now",
    access: 'admin',
    answers: {
      202: {
        description: 'Done when `served` reaches this number',
        schema: z.object({ stream: z.string(), request: z.int() }),
      },
    },
    handle: async (call) => {
      const { services, c } = call;
      const stream = streamParam(call);
      const request = await addRequest(services.lake, stream);
      await services.startJob('compaction', stream);
      return Response.json({ stream, request }, { status: 202, headers: { location: c.req.path } });
    },
  }),

  route({
    method: 'get',
    path: '/compactions/{source}/{type}',
    summary: 'Show how far a stream is compacted',
    access: 'read',
    answers: { 200: { description: 'The state', schema: compactionSchema } },
    handle: async (call) => {
      const { lake } = call.services;
      const stream = streamParam(call);
      const { state } = await readState(lake, stream);
      const { count, failure } = await readRequests(lake, stream);
      const { turn, ...error } = failure ?? { turn: undefined, code: '' };
      const journal = await newestVersion(lake, stream);
      const isRunning = state.run !== undefined || count > state.served;
      const isFailing = turn === state.turn && (isRunning || journal >= state.cursor.sequence);
      return Response.json({
        stream,
        state: isFailing ? 'failing' : isRunning ? 'running' : 'idle',
        error: isFailing ? error : undefined,
        requested: count,
        served: state.served,
        journal,
        compacted: state.cursor.sequence - 1,
        updated: state.updated,
        rows: state.rows,
        unreadable: { count: state.unreadableCount, latest: [...state.lastUnreadable] },
      } satisfies Compaction);
    },
  }),

  route({
    method: 'get',
    path: '/tables/{source}/{type}',
    summary: "List the columns of a stream's Parquet files",
    access: 'read',
    answers: { 200: { description: 'Also those that the next run will add', schema: tableSchema } },
    handle: async (call) => {
      const { services, background } = call;
      const stream = streamParam(call);
      const { currentColumns } = await import('../../../consumers/query/columns/from-contract.ts');
      const { state } = await readState(services.lake, stream);
      const columns = await currentColumns(services, stream, state.columns, background);
      return Response.json({
        container: (await services.lake.credential.current()).container,
        folder: zoneFolder(stream),
        columns: [...OWN_COLUMNS, ...columns],
      } satisfies Table);
    },
  }),
];
