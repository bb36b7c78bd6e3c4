import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { batchSchema, shown } from '../../../sources/batches/batch.ts';
import type { LoggedBatch } from '../../../sources/batches/record.ts';
import { batchOf, checkCorrects, hasSent } from '../own-batch.ts';
import { type Call, type Route, route } from '../route.ts';

const decided = { 202: { description: 'The batch, which is no longer held', schema: batchSchema } };

export const correctionRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/batches/{id}/add',
    summary: "Publish a held batch's rows beside those that the stream has",
    access: 'write',
    answers: decided,
    handle: async (call) => decide(call, await ownBatch(call), 'add'),
  }),

  route({
    method: 'post',
    path: '/batches/{id}/replace',
    summary: "Publish a held batch's rows in place of another's",
    access: 'write',
    query: z.object({
      corrects: z.string().optional().describe('By default, the batch that it resembles'),
    }),
    answers: decided,
    handle: async (call) => {
      const batch = await ownBatch(call);
      const id = call.query.corrects ?? batch.held?.resembles ?? batch.corrects;
      if (id === undefined && batch.held) {
        throw new LakegateError('invalid_request', 'corrects: Name the batch whose rows go.');
      }
      const target = id && (await checkCorrects(call.services.lake, call.caller, batch.stream, id));
      if (target && target.state !== 'done') {
        throw new LakegateError('invalid_request', 'corrects: That batch is not done.');
      }
      return decide(call, batch, 'replace', id);
    },
  }),

  route({
    method: 'post',
    path: '/batches/{id}/discard',
    summary: 'End a held batch without publishing it. Its file stays in the lake',
    access: 'write',
    answers: decided,
    handle: async (call) => decide(call, await ownBatch(call), 'discard'),
  }),

  route({
    method: 'post',
    path: '/batches/{id}/withdraw',
    summary: "Take a batch's rows out of the table and the sinks",
    access: 'write',
    answers: { 202: { description: 'The batch that does so', schema: batchSchema } },
    handle: async (call) => {
      const batch = await ownBatch(call);
      const { withdraw } = await import('../../../sources/batches/corrections/withdraw.ts');
      const { name: sender, grant } = call.caller;
      return accepted(await withdraw(call.services, batch, { sender, keyId: grant?.id }));
    },
  }),

  route({
    method: 'post',
    path: '/batches/{id}/restore',
    summary: 'Publish the file of a superseded or withdrawn batch again',
    access: 'admin',
    query: z.object({
      action: z
        .enum(['replace', 'add'])
        .optional()
        .describe('Whether the batch that stands in its place goes or stays. Needed if one does'),
    }),
    answers: { 202: { description: 'The batch that does so', schema: batchSchema } },
    handle: async (call) => {
      const batch = await batchOf(call);
      call.caller.require('admin', batch.stream);
      const { restore } = await import('../../../sources/batches/corrections/withdraw.ts');
      return accepted(await restore(call.services, batch, call.caller.name, call.query.action));
    },
  }),
];

const accepted = (batch: LoggedBatch): Response => Response.json(shown(batch), { status: 202 });

/** Partners can share a stream, so a batch is for its sender or an admin to decide on. */
async function ownBatch(call: Call): Promise<LoggedBatch> {
  const batch = await batchOf(call);
  call.caller.require(hasSent(call.caller, batch) ? 'write' : 'admin', batch.stream);
  return batch;
}

async function decide(
  { services, caller }: Call,
  batch: LoggedBatch,
  action: 'add' | 'replace' | 'discard',
  corrects?: string
): Promise<Response> {
  const decisions = await import('../../../sources/batches/corrections/decide.ts');
  return accepted(await decisions.decide(services, batch, { action, by: caller.name, corrects }));
}
