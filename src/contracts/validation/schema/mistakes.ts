import { pointerTo } from '../../../canonical/pointer.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { isObject } from '../runtime/keywords/keyword.ts';
import { readDocuments } from './documents.ts';
import {
  type Draft,
  declaredDraft,
  draftName,
  firstDraftOf,
  type Keywords,
  shapeOf,
  subschemasOf,
} from './drafts.ts';
import { flatten } from './flatten.ts';
import { formatNames, keywordNames } from './near-misses.ts';

const MAX_LISTED = 5;
const MAX_QUOTED_LENGTH = 60;

type Remarks = (schema: Keywords, draft: Draft, declaresDraft: boolean) => Iterable<string>;

/**
 * What a schema means to check and does not, since JSON Schema ignores any name that it does not
 * know. The schema must have compiled.
 */
export function mistakesIn(schema: SchemaText): string[] {
  return remarksOn(schema, ownMistakes);
}

/** Keywords beside `$ref` that a declared draft switches off. That is valid, and may be meant. */
export function ignoredIn(schema: SchemaText): string[] {
  return remarksOn(schema, function* (keywords, draft, declaresDraft) {
    if (typeof keywords.$ref !== 'string' || draft > 7 || !declaresDraft) return;
    const name = Object.keys(keywords).find(
      (each) => shapeOf(each, draft) && !/^(definitions|\$defs)$/.test(each)
    );
    if (name) yield `draft ${draft} ignores "${name}" beside "$ref". To enforce both, use "allOf".`;
  });
}

function remarksOn(schema: SchemaText, remarksOf: Remarks): string[] {
  const documents = readDocuments(schema);
  const found: string[] = [];
  const seen = new Set<unknown>();
  const placeOf = (value: Keywords): string =>
    documents.flatMap(({ name, root }) => {
      const path = pathTo(value, root);
      return path ? `${name}#${path.map(pointerTo).join('')}` : [];
    })[0] ?? '#';
  const inspect = (value: unknown, outer: Draft, isDeclared = false): void => {
    if (!isObject(value) || seen.has(value) || found.length >= MAX_LISTED) return;
    seen.add(value);
    const own = '$id' in value || 'id' in value ? declaredDraft(value) : undefined;
    const [draft, declaresDraft] = own ? [own, true] : [outer, isDeclared];
    for (const remark of remarksOf(value, draft, declaresDraft)) {
      if (found.push(`At ${placeOf(value)}, ${remark}`) >= MAX_LISTED) return;
    }
    for (const subschema of subschemasOf(value, draft)) inspect(subschema, draft, declaresDraft);
  };
  for (const { root, draft } of documents) inspect(root, draft, declaredDraft(root) !== undefined);
  // A `$ref` may lead to a schema under no keyword, as in OpenAPI's `components`.
  flatten(documents, inspect);
  return found;
}

function* ownMistakes(schema: Keywords, draft: Draft): Generator<string> {
  for (const name of Object.keys(schema)) {
    const since = firstDraftOf(name);
    if (since !== undefined && since > draft) {
      yield `"${name}" checks nothing in draft ${draftName(draft)}. Set "$schema" to draft ${draftName(since)} or later.`;
    }
    const meant = keywordNames.meantBy(name);
    if (meant && isLikely(meant, schema)) {
      yield `${quoted(name)} is no keyword, and checks nothing. Did you mean "${meant}"?`;
    }
  }
  const { format, nullable = false } = schema;
  const meant = typeof format === 'string' && formatNames.meantBy(format);
  if (meant) yield `${quoted(format)} is no format, and checks nothing. Did you mean "${meant}"?`;
  if (typeof nullable !== 'boolean') yield '"nullable" must be true or false.';
}

/** `dtype` beside `type`, or `when` with no `if`, is somebody's annotation. */
function isLikely(meant: string, schema: Keywords): boolean {
  if (meant === 'then' || meant === 'else') return 'if' in schema && !(meant in schema);
  return !(meant in schema && (meant.length <= 5 || meant === '$schema'));
}

const quoted = (name: string): string => JSON.stringify(name.slice(0, MAX_QUOTED_LENGTH));

function pathTo(target: object, value: unknown): string[] | undefined {
  if (value === target) return [];
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, member] of Object.entries(value)) {
    const rest = pathTo(target, member);
    if (rest) return [key, ...rest];
  }
  return undefined;
}
