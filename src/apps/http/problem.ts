import * as z from 'zod';
import type { ErrorKind } from '../../base/errors/codes.ts';
import { errorCodes, kindOf } from '../../base/errors/codes.ts';
import type { LakegateError } from '../../base/errors/error.ts';
import { registryErrorBody } from './registry/error-body.ts';

export const STATUS_OF_KIND: Readonly<Record<ErrorKind, number>> = {
  malformed: 400,
  unauthenticated: 401,
  forbidden: 403,
  missing: 404,
  conflict: 409,
  too_large: 413,
  unsupported: 415,
  rejected: 422,
  throttled: 429,
  internal: 500,
  unavailable: 503,
};

const DEFAULT_RETRY_SECONDS = 5;

export const problemSchema = z
  .looseObject({
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    code: z.enum(Object.keys(errorCodes)),
    line: z.int().optional(),
    column: z.int().optional(),
    quarantine: z.string().optional().describe('Where the refused payload is kept'),
    batch: z.string().optional().describe('The batch that keeps a refused file'),
  })
  .meta({ id: 'Problem' });

export const isRegistryPath = (path: string): boolean => /^\/registry(\/|$)/.test(path);

/** The one place where an error becomes an answer: RFC 9457, or what registry clients expect. */
export function errorResponse(error: LakegateError, path: string): Response {
  const { code, message, line, column, details } = error;
  const status = STATUS_OF_KIND[kindOf(code)];
  const headers = new Headers();
  if (status === 401) headers.set('www-authenticate', 'Bearer');
  if (status === 429 || status === 503) {
    headers.set('retry-after', String(details?.retryAfter ?? DEFAULT_RETRY_SECONDS));
  }
  if (isRegistryPath(path))
    return Response.json(registryErrorBody(error, status), { status, headers });
  headers.set('content-type', 'application/problem+json');
  const problem = { type: `urn:lakegate:error:${code}`, title: errorCodes[code][1], status };
  return Response.json(
    { ...problem, detail: message, code, line, column, ...details },
    { status, headers }
  );
}
