import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { ITEMS, type Section } from '../../../consumers/reconcile/shapes.ts';
import {
  deletionSchema,
  erasureSchema,
  runPageSchema,
  whereSchema,
} from '../../../consumers/retention/shapes.ts';
import { streamPattern } from '../../../lake/names.ts';
import { matchesStream } from '../../../lake/stream.ts';
import { readBatch } from '../../../sources/batches/log.ts';
import { pageOf, pageResponse } from '../page.ts';
import { param, type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

const cursor = z.string().optional();
const dryRun = z.boolean().default(false).describe('Tells what would go, and deletes nothing');

export const retentionRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/retention/{source}/{type}',
    summary: "Apply a stream's retention rules now, one page a call",
    access: 'admin',
    query: z.strictObject({}),
    body: z.strictObject({ dryRun, cursor }),
    answers: { 200: { description: 'What was deleted and kept', schema: runPageSchema } },
    handle: async (call) => {
      const { requestedStep } = await import('../../../consumers/retention/run.ts');
      const request = { ...call.body, by: call.caller.name };
      return Response.json(await requestedStep(call.services, streamParam(call), request));
    },
  }),

  route({
    method: 'put',
    path: '/batches/{id}/acknowledgements/{name}',
    summary: 'Tell retention that a consumer has finished with a batch',
    access: 'read',
    answers: {
      200: { description: 'Stored', schema: z.object({ batch: z.string(), consumer: z.string() }) },
    },
    handle: async (call) => {
      const { services, caller } = call;
      const batch = await readBatch(services.lake, param(call, 'id'));
      if (batch === undefined) throw new LakegateError('not_found', 'No batch has this id.');
      caller.require('read', batch.stream);
      const { acknowledge } = await import('../../../consumers/retention/acknowledge.ts');
      const consumer = param(call, 'name');
      await acknowledge(services, batch, consumer, caller.name);
      return Response.json({ batch: batch.id, consumer });
    },
  }),

  route({
    method: 'post',
    path: '/erasures/{source}/{type}',
    summary: "Erase people's records, or a payload, an event or a batch, from every zone",
    access: 'admin',
    // Strict, so that a `dryRun` in the wrong place is refused and not overlooked.
    query: z.strictObject({}),
    body: z
      .strictObject({
        id: z.string().optional(),
        where: whereSchema.optional(),
        suppress: z.boolean().optional().describe('With `where`: drop their later records too'),
        suppressIn: streamPattern
          .optional()
          .describe('With `suppress`: a pattern around the stream'),
        dryRun,
      })
      .refine(({ id, where }) => (id === undefined) !== !where, 'Give either `id` or `where`')
      .refine(({ where, suppress }) => where || !suppress, '`suppress` needs `where`')
      .refine(
        ({ suppress, suppressIn }) => suppress || !suppressIn,
        '`suppressIn` needs `suppress`'
      ),
    answers: { 202: { description: 'Complete when `phase` is `done`', schema: erasureSchema } },
    handle: async (call) => {
      const { startErasure } = await import('../../../consumers/retention/erasure/record.ts');
      const request = { ...call.body, stream: streamParam(call), by: call.caller.name };
      const { stream, suppressIn = stream } = request;
      if (!matchesStream(suppressIn, stream)) {
        throw new LakegateError('invalid_request', `\`suppressIn\` must cover ${stream}.`);
      }
      call.caller.require('admin', suppressIn);
      const record = await startErasure(call.services, request);
      const headers = { location: `${call.c.req.path}/${record.erasure}` };
      return Response.json(erasureSchema.parse(record), { status: 202, headers });
    },
  }),

  route({
    method: 'post',
    path: '/redactions/{source}/{type}',
    summary: "Apply a stream's sensitive fields to what it has stored",
    access: 'admin',
    query: z.strictObject({}),
    body: z.strictObject({ dryRun }),
    answers: {
      202: { description: 'An erasure, which `Location` follows', schema: erasureSchema },
    },
    handle: async (call) => {
      const { startErasure } = await import('../../../consumers/retention/erasure/record.ts');
      const { fieldsToRedact } = await import('../../../consumers/retention/erasure/redaction.ts');
      const stream = streamParam(call);
      const fields = fieldsToRedact(call.services, stream);
      const request = { ...call.body, stream, by: call.caller.name, redacts: true, fields };
      const record = await startErasure(call.services, request);
      const headers = { location: `/erasures/${stream}/${record.erasure}` };
      return Response.json(erasureSchema.parse(record), { status: 202, headers });
    },
  }),

  route({
    method: 'get',
    path: '/erasures/{source}/{type}/{name}',
    summary: 'Show how far an erasure is',
    access: 'admin',
    answers: { 200: { description: 'Its audit record', schema: erasureSchema } },
    handle: async (call) => {
      const { readErasure } = await import('../../../consumers/retention/erasure/record.ts');
      const named = { stream: streamParam(call), erasure: param(call, 'name') };
      const stored = await readErasure(call.services.lake, named);
      if (stored === undefined) throw new LakegateError('not_found', 'No erasure has this name.');
      return Response.json(erasureSchema.parse(stored.value));
    },
  }),

  route({
    method: 'get',
    path: '/audit/{source}/{type}',
    summary: 'List what retention or erasures have deleted',
    access: 'admin',
    query: z.object({ of: z.enum(['retention', 'erasure']).default('retention'), cursor }),
    answers: { 200: pageOf(z.union([deletionSchema, erasureSchema])) },
    handle: async (call) => {
      const { auditFolder, auditPage } = await import('../../../consumers/retention/audit.ts');
      const folder = auditFolder(streamParam(call), call.query.of);
      const page = await auditPage(call.services.lake, folder, call.query.cursor);
      const schema = call.query.of === 'erasure' ? erasureSchema : deletionSchema;
      return pageResponse({ ...page, items: page.items.map((item) => schema.parse(item)) });
    },
  }),

  route({
    method: 'get',
    path: '/inventories/{source}/{type}',
    summary: 'Check one page of a stream, for `lakegate reconcile`',
    access: 'read',
    query: z.object({ of: z.enum(Object.keys(ITEMS) as Section[]).default('start'), cursor }),
    answers: { 200: pageOf(z.union(Object.values(ITEMS))) },
    handle: async (call) => {
      const { INVENTORY } = await import('../../../consumers/reconcile/inventory.ts');
      const { of, cursor } = call.query;
      return pageResponse(await INVENTORY[of](call.services, streamParam(call), cursor));
    },
  }),
];
