import type { JsonSchema, SchemaText } from '../formats/schema-text.ts';
import type { BuiltInContract, Compile, Validator } from './contract.ts';
import { selfContained } from './validation/schema/flatten.ts';
import { validatorOf } from './validation/validator.ts';

export interface LoadedSchema {
  readonly validator: Validator;
  readonly schema: JsonSchema;
}

export function loadBuiltIn({ schema, program }: BuiltInContract): LoadedSchema {
  return loaded(schema, validatorOf(program, schema));
}

export async function loadRegistered(schema: SchemaText, compile: Compile): Promise<LoadedSchema> {
  const json = await asJsonSchema(schema);
  return loaded(json, await compile(json));
}

function loaded(schema: SchemaText, validator: Validator): LoadedSchema {
  return { validator, schema: selfContained(schema) };
}

/** An Avro or Protobuf schema stands for the JSON in which its messages land. */
async function asJsonSchema(schema: SchemaText): Promise<SchemaText> {
  if (schema.type === 'JSON') return schema;
  const translate =
    schema.type === 'AVRO'
      ? (await import('./avro/index.ts')).avroToJsonSchema
      : (await import('./protobuf/index.ts')).protobufToJsonSchema;
  return { type: 'JSON', text: JSON.stringify(translate(schema)), references: [] };
}
