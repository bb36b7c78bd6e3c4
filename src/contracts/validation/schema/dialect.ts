import type { Dialect, SchemaText } from '../../../formats/schema-text.ts';
import { readDocuments } from './documents.ts';
import { flatten } from './flatten.ts';

/** Whether the dialects read a schema differently. Most schemas mean the same in both. */
export function dependsOnDialect(schema: SchemaText): boolean {
  const meaning = (dialect: Dialect): string =>
    JSON.stringify(flatten(readDocuments({ ...schema, dialect })));
  try {
    return meaning(1) !== meaning(2);
  } catch {
    // It is malformed, if only in what dialect 1 ignores. Compiling it says how.
    return true;
  }
}
