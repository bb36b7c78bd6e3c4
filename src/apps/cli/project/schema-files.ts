import { readFileSync, statSync } from 'node:fs';
import { dirname, posix, resolve, sep } from 'node:path';
import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { canonicalizeRecord } from '../../../canonical/index.ts';
import {
  HOME,
  HOME_DEPTH,
  percentDecoded,
  resolveAddress,
} from '../../../contracts/validation/schema/addresses.ts';
import { decode } from '../../../formats/decode.ts';
import type { SchemaReference, SchemaText } from '../../../formats/schema-text.ts';

const PAST_HOME = '../'.repeat(HOME_DEPTH);

/** Canonical JSON by path, for callers that read many schemas with references in common. */
export type TextCache = Map<string, string>;

/**
 * A JSON Schema file, in JSON or YAML, with every file that its `$ref`s lead to. References are
 * named by their path from the schema's folder.
 */
export async function readSchemaFile(
  path: string,
  cache: TextCache = new Map()
): Promise<SchemaText> {
  const files: SchemaReference[] = [];
  // A file that is reached by two routes goes by both names, as the compiler will look for both.
  const paths = new Map([['', path]]);
  for (const [name, file] of paths) {
    const text = await cachedJson(file, cache);
    files.push({ name, text });
    for (const { relative, address } of referencesIn(text)) {
      const route =
        (relative && routeTo(relative, file)) ||
        (address && (await routeById(address, file, cache)));
      if (!route) continue;
      const target = posix.join(posix.dirname(name), route);
      if (!target.startsWith(PAST_HOME)) paths.set(target, follow(route, file));
    }
  }
  return { type: 'JSON', text: files[0]?.text as string, references: files.slice(1).reverse() };
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function cachedJson(path: string, cache: TextCache): Promise<string> {
  const text = cache.get(path) ?? (await readJson(path));
  cache.set(path, text);
  return text;
}

async function readJson(path: string): Promise<string> {
  const contentType = /\.ya?ml$/i.test(path) ? 'application/yaml' : 'application/json';
  try {
    const { value } = await decode(readFileSync(path), {
      contentType,
      settings: {},
      findSchema: async () => undefined,
    });
    return new TextDecoder().decode(canonicalizeRecord(value)).trimEnd();
  } catch (cause) {
    if (!(cause instanceof LakegateError)) throw cause;
    const position = cause.line ? `:${cause.line}:${cause.column}` : '';
    throw new LakegateError('invalid_schema', `${path}${position}: ${cause.message}`, { cause });
  }
}

/** Names the file in a refusal of its schema. */
export async function inSchemaFile<Result>(
  file: string,
  work: () => Result | Promise<Result>
): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (!hasCode(cause, 'invalid_schema')) throw cause;
    throw new LakegateError('invalid_schema', `${file}: ${cause.message}`, { cause });
  }
}

interface Reference {
  /** Its path from the file, if it has one. */
  readonly relative: string | undefined;
  /** Its URI, unless an `$id` in the file itself answers to that. */
  readonly address: string | undefined;
}

function referencesIn(text: string): Reference[] {
  const references = new Set<string>();
  const ids: string[] = [];
  const root = JSON.parse(text, (key, value) => {
    if (typeof value !== 'string') return value;
    if (/^\$(ref|dynamicRef)$/.test(key)) references.add(value.replace(/#.*/s, ''));
    if (/^\$?id$/.test(key)) ids.push(value);
    return value;
  });
  references.delete('');
  const base = addressOf(root) ?? HOME;
  const own = new Set(ids.map((id) => resolveAddress(id, base)));
  return Array.from(references, (reference) => {
    const path = fromOwnSite(reference, base);
    const address = resolveAddress(reference, base);
    return {
      relative: /^(\/|[\w+.-]+:)/.test(path) ? undefined : path,
      address: own.has(address) ? undefined : address,
    };
  });
}

function addressOf(schema: { $id?: unknown; id?: unknown } | null): string | undefined {
  const id = schema?.$id ?? schema?.id;
  return typeof id === 'string' ? resolveAddress(id, HOME) : undefined;
}

/** A file beside this one that is named like the URI's last part, and has the URI for its `$id`. */
async function routeById(
  address: string,
  file: string,
  cache: TextCache
): Promise<string | undefined> {
  const route = posix.basename(address).replace(/(\.json|\.ya?ml)?$/, (end) => end || '.json');
  const text = await cachedJson(follow(route, file), cache).catch(() => 'null');
  return addressOf(JSON.parse(text)) === address ? route : undefined;
}

/** Beside the file, or in the nearest folder above. Otherwise an `$id` may answer to it. */
function routeTo(reference: string, file: string): string | undefined {
  return file
    .split(sep)
    .map((_, levels) => '../'.repeat(levels) + reference)
    .find((route) => isFile(follow(route, file)));
}

function follow(route: string, file: string): string {
  return resolve(dirname(file), percentDecoded(route));
}

/** Schemas that are published on one site are taken to lie in folders as they do there. */
function fromOwnSite(reference: string, id: string): string {
  if (!/^https?:/.test(id)) return reference;
  const own = new URL(id);
  const target = new URL(resolveAddress(reference, id) ?? 'about:blank');
  if (target.origin !== own.origin) return reference;
  return posix.relative(posix.dirname(own.pathname), target.pathname);
}
