import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { pullNamed } from '../../../operations/config/settings/pulls.ts';
import type { RunLog } from '../../../sources/pulls/history.ts';
import {
  type PullSummary,
  pullSchema,
  runRequest,
  runSchema,
  shown,
} from '../../../sources/pulls/run.ts';
import type { Named } from '../../../sources/pulls/start.ts';
import { pageOf, pageResponse } from '../page.ts';
import { type Call, param, type Route, route } from '../route.ts';

const listing = z.object({
  cursor: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

export const pullRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/pulls',
    summary: 'List the pulls that the key may read, each with its last and next run',
    access: 'read',
    answers: {
      200: { description: 'The pulls', schema: z.object({ items: z.array(pullSchema) }) },
    },
    handle: async (call) => {
      const pulls = Object.entries(call.services.config.pulls ?? {});
      const readable = pulls.filter(([, { stream }]) => call.caller.may('read', stream));
      const items = readable.map(([name, pull]) => summaryOf(call, { name, pull }));
      return Response.json({ items: await Promise.all(items) });
    },
  }),

  route({
    method: 'post',
    path: '/pulls/{name}/runs',
    summary: 'Start a run now: a regular one, a dry run, a backfill or a dead letter',
    access: 'admin',
    body: runRequest,
    answers: { 202: { description: 'The run, or the regular one under way', schema: runSchema } },
    handle: async (call) => {
      const named = pullOf(call, 'admin');
      const { startOnRequest } = await import('../../../sources/pulls/start.ts');
      const run = await startOnRequest(call.services, named, call.body, call.caller.name);
      const headers = { location: `/pulls/${named.name}/runs/${run.id}` };
      return Response.json(shown(run), { status: 202, headers });
    },
  }),

  pauseRoute('pause', 'Pause a pull: it asks its source for nothing until it is resumed'),
  pauseRoute('resume', 'Resume a paused pull, and the run that it had under way'),

  runsRoute('runs', "List a pull's runs with their counts and errors, newest first"),
  runsRoute('dead-letters', 'List the failed runs that have not been run again, newest first'),

  route({
    method: 'get',
    path: '/pulls/{name}/runs/{id}',
    summary: 'Show a run',
    access: 'read',
    answers: { 200: { description: 'The run', schema: runSchema } },
    handle: async (call) => {
      const { name } = pullOf(call, 'read');
      const { readRun } = await import('../../../sources/pulls/history.ts');
      const run = await readRun(call.services.lake, name, param(call, 'id'));
      if (run === undefined) throw new LakegateError('not_found', 'There is no such run.');
      return Response.json(run);
    },
  }),
];

function pauseRoute(action: 'pause' | 'resume', summary: string): Route {
  return route({
    method: 'post',
    path: `/pulls/{name}/${action}`,
    summary,
    access: 'admin',
    answers: { 200: { description: 'The pull', schema: pullSchema } },
    handle: async (call) => {
      const named = pullOf(call, 'admin');
      const { pausePull, resumePull } = await import('../../../sources/pulls/pause.ts');
      if (action === 'pause') await pausePull(call.services, named.name, call.caller.name);
      else await resumePull(call.services, named.name);
      return Response.json(await summaryOf(call, named));
    },
  });
}

function runsRoute(log: RunLog, summary: string): Route {
  return route({
    method: 'get',
    path: `/pulls/{name}/${log}`,
    summary,
    access: 'read',
    query: listing,
    answers: { 200: pageOf(runSchema) },
    handle: async (call) => {
      const { name } = pullOf(call, 'read');
      const { listRuns } = await import('../../../sources/pulls/history.ts');
      return pageResponse(await listRuns(call.services.lake, name, log, call.query));
    },
  });
}

function pullOf(call: Call, right: 'read' | 'admin'): Named {
  const name = param(call, 'name');
  const pull = pullNamed(call.services.config, name);
  if (pull === undefined) throw new LakegateError('not_found', 'There is no such pull.');
  call.caller.require(right, pull.stream);
  call.log.pull = name;
  return { name, pull };
}

async function summaryOf({ services }: Call, { name, pull }: Named): Promise<PullSummary> {
  const { nextRunOf } = await import('../../../sources/pulls/start.ts');
  const { readState } = await import('../../../sources/pulls/state.ts');
  const { run, lastRun, paused } = await readState(services.lake, name);
  const nextRun = paused ? undefined : nextRunOf(pull, services.now())?.toISOString();
  const { stream, schedule, after } = pull;
  return { name, stream, schedule, after, paused, nextRun, lastRun: run ? shown(run) : lastRun };
}
