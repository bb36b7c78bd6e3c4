import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { parseStream } from '../../../lake/stream.ts';
import { contentOf } from '../../../pipeline/content.ts';
import { CONTENT_TYPES } from '../../../pipeline/landing.ts';
import { ingest } from '../../../pipeline/pipeline.ts';
import { prepare } from '../../../pipeline/prepare.ts';
import { receiptSchema } from '../../../pipeline/receipt.ts';
import { hasSensitiveFields, redactorOf } from '../../../pipeline/redaction/index.ts';
import type { Submission } from '../../../pipeline/submission.ts';
import { judge } from '../../../pipeline/verdict.ts';
import { requestIdOf, withPayload } from '../payload.ts';
import { type Route, route } from '../route.ts';
import { streamParam } from '../serve.ts';

const PAYLOAD_TYPES = [
  ...Object.values(CONTENT_TYPES),
  'application/json5',
  'application/jsonc',
  'text/csv',
  'text/tab-separated-values',
  'application/vnd.confluent.wire',
  'application/xml',
  'application/vnd.apache.parquet',
  'application/octet-stream',
];

const PIN_HEADER = { 'X-Contract-Version': 'Check against this version, not the latest' };

export const ingestRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/ingest/{source}/{type}',
    summary: 'Land a payload once, in canonical form',
    access: 'write',
    payloadTypes: PAYLOAD_TYPES,
    query: z.object({
      id: z.string().optional().describe('The id, for clients that cannot send UTF-8 in a header'),
    }),
    headers: {
      'Idempotency-Key': "The payload's id, unique in its stream",
      'X-Request-ID': 'The id, when there is no Idempotency-Key',
      ...PIN_HEADER,
    },
    answers: {
      201: { description: 'Stored', schema: receiptSchema },
      200: { description: 'Stored before, or suppressed', schema: receiptSchema },
    },
    handle: (call) => {
      const id = idOf(call.query.id, call.c.req.raw.headers);
      const stream = streamParam(call);
      if (!hasSensitiveFields(call.services, stream)) call.log.id = id;
      return withPayload(call, stream, async (payload, scope) => {
        const submission: Submission = { stream, id, sender: call.caller.name, ...payload };
        const receipt = await ingest(call.services, submission, scope).finally(() => {
          call.log.id ??= submission.storedId;
        });
        call.log.outcome = receipt.status;
        return Response.json(receipt, { status: receipt.status === 'created' ? 201 : 200 });
      });
    },
  }),

  route({
    method: 'post',
    path: '/canonicalize',
    summary: 'Give the bytes that /ingest would store, and store nothing',
    access: 'any',
    payloadTypes: PAYLOAD_TYPES,
    headers: PIN_HEADER,
    query: z.object({
      stream: z.string().optional().describe("Apply this stream's settings and contract"),
    }),
    answers: {
      200: {
        description: 'The canonical bytes, with Lakegate-Digest and Lakegate-Rejected headers',
        type: '*/*',
      },
    },
    handle: (call) => {
      const stream = call.query.stream === undefined ? undefined : parseStream(call.query.stream);
      call.caller.require('any', stream);
      // Or a reader could hash guesses, and compare them with what has landed.
      if (stream && redactorOf(call.services, stream)?.hashes) call.caller.require('write', stream);
      return withPayload(call, stream, async (payload, scope) => {
        // Or any key could try out who has been erased.
        const prepared = await prepare(call.services, stream, payload, scope, {
          suppresses: false,
        });
        const verdict = await judge(prepared);
        const { body, digest } = await contentOf(verdict);
        const headers = {
          'content-type': CONTENT_TYPES[prepared.decoded.extension],
          'lakegate-digest': digest,
          'lakegate-format': prepared.decoded.format,
          'lakegate-rejected': String(verdict.records?.rejected.length ?? 0),
        };
        return { bytes: body, headers };
      });
    },
  }),
];

function idOf(inQuery: string | undefined, headers: Headers): string {
  const id = requestIdOf(inQuery, headers);
  if (id) return id;
  throw new LakegateError(
    'missing_id',
    'Send an id in the X-Request-ID or Idempotency-Key header.'
  );
}
