import * as z from 'zod';
import { optionalSecret, type Secrets } from '../../lake/credentials/secrets.ts';
import { secretName } from '../../lake/names.ts';
import { type Config, configSchema } from '../../operations/config/schema.ts';
import { type Check, failed, passed } from './report.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const SECRET_PATTERN = z.toJSONSchema(secretName).pattern;

/** The secrets that a deployment needs, besides the lake's. */
export function secretsOf(config: Config): string[] {
  return [...new Set(['LAKEGATE_ADMIN_KEY', ...secretsNamedIn(configSchema, config)])];
}

export function secretChecks(config: Config, secrets: Secrets): Check[] {
  return secretsOf(config).map((name) =>
    optionalSecret(secrets, name)
      ? passed(name, 'Set.')
      : failed(name, 'This secret is not set.', `Set it with "wrangler secret put ${name}".`)
  );
}

/** Every setting of the type `secretName`, so that a new feature's secrets are found by themselves. */
export function secretsNamedIn(schema: z.ZodType, settings: unknown): string[] {
  // A pipe shows its type on one side only.
  return (['input', 'output'] as const).flatMap((io) =>
    namesIn(z.toJSONSchema(schema, { io, unrepresentable: 'any' }), settings)
  );
}

function namesIn(schema: unknown, value: unknown): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const {
    pattern,
    anyOf = [],
    oneOf = [],
    allOf = [],
    properties,
    items,
    additionalProperties,
  } = schema as Schema;
  const names = [...anyOf, ...oneOf, ...allOf].flatMap((branch) => namesIn(branch, value));
  if (pattern === SECRET_PATTERN && secretName.safeParse(value).success)
    names.push(value as string);
  if (typeof value !== 'object' || value === null) return names;
  const inMembers = Object.entries(value).flatMap(([key, member]) =>
    namesIn(properties?.[key] ?? items ?? additionalProperties, member)
  );
  return [...names, ...inMembers];
}
