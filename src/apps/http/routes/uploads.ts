import * as z from 'zod';
import { BATCH_ID } from '../../../sources/batches/batch.ts';
import type { Delivery } from '../../../sources/batches/intake.ts';
import type { Ticket } from '../../../sources/uploads/ticket.ts';
import { namespaceOf } from '../../worker/durable-objects.ts';
import { checkCorrects, hasSent } from '../own-batch.ts';
import { type Call, param, type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';
import { uploadEventRoutes } from './upload-events.ts';

const NO_STORE = { 'cache-control': 'no-store' };

const started = z.object({ batch: z.string().describe('Follow it at /batches/{id}') });

const corrects = z.string().optional().describe('The batch whose rows this file replaces');

const uploadUrl = z.object({
  url: z.string().describe('Writes one blob, and allows nothing else. Keep it secret'),
  batch: z.string(),
  expiresAt: z.iso.datetime(),
});

export const uploadRoutes: readonly Route[] = [
  route({
    method: 'put',
    path: '/files/{source}/{type}/{name}',
    summary: 'Store a file untouched, and start its batch',
    access: 'write',
    query: z.object({ corrects }),
    payloadTypes: ['*/*'],
    answers: { 202: { description: 'The file is in the lake', schema: started } },
    handle: async (call) => {
      const { c, services, query, background, log } = call;
      namespaceOf(services.env, 'JOB_RUNNER');
      const [{ landFile }, { fileIn }] = await Promise.all([
        import('../../../sources/uploads/land.ts'),
        import('../file-body.ts'),
      ]);
      const { chunks, refuseIfUnreadable, ...content } = fileIn(c.req.raw);
      const origin = { ...(await originOf(call, query.corrects)), name: param(call, 'name') };
      const landing = landFile(services, { ...origin, ...content }, chunks);
      // A stored file gets its batch even when the sender hangs up.
      background(landing.catch(() => undefined));
      const { id, file } = await landing;
      Object.assign(log, { batch: id, bytes: file?.size });
      // Only now, so that the file is kept and its failure is on record, as any other's is.
      refuseIfUnreadable(origin.name, id);
      return accepted(id);
    },
  }),

  route({
    method: 'post',
    path: '/uploads/{source}/{type}',
    summary: 'Give a URL that uploads one file straight to the lake',
    access: 'write',
    body: z.object({
      name: z.string().describe("The file's name"),
      corrects,
      size: z.int().min(1).optional().describe('In bytes. No file of another size is taken'),
    }),
    answers: { 201: { description: 'Upload to this URL', schema: uploadUrl } },
    handle: async (call) => {
      const { services, body, log } = call;
      namespaceOf(services.env, 'JOB_RUNNER');
      const { openUpload } = await import('../../../sources/uploads/urls.ts');
      const origin = await originOf(call, body.corrects);
      const upload = await openUpload(services, { ...body, ...origin }, call.caller.grant);
      log.batch = upload.batch;
      return Response.json(upload, { status: 201, headers: NO_STORE });
    },
  }),

  route({
    method: 'post',
    path: '/uploads/{source}/{type}/{batch}/renew',
    summary: 'Give a fresh URL for an upload that is not complete',
    access: 'write',
    answers: { 200: { description: 'Go on with this URL', schema: uploadUrl } },
    handle: async (call) => {
      const { renewUpload } = await import('../../../sources/uploads/urls.ts');
      const upload = await renewUpload(call.services, await ownTicket(call), call.caller.grant);
      return Response.json(upload, { headers: NO_STORE });
    },
  }),

  route({
    method: 'post',
    path: '/uploads/{source}/{type}/{batch}/complete',
    summary: 'Say that an upload is whole, and start its batch',
    access: 'write',
    answers: { 202: { description: 'The batch of the file last written', schema: started } },
    handle: async (call) => {
      const { completeUpload } = await import('../../../sources/uploads/complete.ts');
      return accepted((await completeUpload(call.services, await ownTicket(call))).id);
    },
  }),

  ...uploadEventRoutes,
];

async function originOf(call: Call, corrects?: string): Promise<Omit<Delivery, 'id' | 'name'>> {
  const { services, caller } = call;
  const stream = streamParam(call);
  if (corrects !== undefined) await checkCorrects(services.lake, caller, stream, corrects);
  return { stream, sender: caller.name, keyId: caller.grant?.id, corrects };
}

/** Partners can share a stream, so an upload answers only to the key that began it, or an admin. */
async function ownTicket(call: Call): Promise<Ticket> {
  const { services, caller, log } = call;
  const { readTicket, noSuchUpload } = await import('../../../sources/uploads/ticket.ts');
  const name = { stream: streamParam(call), id: param(call, 'batch') };
  const ticket = BATCH_ID.test(name.id) ? await readTicket(services.lake, name) : undefined;
  if (!ticket || !(hasSent(caller, ticket) || caller.may('admin', name.stream)))
    throw noSuchUpload();
  log.batch = ticket.id;
  return ticket;
}

function accepted(batch: string): Response {
  return Response.json({ batch }, { status: 202, headers: { location: `/batches/${batch}` } });
}
