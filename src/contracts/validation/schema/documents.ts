import type { Dialect, SchemaText } from '../../../formats/schema-text.ts';
import type { ExactNumbers } from '../runtime/exact-numbers.ts';
import { type Draft, declaredDraft, inferredDraft, refuseSchema } from './drafts.ts';

const MAX_SCHEMA_DEPTH = 256;

export interface SchemaDocument {
  /** Empty for the schema itself. */
  readonly name: string;
  readonly root: unknown;
  readonly draft: Draft;
  readonly dialect?: Dialect | undefined;
}

/** The schema, then its references. Without `numbers`, their numbers are rounded. */
export function readDocuments(schema: SchemaText, numbers?: ExactNumbers): SchemaDocument[] {
  const parsed = [{ name: '', text: schema.text }, ...schema.references].map(({ name, text }) => {
    const json = text.replace(/^\ufeff/, '');
    const root = parse(json, name);
    return { name, root: numbers ? numbers.parseSchema(json) : root };
  });
  const undeclared = parsed.map(({ root }) => root).filter((root) => !declaredDraft(root));
  const usual = declaredDraft(parsed[0]?.root) ?? inferredDraft(undeclared);
  const { dialect } = schema;
  return parsed.map(({ name, root }) => ({
    name,
    root,
    draft: declaredDraft(root) ?? usual,
    dialect,
  }));
}

export function titleOf(documentName: string): string {
  return documentName === '' ? 'The schema' : `The referenced schema ${documentName}`;
}

function parse(json: string, name: string): unknown {
  let root: unknown;
  try {
    root = JSON.parse(json);
  } catch (error) {
    refuseSchema(`${titleOf(name)} is not JSON: ${(error as Error).message}`);
  }
  if (nestsPast(root, MAX_SCHEMA_DEPTH)) {
    refuseSchema(`${titleOf(name)} nests deeper than ${MAX_SCHEMA_DEPTH} levels`);
  }
  return root;
}

function nestsPast(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => nestsPast(member, levels - 1));
}
