import { accepts } from 'hono/accepts';
import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { withMemory, withScratch } from '../../../base/memory.ts';
import { historyPage, operations, rowPage } from '../../../consumers/diff/answers.ts';
import type { Comparison, Style } from '../../../consumers/diff/document/compare.ts';
import { bodyOf } from '../../../lake/body-of.ts';
import { checkPath, streamsUnder } from '../../../lake/paths.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyFields, splitFields } from '../../../pipeline/key.ts';
import type { Batch } from '../../../sources/batches/batch.ts';
import { readBatch } from '../../../sources/batches/log.ts';
import { sendLarge } from '../large-answer.ts';
import { type Call, param, type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

const UNIFIED = 'text/x-diff';
const PRIVATE = { 'x-content-type-options': 'nosniff', 'cache-control': 'private, no-store' };

const DIFFERENCE = {
  description: `RFC 6902 operations, or a unified diff with Accept: ${UNIFIED}`,
  schema: z.object({ changes: operations }),
};

const pasted = z.object({
  text: z.string(),
  contentType: z.string().optional().describe('By default, found from the first bytes'),
});

const ordinal = z.coerce
  .number()
  .int()
  .min(0)
  .optional()
  .describe('Compares only this line, YAML document or event of that side, counted from 0');

export const diffRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/diff',
    summary: 'Compare two stored payloads, or one record of each',
    access: 'read',
    query: z.object({
      from: z.string().describe('A path in raw/'),
      to: z.string(),
      fromOrdinal: ordinal,
      toOrdinal: ordinal,
    }),
    answers: { 200: DIFFERENCE },
    handle: async (call) => {
      const { services, caller, query } = call;
      for (const path of [query.from, query.to]) {
        const stream = streamsUnder(checkPath(path));
        if (!stream) throw new LakegateError('not_comparable', 'Both paths must be in raw/.');
        caller.require('read', stream);
      }
      const { compareWithin, recordSide, storedSide } = await import(
        '../../../consumers/diff/document/answer.ts'
      );
      return answer(call, (style) =>
        compareWithin((name) => {
          const place = query[`${name}Ordinal`];
          return place === undefined
            ? storedSide(services.lake, query[name])
            : recordSide(services.lake, query[name], place);
        }, style)
      );
    },
  }),

  route({
    method: 'post',
    path: '/diff',
    summary: 'Compare two texts in any formats, and store nothing',
    access: 'any',
    body: z.object({ from: pasted, to: pasted }),
    answers: { 200: DIFFERENCE },
    handle: async (call) => {
      const { compareWithin, pastedSide } = await import(
        '../../../consumers/diff/document/answer.ts'
      );
      return answer(call, (style) =>
        compareWithin((name) => pastedSide(name, call.body[name]), style)
      );
    },
  }),

  route({
    method: 'get',
    path: '/batches/{id}/diff',
    summary: 'Compare the rows of a batch with those of another, by their key',
    access: 'read',
    query: z.object({
      from: z.string().describe('The id of the earlier batch'),
      key: z.string().optional().describe("Fields, with commas. By default the stream's key"),
      cursor: z.string().optional(),
    }),
    answers: {
      200: {
        description: 'One page. It may be empty: go on until `cursor` is null',
        schema: rowPage,
      },
    },
    handle: async (call) => {
      const { services, query } = call;
      const from = await readableBatch(call, query.from);
      const to = await readableBatch(call, param(call, 'id'));
      const { nextPage } = await import('../../../consumers/diff/rows/pages.ts');
      const key = query.key
        ? splitFields(query.key)
        : keyFields(settingsOf(services.config, to.stream));
      const page = await nextPage(services, { from, to, key, cursor: query.cursor });
      return new Response(bodyOf(page), {
        headers: { 'content-type': 'application/json', ...PRIVATE },
      });
    },
  }),

  route({
    method: 'get',
    path: '/history/{source}/{type}',
    summary: "List an entity's versions, oldest first, with unchanged ones folded away",
    access: 'read',
    query: z.object({
      key: z.string().min(1).describe("The key's value; for a key of several fields, a JSON array"),
      cursor: z.coerce.number().int().min(0).optional(),
      limit: z.coerce.number().int().min(1).max(200).default(100),
    }),
    answers: { 200: { description: 'One page', schema: historyPage } },
    handle: async (call) => {
      const { historyOf } = await import('../../../consumers/history/versions.ts');
      return Response.json(await historyOf(call.services, streamParam(call), call.query));
    },
  }),
];

async function readableBatch({ services, caller }: Call, id: string): Promise<Batch> {
  const batch = await readBatch(services.lake, id);
  if (batch === undefined) throw new LakegateError('not_found', 'No batch has this id.');
  caller.require('read', batch.stream);
  return batch;
}

/** The claim on memory lasts until the result has been sent. */
function answer(
  { c, background }: Call,
  work: (style: Style) => Promise<Comparison>
): Promise<Response> {
  const supports = ['application/json', UNIFIED];
  const type = accepts(c, { header: 'Accept', supports, default: 'application/json' });
  return new Promise((resolve, reject) => {
    const sent = withMemory(async () => {
      const style = type === UNIFIED ? 'unified' : 'patch';
      const { bytes, isCoarse } = await withScratch(
        () => work(style),
        ({ bytes }) => bytes.length
      );
      const headers = {
        'content-type': `${type}; charset=utf-8`,
        ...(isCoarse && { 'lakegate-diff': 'coarse' }),
      };
      await sendLarge({ bytes, headers }, resolve);
    });
    background(sent.catch(reject));
  });
}
