import * as z from 'zod';
import type { ErrorCode } from '../../../base/errors/codes.ts';
import { LakegateError } from '../../../base/errors/error.ts';
import type { Submission } from '../../../contracts/registry/candidate.ts';
import { type Config, LEVELS } from '../../../contracts/registry/log/changes.ts';

// Clients add fields with each release and send `null` for those unset, so both are accepted.

export const SCHEMA_TYPES = ['JSON', 'PROTOBUF', 'AVRO'] as const;
const POLICIES = ['STRICT', 'LENIENT'] as const;

const UNSUPPORTED_IN_SCHEMA = ['ruleSet', 'schemaTagsToAdd', 'schemaTagsToRemove'];
const UNSUPPORTED_IN_CONFIG = [
  'alias',
  'aliasForDeks',
  'compatibilityGroup',
  'defaultMetadata',
  'overrideMetadata',
  'defaultRuleSet',
  'overrideRuleSet',
  'validateFields',
  'validateRules',
];

export const referenceShape = z.object({
  name: z.string().min(1).max(1024),
  subject: z.string(),
  version: z.int(),
});

export const metadataShape = z.object({
  tags: z.record(z.string(), z.array(z.string())).nullish(),
  properties: z.record(z.string(), z.string()).nullish(),
  sensitive: z.array(z.string()).nullish(),
});

export const schemaBody = z
  .looseObject({
    schema: z.string('Send the schema as one string, with its quotes escaped').nullish(),
    schemaType: z.string().nullish().describe('JSON, PROTOBUF or AVRO, which is the default'),
    references: z.array(referenceShape).nullish(),
    metadata: metadataShape.nullish(),
    id: z.int().nullish().describe('In mode IMPORT, the id that the schema is to have'),
    version: z.int().nullish().describe('The number that the new version is to have'),
    guid: z.string().nullish(),
  })
  .meta({ id: 'RegistrySchemaRequest' });

export const configBody = z.looseObject({
  compatibility: z.string().nullish().describe(LEVELS.join(', ')),
  compatibilityLevel: z.string().nullish().describe('The same, under the name that GET gives it'),
  compatibilityPolicy: z.string().nullish().describe(POLICIES.join(', ')),
  normalize: z.boolean().nullish(),
});

export function submissionOf(body: z.infer<typeof schemaBody>): Submission {
  refuseUnsupported(body, UNSUPPORTED_IN_SCHEMA, 'invalid_schema');
  refuseUnsupported(body.metadata?.properties ?? {}, ['confluent:version'], 'invalid_schema');
  return {
    type: body.schemaType
      ? oneOf(SCHEMA_TYPES, body.schemaType, 'schemaType', 'invalid_schema')
      : undefined,
    text: body.schema ?? '',
    references: body.references ?? undefined,
    metadata: body.metadata ?? undefined,
  };
}

export function configOf(body: z.infer<typeof configBody>): Config {
  const code = 'invalid_compatibility';
  refuseUnsupported(body, UNSUPPORTED_IN_CONFIG, code);
  const { compatibilityPolicy: policy, normalize } = body;
  const level = body.compatibility ?? body.compatibilityLevel;
  const config = {
    ...(level != null && { compatibility: oneOf(LEVELS, level, 'compatibility', code) }),
    ...(policy != null && {
      compatibilityPolicy: oneOf(POLICIES, policy, 'compatibilityPolicy', code),
    }),
    ...(normalize != null && { normalize }),
  };
  if (Object.keys(config).length > 0) return config;
  throw new LakegateError(code, 'Send compatibility, compatibilityPolicy or normalize.');
}

export function oneOf<Name extends string>(
  names: readonly Name[],
  text: string,
  field: string,
  code: ErrorCode
): Name {
  const name = names.find((each) => each === text.toUpperCase());
  if (name) return name;
  throw new LakegateError(code, `${field} is one of ${names.join(', ')}.`);
}

/** To drop a field such as an encryption rule would be to promise what does not happen. */
function refuseUnsupported(body: Record<string, unknown>, fields: string[], code: ErrorCode): void {
  const field = fields.find((name) => isSet(body[name]));
  if (field) throw new LakegateError(code, `This registry does not support ${field}.`);
}

function isSet(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (typeof value !== 'object' || value === null) return Boolean(value);
  return Object.values(value).some(isSet);
}
