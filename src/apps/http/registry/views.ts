import * as z from 'zod';
import { guidOf } from '../../../contracts/registry/guid.ts';
import { serializedText } from '../../../contracts/registry/languages.ts';
import type { SchemaRecord } from '../../../contracts/registry/log/changes.ts';
import type { Version } from '../../../contracts/registry/log/state.ts';
import type { Answer } from '../route.ts';
import { metadataShape, referenceShape, SCHEMA_TYPES } from './bodies.ts';
import type { Reading } from './call.ts';

export const schemaShape = z
  .object({
    guid: z.string(),
    schemaType: z.enum(SCHEMA_TYPES).optional().describe('Absent for Avro'),
    references: z.array(referenceShape).readonly().optional(),
    metadata: metadataShape.optional(),
    schema: z.string(),
    dialect: z
      .literal(2)
      .optional()
      .describe('Only where dialect 1 would read the schema otherwise'),
  })
  .meta({ id: 'RegistrySchema' });

export const versionShape = schemaShape
  .extend({ subject: z.string(), version: z.int(), id: z.int() })
  .meta({ id: 'RegistryVersion' });

export function ok(description: string, schema: z.ZodType): Record<number, Answer> {
  return { 200: { description, schema } };
}

export async function schemaView(
  { registry, state }: Reading,
  record: SchemaRecord,
  format?: string
): Promise<z.infer<typeof schemaShape>> {
  const { texts } = registry;
  const isSerialized = format === 'serialized' && record.type === 'PROTOBUF';
  return {
    guid: guidOf(record),
    schemaType: record.type === 'AVRO' ? undefined : record.type,
    references: record.references,
    dialect: record.dialect,
    metadata: record.metadata && JSON.parse(await texts.read(record.metadata)),
    schema: isSerialized
      ? await serializedText(await texts.resolve(state, record))
      : await texts.read(record.hash),
  };
}

export async function versionView(
  reading: Reading,
  entry: Version,
  format?: string
): Promise<z.infer<typeof versionShape>> {
  const { subject, version, id } = entry;
  const schema = await schemaView(reading, reading.state.schemaOf(entry), format);
  return { subject, version, id, ...schema };
}

/** The schema alone, as it was registered. */
export function textResponse(view: z.infer<typeof schemaShape>): Response {
  const type = view.schemaType === 'PROTOBUF' ? 'text/plain; charset=utf-8' : 'application/json';
  return new Response(view.schema, {
    headers: { 'content-type': type, 'x-content-type-options': 'nosniff' },
  });
}
