import { pointerTo } from '../../../canonical/pointer.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { isObject } from '../runtime/program.ts';
import { readDocuments } from './documents.ts';
import {
  type Draft,
  draftName,
  firstDraftOf,
  type Keywords,
  shapeOf,
  subschemasOf,
} from './drafts.ts';
import { flatten } from './flatten.ts';
import { formatNames, keywordNames } from './near-misses.ts';
import { type Resource, Resources, type Subschema } from './resources.ts';

const MAX_LISTED = 5;
const MAX_QUOTED_LENGTH = 60;

/**
 * What a schema means to check and does not, since JSON Schema ignores any name that it does not
 * know, and its older drafts all that stands beside `$ref`. The schema must have compiled.
 */
export function mistakesIn(schema: SchemaText): string[] {
  const documents = readDocuments(schema);
  const resources = new Resources(documents);
  const found: string[] = [];
  const seen = new Set<unknown>();
  const locationOf = (value: Keywords): string =>
    documents.flatMap(({ name, root }) => {
      const path = pathTo(value, root);
      return path ? `${name}#${path.map(pointerTo).join('')}` : [];
    })[0] ?? '#';
  const inspect = (target: Subschema): void => {
    const { schema: value, resource } = target;
    if (!isObject(value) || seen.has(value) || found.length >= MAX_LISTED) return;
    seen.add(value);
    const mistakes = [
      ...ownMistakes(value, resource.draft),
      ...ignoredSiblings(value, resource, resources),
    ];
    for (const mistake of mistakes.slice(0, MAX_LISTED - found.length)) {
      found.push(`At ${locationOf(value)}, ${mistake}`);
    }
    for (const subschema of subschemasOf(value, resource.draft)) {
      inspect(resources.subschemaOf(subschema, resource));
    }
  };
  for (const { root } of documents) inspect(resources.subschemaOf(root, resources.root.resource));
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

/** Generators repeat the target's `type` beside `$ref`, and nothing is lost by ignoring that. */
function ignoredSiblings(schema: Keywords, resource: Resource, resources: Resources): string[] {
  const { draft, declaresDraft } = resource;
  if (typeof schema.$ref !== 'string' || draft > 7 || !declaresDraft) return [];
  const names = Object.keys(schema).filter(
    (name) => shapeOf(name, draft) && name !== 'definitions' && name !== '$defs'
  );
  if (names.length === 0) return [];
  const target = resources.resolve(schema.$ref, resource).schema as Keywords;
  return names
    .filter((name) => JSON.stringify(schema[name]) !== JSON.stringify(target[name]))
    .map(
      (name) =>
        `"${name}" checks nothing beside "$ref" in draft ${draft}. Write "allOf": [{"$ref": …}] to enforce both, or remove it.`
    );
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
