import { LakegateError } from '../../../src/base/errors/error.ts';
import { canonicalize } from '../../../src/canonical/index.ts';
import { decodeConfluent } from '../../../src/formats/confluent.ts';
import type { SchemaText } from '../../../src/formats/schema-text.ts';

export const avroSchema = (json: unknown, references: SchemaText['references'] = []) =>
  ({ type: 'AVRO', text: JSON.stringify(json), references }) as const;

export const protoSchema = (body: string, references: SchemaText['references'] = []) =>
  ({
    type: 'PROTOBUF',
    text: /^\s*(syntax|edition|\/\/)/.test(body) ? body : `syntax = "proto3"; ${body}`,
    references,
  }) as const;

export const record = (name: string, fields: Record<string, unknown>) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});

export const fromHex = (hex: string) => Buffer.from(hex.replaceAll(' ', ''), 'hex');
export const textOf = (bytes: Uint8Array) => Buffer.from(bytes).toString();
export const canonical = (json: string) => textOf(canonicalize(json));

/** JSON text in which a bigint is a number. */
export const exactJson = (value: unknown) =>
  JSON.stringify(value, (_, it) => (typeof it === 'bigint' ? `\0big${it}` : it)).replace(
    /"\\u0000big(-?\d+)"/g,
    '$1'
  );

/** The canonical JSON of a body, sent under schema id 7. So the body starts at byte 5. */
export async function land(schema: SchemaText, body: Uint8Array | string, context = {}) {
  const bytes = Buffer.concat([
    fromHex('00 00000007'),
    typeof body === 'string' ? fromHex(body) : body,
  ]);
  const findSchema = async () => ({ ...schema, id: 7 });
  return textOf((await decodeConfluent(bytes, { findSchema, ...context })).value);
}

/** The error that the work must end in. */
export async function refusal(work: Promise<unknown>) {
  const outcome = await work.catch((error) => error);
  if (outcome instanceof LakegateError) return outcome;
  throw outcome instanceof Error ? outcome : new Error(`Accepted as ${outcome}`);
}

/** Bad bytes may be refused or may mean something else, but they never crash or yield bad JSON. */
export async function survives<Result>(work: Promise<Result>) {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof LakegateError) || error.code === 'invalid_json') throw error;
    return undefined;
  }
}

export type Edit = [place: number, kind: 'set' | 'insert' | 'remove', byte: number];

export function mutate(bytes: Uint8Array, edits: Edit[]) {
  const result = [...bytes];
  for (const [place, kind, byte] of edits) {
    const added = kind === 'remove' ? [] : [byte];
    result.splice(place % (result.length + 1), kind === 'insert' ? 0 : 1, ...added);
  }
  return Buffer.from(result);
}
