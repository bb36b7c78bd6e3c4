import { candidateOf } from '../../src/contracts/registry/candidate.ts';
import { Registry } from '../../src/contracts/registry/registry.ts';
import { compileInProcess } from '../../src/contracts/validation/in-process.ts';
import type { Lake } from '../../src/lake/lake.ts';
import type { Gateway } from './gateway.ts';

export interface SchemaOptions {
  /** JSON by default. */
  schemaType?: 'JSON' | 'AVRO' | 'PROTOBUF';
  references?: { name: string; subject: string; version: number }[];
}

export const subjectPath = (subject: string) => `/registry/subjects/${encodeURIComponent(subject)}`;

/** The body that the registry's routes take. A schema that is not text becomes JSON. */
export function schemaRequest(schema: unknown, options: SchemaOptions = {}) {
  const text = typeof schema === 'string' ? schema : JSON.stringify(schema);
  return { schemaType: 'JSON', schema: text, ...options };
}

async function succeed(gateway: Gateway, method: string, path: string, request: unknown) {
  const { status, body } = await gateway.json(method, path, request);
  if (status !== 200) throw new Error(`${method} ${path} answered ${status}: ${body.message}`);
  return body;
}

/** Throws when the registry refuses the schema. */
export function registerSchema(
  gateway: Gateway,
  subject: string,
  schema: unknown,
  options?: SchemaOptions
): Promise<{ id: number; version: number; guid: string }> {
  const request = schemaRequest(schema, options);
  return succeed(gateway, 'POST', `${subjectPath(subject)}/versions`, request);
}

export function setCompatibility(gateway: Gateway, subject: string, compatibility: string) {
  const path = `/registry/config/${encodeURIComponent(subject)}`;
  return succeed(gateway, 'PUT', path, { compatibility });
}

/** Writes a subject's first version as releases did that knew no dialects and no misspellings. */
export async function registerInDialect1(lake: Lake, subject: string, schema: unknown) {
  const registry = new Registry(lake, compileInProcess);
  const text = JSON.stringify(schema);
  const { record } = await candidateOf(registry, await registry.log.latest(), {
    type: 'JSON',
    text,
  });
  await registry.texts.write(text);
  return registry.log.write('test', ({ lastId }) => ({
    change: { kind: 'register', subject, version: 1, schema: { id: lastId + 1, ...record } },
    result: lastId + 1,
  }));
}
