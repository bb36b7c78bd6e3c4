import pMap from 'p-map';
import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { claim, withMemory } from '../../../base/memory.ts';
import { followerId } from '../../../consumers/followers.ts';
import {
  closeLetter,
  type LetterFacts,
  letterId,
  letterSchema,
  listLetters,
  markForResending,
  readLetter,
} from '../../../consumers/sinks/letters.ts';
import type { Row } from '../../../consumers/sinks/records/row.ts';
import type { RecordStore } from '../../../consumers/sinks/records/store.ts';
import { sinkStatusSchema, statusOf } from '../../../consumers/sinks/status.ts';
import { type Target, targetsOf } from '../../../consumers/sinks/target.ts';
import { sinkName } from '../../../operations/config/settings/sinks.ts';
import { parseInput } from '../input.ts';
import { pageOf, pageResponse } from '../page.ts';
import { type Call, param, type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

const LETTERS = '/deliveries/{source}/{type}/{sink}/dead-letters';
/** A page is a few megabytes, which the SDK and the answer each copy. */
const READ_BYTES = 24 * 2 ** 20;

const paging = z.object({
  cursor: z.string().min(1).max(2000).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
const fromSink = {
  sink: sinkName.optional().describe("By default, the stream's first sink of records"),
};

const recordSchema = z.object({
  key: z.string(),
  received: z.string(),
  path: z.string().describe('The blob in raw/ that it came from'),
  event: z.string().optional().describe('Its id, if it is an event'),
  headers: z.record(z.string(), z.string()).optional().describe('Those kept with a webhook'),
  record: z.unknown().describe('Exactly as it landed, whatever the store would round'),
});

export const sinkRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/deliveries/{source}/{type}',
    summary: 'Tell how far each sink of a stream has got',
    access: 'read',
    answers: {
      200: { description: 'Its sinks', schema: z.object({ items: z.array(sinkStatusSchema) }) },
    },
    handle: async (call) =>
      Response.json({ items: await statusOf(call.services, streamParam(call)) }),
  }),

  route({
    method: 'get',
    path: LETTERS,
    summary: "List a sink's dead letters",
    access: 'read',
    query: paging,
    answers: { 200: pageOf(letterSchema) },
    handle: async (call) => {
      const page = await listLetters(call.services.lake, targetParam(call), call.query);
      const items = page.items.map((letter) => letterSchema.parse(letter));
      return pageResponse({ ...page, items });
    },
  }),

  route({
    method: 'post',
    path: `${LETTERS}/resend`,
    summary: 'Send dead letters again',
    access: 'admin',
    body: z.strictObject({ ids: z.array(letterId).min(1).max(1000) }),
    answers: {
      202: {
        description: 'Each leaves the list when it is sent',
        schema: z.object({ ids: z.array(z.string()) }),
      },
    },
    handle: async (call) => {
      const { services, body } = call;
      const target = targetParam(call);
      await pMap(body.ids, (id) => requireLetter(call, target, id), { concurrency: 6 });
      await markForResending(services.lake, target, body.ids);
      await services.startJob('sink', followerId(target.stream, target.sink));
      return Response.json(body, { status: 202 });
    },
  }),

  route({
    method: 'delete',
    path: `${LETTERS}/{letter}`,
    summary: 'Give up on a dead letter',
    access: 'admin',
    answers: { 200: { description: 'What will not be delivered', schema: letterSchema } },
    handle: async (call) => {
      const target = targetParam(call);
      const letter = await requireLetter(call, target, parseInput(letterId, param(call, 'letter')));
      await closeLetter(call.services, target, letter.id);
      return Response.json(letter);
    },
  }),

  route({
    method: 'get',
    path: '/records/{source}/{type}',
    summary: "Page through a stream's records in a sink",
    access: 'read',
    query: paging.extend(fromSink),
    answers: { 200: pageOf(recordSchema) },
    handle: (call) =>
      fromStore(call, async (store) => {
        const page = await store.page(call.query.cursor, call.query.limit);
        const rows = page.items.filter(({ isDeleted }) => !isDeleted);
        return `{"items":[${rows.map(shown).join()}],"cursor":${JSON.stringify(page.cursor ?? null)}}`;
      }),
  }),

  route({
    method: 'get',
    path: '/records/{source}/{type}/{key}',
    summary: 'Read the newest record of a key from a sink',
    access: 'read',
    query: z.object(fromSink),
    answers: { 200: { description: 'The record', schema: recordSchema } },
    handle: (call) =>
      fromStore(call, async (store) => {
        const row = await store.get(param(call, 'key'));
        if (row && !row.isDeleted) return shown(row);
        throw new LakegateError('not_found', 'The sink has no record with this key.');
      }),
  }),
];

function targetParam(call: Call): Target {
  const stream = streamParam(call);
  const target = targetsOf(call.services.config, stream).find(
    ({ sink }) => sink === param(call, 'sink')
  );
  if (target) return target;
  throw new LakegateError('not_found', `${stream} delivers to no sink of this name.`);
}

async function requireLetter({ services }: Call, target: Target, id: string): Promise<LetterFacts> {
  const letter = await readLetter(services.lake, target, id);
  if (letter) return letterSchema.parse(letter);
  throw new LakegateError('not_found', `${target.sink} has no dead letter ${id}.`);
}

function fromStore(
  call: Call<{ sink?: string | undefined }>,
  read: (store: RecordStore) => Promise<string>
): Promise<Response> {
  return withMemory(async () => {
    const { storeOf } = await import('../../../consumers/sinks/records/access.ts');
    const store = await storeOf(call.services, streamParam(call), call.query.sink);
    await claim(READ_BYTES);
    const headers = { 'content-type': 'application/json', 'cache-control': 'private, no-store' };
    return new Response(await read(store), { headers });
  });
}

/** The record is put in as text, so that no number passes through a double. */
function shown({ key, received, path, event, headers, json }: Row): string {
  return `${JSON.stringify({ key, received, path, event, headers }).slice(0, -1)},"record":${json}}`;
}
