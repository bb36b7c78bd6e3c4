import * as z from 'zod';
import type { Page } from '../../lake/lake.ts';
import type { Answer } from './route.ts';

const cursor = z.string().nullable().describe('Send it back to go on; null at the end');

export function pageOf(
  item: z.ZodType,
  description = 'One page. It may be short: go on until `cursor` is null'
): Answer {
  return { description, schema: z.object({ items: z.array(item), cursor }) };
}

export function pageResponse({ items, cursor }: Page<unknown>): Response {
  return Response.json({ items, cursor: cursor ?? null });
}
