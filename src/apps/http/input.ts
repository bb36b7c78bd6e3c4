import type * as z from 'zod';
import { LakegateError } from '../../base/errors/error.ts';
import { claim } from '../../base/memory.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { readBody } from './body.ts';

const MAX_JSON_BODY_BYTES = 2 * 1024 * 1024;
/** What `JSON.parse` may make of each byte, in the worst shape. */
const HEAP_PER_BYTE = 24;

export function parseInput<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message
  );
  throw new LakegateError('invalid_request', `${faults.slice(0, 10).join('. ')}.`);
}

/** The body of a control request. The kernel reads it first, for errors with a position. */
export async function readJsonBody(request: Request): Promise<unknown> {
  const bytes = await readBody(request, { limit: MAX_JSON_BODY_BYTES });
  if (bytes.length === 0) return {};
  await claim(bytes.length * HEAP_PER_BYTE);
  return JSON.parse(new TextDecoder().decode(canonicalizeRecord(bytes)));
}
