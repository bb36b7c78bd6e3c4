import { LakegateError } from '../base/errors/error.ts';
import type { SchemaText } from '../formats/schema-text.ts';

export type CompatibilityPolicy = 'STRICT' | 'LENIENT';

/** One reason why data written under one schema may fail under another. */
export interface Incompatibility {
  readonly path: string;
  /** A stable name for the kind of change, such as `required_property_added`. */
  readonly rule: string;
  readonly message: string;
  readonly remedy: string;
  /** JSON text of a value that the writer's schema accepts and the reader's rejects. */
  readonly witness?: string;
}

export interface SchemaChange {
  readonly earlier: SchemaText;
  readonly candidate: SchemaText;
  /** Backward: the candidate reads the earlier schema's data. Forward: the other way round. */
  readonly direction: 'backward' | 'forward';
  readonly policy: CompatibilityPolicy;
}

/** What the registry needs to know of JSON Schema, Avro or Protobuf. */
export interface SchemaLanguage {
  /** Rejects with `invalid_schema`, and the reason, unless the schema can be used. */
  verify(schema: SchemaText): Promise<void>;
  /** What a verified schema means to check and does not, such as a misspelt keyword. */
  mistakesIn?(schema: SchemaText): Promise<readonly string[]>;
  /** Whether the dialects read a schema differently. Needs no `verify` first. */
  dependsOnDialect?(schema: SchemaText): Promise<boolean>;
  /** A text that is equal for two spellings of one schema. Needs no `verify` first. */
  identify(schema: SchemaText): Promise<string>;
  /** Empty only when the change is shown to be safe. */
  compare(change: SchemaChange): Promise<readonly Incompatibility[]>;
}

/** For a schema that is to become a contract. One that is a contract already stays usable. */
export function refuseMistakes(mistakes: readonly string[] = []): void {
  if (mistakes.length === 0) return;
  const isMisspelt = mistakes.some((mistake) => mistake.includes('Did you mean'));
  const advice = ' To keep a keyword or a format of your own, start its name with "x-".';
  throw new LakegateError('invalid_schema', mistakes.join(' ') + (isMisspelt ? advice : ''));
}
