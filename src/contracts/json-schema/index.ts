import { LakegateError } from '../../base/errors/error.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import type { SchemaText } from '../../formats/schema-text.ts';
import type { Compile } from '../contract.ts';
import type { SchemaLanguage } from '../language.ts';

export function jsonSchemaLanguage(compile: Compile): SchemaLanguage {
  return {
    async verify(schema) {
      identify(schema);
      await compile(schema);
    },
    mistakesIn: async (schema) =>
      (await import('../validation/schema/mistakes.ts')).mistakesIn(schema),
    dependsOnDialect: async (schema) =>
      (await import('../validation/schema/flatten.ts')).dependsOnDialect(schema),
    identify: async (schema) => identify(schema),
    compare: async (change) => (await import('./compare.ts')).compare(change, compile),
  };
}

function identify({ text }: SchemaText): string {
  try {
    return new TextDecoder().decode(canonicalizeRecord(text));
  } catch (cause) {
    if (!(cause instanceof LakegateError)) throw cause;
    const { message, line, column } = cause;
    throw new LakegateError('invalid_schema', `The schema is not valid JSON: ${message}`, {
      line,
      column,
      cause,
    });
  }
}
