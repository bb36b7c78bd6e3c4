import * as z from 'zod';
import { pause } from '../../../base/time.ts';
import { idOf } from '../../../operations/access/keys.ts';
import {
  keySchema,
  newKeySchema,
  revokedKeySchema,
  rotationSchema,
} from '../../../operations/access/requests.ts';
import { pageOf, pageResponse } from '../page.ts';
import { type Call, param, type Route, route } from '../route.ts';

const issuedSchema = keySchema.extend({ key: z.string().describe('The secret, shown this once') });

/**
 * The lake dates a blob in whole seconds. A revocation is answered this much later, so that what an
 * upload URL of the key writes from then on is never taken for an earlier upload.
 */
const LAKE_CLOCK_STEP_MS = 1000;

/** The log line names the key that was changed, and no cache may keep a secret. */
function changed({ log }: Call, key: { id: string }, status = 200): Response {
  log.id = key.id;
  return Response.json(key, { status, headers: { 'cache-control': 'no-store' } });
}

export const keyRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/keys',
    summary: "Create a key that is no wider than the caller's",
    access: 'admin',
    body: newKeySchema,
    answers: { 201: { description: 'Created', schema: issuedSchema } },
    handle: async (call) =>
      changed(call, await call.services.keys.create(call.caller, call.body), 201),
  }),

  route({
    method: 'get',
    path: '/keys',
    summary: "List the keys that are no wider than the caller's",
    access: 'admin',
    query: z.object({
      cursor: z.string().optional(),
      limit: z.coerce.number().int().min(1).max(1000).default(1000),
    }),
    answers: { 200: pageOf(keySchema) },
    handle: async ({ services, caller, query }) =>
      pageResponse(await services.keys.list(caller, query.limit, query.cursor)),
  }),

  route({
    method: 'get',
    path: '/keys/self',
    summary: 'Tell which key this is, and what it may do',
    access: 'any',
    answers: {
      200: {
        description: 'The key. The admin key has the id `admin`, and no rate limit',
        schema: keySchema.pick({
          id: true,
          name: true,
          streams: true,
          rights: true,
          expiresAt: true,
          rateLimit: true,
        }),
      },
    },
    handle: ({ services, caller }) => {
      const { name, streams, rights, grant } = caller;
      const rateLimit = grant && (grant.rateLimit ?? services.rateLimiter.defaultLimit);
      const expiresAt = grant?.expiresAt;
      return Response.json({ id: idOf(caller), name, streams, rights, expiresAt, rateLimit });
    },
  }),

  route({
    method: 'get',
    path: '/keys/{id}',
    summary: 'Describe a key',
    access: 'admin',
    answers: { 200: { description: 'The key, without its secret', schema: keySchema } },
    handle: async (call) =>
      Response.json(await call.services.keys.get(call.caller, param(call, 'id'))),
  }),

  route({
    method: 'get',
    path: '/keys/{id}/issued',
    summary:
      'List the keys that a key, revoked or not, made or rotated, directly or through others',
    access: 'admin',
    answers: { 200: pageOf(keySchema, 'All of them, in one page') },
    handle: async (call) => {
      const items = await call.services.keys.issuedBy(call.caller, param(call, 'id'));
      return pageResponse({ items, cursor: undefined });
    },
  }),

  route({
    method: 'post',
    path: '/keys/{id}/rotate',
    summary: 'Give a key a new secret',
    access: 'admin',
    body: rotationSchema,
    answers: { 200: { description: 'Rotated', schema: issuedSchema } },
    handle: async (call) => {
      const { services, caller, body } = call;
      return changed(
        call,
        await services.keys.rotate(caller, param(call, 'id'), body.overlapSeconds)
      );
    },
  }),

  route({
    method: 'delete',
    path: '/keys/{id}',
    summary: 'Revoke a key, everywhere within 15 seconds',
    access: 'admin',
    query: z.object({
      cascade: z
        .enum(['true', 'false'])
        .optional()
        .describe('Also revokes the keys that it made or rotated, even if it is revoked already'),
    }),
    answers: { 200: { description: 'The key that was revoked', schema: revokedKeySchema } },
    handle: async (call) => {
      const { services, caller, query } = call;
      const key = await services.keys.revoke(caller, param(call, 'id'), query.cascade === 'true');
      if (key.rights.includes('write') || key.rights.includes('admin')) {
        await pause(LAKE_CLOCK_STEP_MS);
      }
      return changed(call, key);
    },
  }),
];
