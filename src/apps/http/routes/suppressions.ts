import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { whereSchema } from '../../../consumers/retention/shapes.ts';
import {
  liftedSchema,
  suppressionSchema,
} from '../../../consumers/retention/suppression/shapes.ts';
import { streamPattern } from '../../../lake/names.ts';
import { overlap } from '../../../lake/stream.ts';
import { pageOf, pageResponse } from '../page.ts';
import { param, type Route, route } from '../route.ts';

const store = (): Promise<typeof import('../../../consumers/retention/suppression/store.ts')> =>
  import('../../../consumers/retention/suppression/store.ts');
const subjects = (): Promise<typeof import('../../../consumers/retention/erasure/subjects.ts')> =>
  import('../../../consumers/retention/erasure/subjects.ts');

const people = z.strictObject({ streams: streamPattern, where: whereSchema });
const lifted = { 200: { description: 'What is no longer suppressed', schema: liftedSchema } };

export const suppressionRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/suppressions',
    summary: "List the suppressions that drop people's later records",
    access: 'admin',
    query: z.object({ stream: streamPattern.default('*'), cursor: z.string().optional() }),
    answers: { 200: pageOf(suppressionSchema) },
    handle: async ({ services, caller, query }) => {
      const page = await (await store()).suppressionsPage(services.lake, query.cursor);
      const items = page.items
        .filter(({ streams }) => overlap(streams, query.stream))
        .filter(({ streams }) => caller.streams.some((own) => overlap(own, streams)));
      return pageResponse({ ...page, items: items.map((item) => suppressionSchema.parse(item)) });
    },
  }),

  route({
    method: 'post',
    path: '/suppressions',
    summary: "Drop people's later records, and erase none that is stored",
    access: 'admin',
    query: z.strictObject({}),
    body: people,
    answers: { 200: { description: 'It applies within 15 seconds', schema: suppressionSchema } },
    handle: async ({ services, caller, body: { streams, where } }) => {
      caller.require('admin', streams);
      const request = { streams, subjects: (await subjects()).subjectsOf(where), by: caller.name };
      const suppression = await (await store()).addSuppression(services, request);
      return Response.json(suppressionSchema.parse(suppression));
    },
  }),

  route({
    method: 'post',
    path: '/suppressions/lift',
    summary: "Let some people's records land again",
    access: 'admin',
    query: z.strictObject({}),
    body: people,
    answers: lifted,
    handle: async ({ services, caller, body: { streams, where } }) => {
      caller.require('admin', streams);
      const request = { streams, subjects: (await subjects()).subjectsOf(where), by: caller.name };
      return Response.json(await (await store()).liftSubjects(services, request));
    },
  }),

  route({
    method: 'delete',
    path: '/suppressions/{id}',
    summary: 'Lift a suppression, with all its values and keys',
    access: 'admin',
    answers: lifted,
    handle: async (call) => {
      const { services, caller } = call;
      const { readSuppression, liftSuppression } = await store();
      const found = await readSuppression(services.lake, param(call, 'id'));
      if (found === undefined) throw new LakegateError('not_found', 'No suppression has this id.');
      caller.require('admin', found.streams);
      return Response.json(await liftSuppression(services, found.id, caller.name));
    },
  }),
];
