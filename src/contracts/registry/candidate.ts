import { hasCode, LakegateError } from '../../base/errors/error.ts';
import type { SchemaText, SchemaType } from '../../formats/schema-text.ts';
import { sha256 } from '../../lake/digest.ts';
import type { SchemaLanguage } from '../language.ts';
import { loadLanguage, sourceText } from './languages.ts';
import type { Reference, SchemaRecord } from './log/changes.ts';
import type { RegistryState, Version } from './log/state.ts';
import { dependenciesOf, missingReference, targetOf } from './references.ts';
import type { Registry } from './registry.ts';

/** Of a schema together with all that it refers to. */
const MAX_SCHEMA_BYTES = 2 * 2 ** 20;
const MAX_METADATA_BYTES = 64 * 2 ** 10;

export interface SchemaMetadata {
  readonly tags?: Readonly<Record<string, readonly string[]>> | null;
  readonly properties?: Readonly<Record<string, string>> | null;
  readonly sensitive?: readonly string[] | null;
}

/** A schema as a client sends it. A reference to version -1 is one to the latest. */
export interface Submission {
  /** Avro unless it is given. */
  readonly type?: SchemaType | undefined;
  readonly text: string;
  readonly references?: readonly Reference[] | undefined;
  readonly metadata?: SchemaMetadata | undefined;
}

/** A submission with its references read and its identity known. It is not yet verified. */
export interface Candidate {
  readonly record: Omit<SchemaRecord, 'id'>;
  readonly schema: SchemaText;
  readonly metadataText: string | undefined;
  readonly language: SchemaLanguage;
}

export async function candidateOf(
  registry: Registry,
  state: RegistryState,
  submission: Submission
): Promise<Candidate> {
  const { type = 'AVRO' } = submission;
  const references = (submission.references ?? []).map((entry) => pin(state, entry, type));
  const dependencies = dependenciesOf(state, references);
  const referredBytes = dependencies.reduce((sum, { schema }) => sum + schema.bytes, 0);
  checkText(submission.text, referredBytes);
  const referred = await registry.texts.readAll(dependencies);
  const sent = { type, text: submission.text.replace(/^\uFEFF+/, ''), references: referred };
  const text = await sourceText(sent);
  const bytes = checkText(text, referredBytes);

  const schema = { ...sent, text };
  const language = await loadLanguage(type, registry.compile);
  const targets = references.map(({ name, subject, version }) => [name, subject, version]).sort();
  const normal = await language.identify(schema).catch((error) => {
    if (submission.type || !hasCode(error, 'invalid_schema')) throw error;
    const hint = 'If it is not Avro, send schemaType: JSON or PROTOBUF.';
    throw new LakegateError('invalid_schema', `${error.message.replace(/\.$/, '')}. ${hint}`);
  });
  const identity = JSON.stringify([type, normal, targets]);
  const metadataText = submission.metadata && metadataTextOf(submission.metadata);
  const record = {
    type,
    hash: sha256(text),
    bytes,
    fingerprint: sha256(identity).slice(0, 32),
    ...(references.length > 0 && { references }),
    ...(metadataText && { metadata: sha256(metadataText) }),
  };
  return { record, schema, metadataText, language };
}

/** The newest version that is this schema. Metadata counts only when the candidate has some. */
export function versionOf(
  state: RegistryState,
  subject: string,
  { record }: Candidate,
  withDeleted = false
): Version | undefined {
  const matches = state.versionsOf(subject, withDeleted).filter((entry) => {
    const known = state.schemaOf(entry);
    return isSameSchema(known, record) && (!record.metadata || known.metadata === record.metadata);
  });
  return matches.findLast((entry) => !entry.deleted) ?? matches.at(-1);
}

/** The same text counts too, so that a release that normalizes otherwise still finds old schemas. */
export function isSameSchema(known: SchemaRecord, record: Candidate['record']): boolean {
  return (
    known.fingerprint === record.fingerprint ||
    (known.hash === record.hash &&
      known.type === record.type &&
      JSON.stringify(known.references) === JSON.stringify(record.references))
  );
}

function pin(state: RegistryState, reference: Reference, type: SchemaType): Reference {
  const { name, subject } = reference;
  const target = targetOf(state, reference);
  if (target === undefined) throw missingReference(reference);
  const targetType = state.schemaOf(target).type;
  if (targetType === type) return { name, subject, version: target.version };
  throw new LakegateError(
    'invalid_schema',
    `The reference "${name}" names a schema of type ${targetType}, and this one is of type ${type}.`
  );
}

function checkText(text: string, referredBytes: number): number {
  if (text.trim() === '') throw new LakegateError('invalid_schema', 'The schema is empty.');
  if (/\p{Cs}/u.test(text)) {
    throw new LakegateError('invalid_schema', 'The schema holds half of a surrogate pair.');
  }
  const bytes = Buffer.byteLength(text);
  if (bytes + referredBytes <= MAX_SCHEMA_BYTES) return bytes;
  throw new LakegateError(
    'invalid_schema',
    `A schema with its references holds at most ${MAX_SCHEMA_BYTES} bytes, and this one holds ${bytes + referredBytes}.`
  );
}

function metadataTextOf({ tags, properties, sensitive }: SchemaMetadata): string | undefined {
  const sorted = (map?: object | null): object | undefined => {
    const entries = Object.entries(map ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  const text = JSON.stringify({
    tags: sorted(tags),
    properties: sorted(properties),
    sensitive: sensitive?.length ? sensitive.toSorted() : undefined,
  });
  if (Buffer.byteLength(text) <= MAX_METADATA_BYTES) return text === '{}' ? undefined : text;
  throw new LakegateError('invalid_schema', `Metadata holds at most ${MAX_METADATA_BYTES} bytes.`);
}
