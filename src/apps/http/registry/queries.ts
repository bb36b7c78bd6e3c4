import * as z from 'zod';

/** In any letter case, since Python sends `False`. */
export const flag = z.stringbool().optional();

export const deleted = flag.describe('Include what is soft-deleted');
export const deletedOnly = flag.describe('List only what is soft-deleted');
export const permanent = flag.describe('Delete for good what is already soft-deleted');
export const normalize = flag.describe('No effect: schemas are always matched in normal form');
export const subjectPrefix = z.string().optional();

export const format = z
  .enum(['', 'default', 'serialized'])
  .optional()
  .describe('`serialized` gives a Protobuf schema as a base64 descriptor');

export const paging = {
  offset: z.coerce.number().int().min(0).optional(),
  limit: z.coerce.number().int().optional().describe('A negative limit is none'),
};

export function pageOf<Item>(
  items: readonly Item[],
  { offset = 0, limit = -1 }: { offset?: number | undefined; limit?: number | undefined }
): Item[] {
  return items.slice(offset, limit < 0 ? undefined : offset + limit);
}

/** `:*:` in front asks for every schema context, and there is only one. */
export function hasPrefix(subject: string, query: { subjectPrefix?: string | undefined }): boolean {
  return subject.startsWith(query.subjectPrefix?.replace(/^:[*.]:/, '') ?? '');
}
