import { LakegateError } from '../../../base/errors/error.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { parseDecimal } from '../runtime/decimal.ts';
import { ExactNumbers } from '../runtime/exact-numbers.ts';
import { violationsOf } from '../runtime/messages.ts';
import type { Program, Tables } from '../runtime/program.ts';
import { Session } from '../runtime/session.ts';
import { readDocuments, titleOf } from '../schema/documents.ts';
import { type Draft, META_SCHEMA_URIS, refuseSchema } from '../schema/drafts.ts';
import type { FlatKeywords, FlatSchema } from '../schema/flat-schema.ts';
import { flatten } from '../schema/flatten.ts';
import { unitSource } from './code.ts';
import { parsePattern } from './pattern.ts';
import { splitIntoUnits } from './units.ts';
import { weightOf } from './weight.ts';

const MAX_NUMBER_DIGITS = 400;
const MAX_EXPONENT = 1_000_000;
const MAX_LISTED_MISTAKES = 5;

export interface CompiledSchema {
  readonly tables: Tables;
  /** The source of each `UnitCode`. */
  readonly sources: readonly string[];
}

/** Code by lowered schema. Contracts that share definitions compile faster with one cache. */
export type SourceCache = Map<string, string>;

/** The one compile step. It evaluates code, so in a Worker it can only run at start-up. */
export function compileSchema(schema: SchemaText, cache: SourceCache = new Map()): CompiledSchema {
  try {
    const numbers = new ExactNumbers();
    const documents = readDocuments(schema, numbers);
    for (const { digits, point } of numbers.texts.map(parseDecimal)) {
      if (digits.length > MAX_NUMBER_DIGITS || Math.abs(point) > MAX_EXPONENT) {
        refuseSchema(`A number has over ${MAX_NUMBER_DIGITS} digits, or an exponent past 999,999`);
      }
    }
    const verify = (root: unknown, draft: Draft, title = 'The target of a "$ref"'): void =>
      verifyAgainstMetaSchema(root, draft, title, numbers.texts);
    for (const { root, draft, name } of documents) verify(root, draft, titleOf(name));
    return generate(
      flatten(documents, ({ schema: part, resource }) => verify(part, resource.draft)),
      numbers.texts,
      cache
    );
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    throw new LakegateError('invalid_schema', 'The schema nests too deeply to compile', { cause });
  }
}

export function evaluate({ tables, sources }: CompiledSchema): Program {
  return { ...tables, code: new Function(`return [${sources.join()}]`)() };
}

function generate(
  definitions: readonly FlatSchema[],
  numbers: readonly string[],
  cache: SourceCache
): CompiledSchema {
  const split = splitIntoUnits(definitions);
  const patterns = Array.from(split.patterns, (source) => [source, parsePattern(source)] as const);
  const sources = new Map<string, number>();
  const units = split.units.map(({ schema, calls, cover }) => {
    const key = JSON.stringify(schema);
    const source = cache.get(key) ?? unitSource(schema);
    cache.set(key, source);
    if (!sources.has(source)) sources.set(source, sources.size);
    return { code: sources.get(source) as number, calls, weight: weightOf(schema), cover };
  });
  return { tables: { units, patterns, numbers }, sources: [...sources.keys()] };
}

const metaPrograms = new Map<Draft, Program>();

function metaProgram(draft: Draft): Program {
  const root = { $ref: META_SCHEMA_URIS[draft] };
  // Generators write ids that are no URIs, and repeated or empty lists. None changes a verdict.
  // Lists of schemas, which have `items: { $ref }`, must still not be empty.
  function lenient(this: FlatKeywords, key: string, value: unknown): unknown {
    const listsSchemas = typeof this.items === 'object' && '$ref' in this.items;
    const isWaived =
      key === 'minItems' ? !listsSchemas : /^(format|uniqueItems|pattern)$/.test(key);
    return isWaived && typeof value !== 'object' ? undefined : value;
  }
  const definitions = JSON.parse(JSON.stringify(flatten([{ name: '', root, draft }]), lenient));
  return evaluate(generate(definitions, [], new Map()));
}

function verifyAgainstMetaSchema(
  root: unknown,
  draft: Draft,
  title: string,
  numbers: readonly string[]
): void {
  const program = metaPrograms.get(draft) ?? metaProgram(draft);
  metaPrograms.set(draft, program);
  const session = new Session({ ...program, numbers });
  session.effort.left = Number.MAX_SAFE_INTEGER;
  const faults = session.run(root, MAX_LISTED_MISTAKES);
  if (!faults) return;
  const mistakes = violationsOf(faults, MAX_LISTED_MISTAKES).map(
    ({ pointer, message }) => `${pointer || 'it'} ${message}`
  );
  refuseSchema(`${title} is not valid in ${META_SCHEMA_URIS[draft]}: ${mistakes.join('; ')}`);
}
