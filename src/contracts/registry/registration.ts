import { LakegateError } from '../../base/errors/error.ts';
import { refuseMistakes } from '../language.ts';
import {
  type Candidate,
  candidateOf,
  isSameSchema,
  type Submission,
  versionOf,
} from './candidate.ts';
import { CompatibilityCheck, type Conflict, explainRefusal } from './compatibility.ts';
import type { SchemaRecord } from './log/changes.ts';
import type { Decision } from './log/log.ts';
import type { RegistryState } from './log/state.ts';
import { type Numbers, numbersFor } from './numbering.ts';
import { missingReference } from './references.ts';
import type { Registry } from './registry.ts';
import { modeFor, requireWritable, rulesFor } from './settings.ts';
import { checkSubject, requireVersion } from './subjects.ts';

export interface Registered {
  readonly version: number;
  readonly schema: SchemaRecord;
}

/** An id or a version is given in an import only. */
export interface RegisterOptions extends Partial<Numbers> {
  readonly by?: string | undefined;
  /** Throws unless the caller may add a version. Not called for a schema that the subject has. */
  readonly authorize?: (isImport: boolean) => void;
}

/** Adds the schema as the subject's next version, or finds the version that it already is. */
export async function register(
  registry: Registry,
  subject: string,
  submission: Submission,
  options: RegisterOptions = {}
): Promise<Registered> {
  checkSubject(subject);
  const known = await registry.log.latest();
  const candidate = await candidateOf(registry, known, submission);
  const check = new CompatibilityCheck(registry, subject, candidate);
  let record: Candidate['record'] | undefined;

  const decide = async (state: RegistryState): Promise<Decision<Registered>> => {
    const existing = versionOf(state, subject, candidate);
    const { id = existing?.id, version = existing?.version } = options;
    if (existing && id === existing.id && version === existing.version) {
      return { result: { version, schema: state.schemaOf(existing) } };
    }
    const isImport = modeFor(state, subject) === 'IMPORT';
    options.authorize?.(isImport);
    requireWritable(state, subject);
    requireLiveReferences(state, candidate);
    record ??= await verified(candidate, isImport);
    const result = nextVersion(state, subject, record, options);
    const conflicts = isImport ? [] : await check.conflicts(state);
    if (conflicts.length > 0) {
      const level = rulesFor(state, subject).compatibility;
      throw new LakegateError('incompatible_schema', explainRefusal(subject, level, conflicts));
    }
    return { change: { kind: 'register', subject, ...result }, result };
  };

  // The slow work is done before racing for the log, and an entry never names a missing text.
  const commit = async (): Promise<Registered> => {
    const draft = await decide(known);
    if (draft.change === undefined) return draft.result;
    await registry.texts.write(candidate.schema.text);
    if (candidate.metadataText) await registry.texts.write(candidate.metadataText);
    return registry.log.write(options.by, decide);
  };
  return versionOf(known, subject, candidate) ? commit() : registry.compiling.run('schema', commit);
}

/** What registering would say, or the conflicts with one version. It writes nothing. */
export async function testCompatibility(
  registry: Registry,
  subject: string,
  submission: Submission,
  version?: number | 'latest'
): Promise<Conflict[]> {
  const state = await registry.log.latest();
  const only =
    typeof version === 'number'
      ? requireVersion(state, subject, version)
      : version && state.find(subject, version);
  const candidate = await candidateOf(registry, state, submission);
  const existing = versionOf(state, subject, candidate);
  if (existing && !only) return [];
  requireLiveReferences(state, candidate);
  return registry.compiling.run('schema', async () => {
    if (!existing) await verified(candidate, modeFor(state, subject) === 'IMPORT');
    // A text that the subject has means what it meant when it was registered.
    const schema = existing
      ? await registry.texts.resolve(state, state.schemaOf(existing))
      : candidate.schema;
    const check = new CompatibilityCheck(registry, subject, { ...candidate, schema });
    return check.conflicts(await registry.log.latest(), only);
  });
}

/** The record of a new version. An import keeps its mistakes, or old messages would be unreadable. */
async function verified(
  { language, schema, record }: Candidate,
  isImport: boolean
): Promise<Candidate['record']> {
  const dialect = (await language.dependsOnDialect?.(schema)) ? 2 : 1;
  // In the dialect that ingestion will load it in, so that both use one compiled validator.
  await language.verify({ ...schema, dialect });
  if (!isImport) refuseMistakes(await language.mistakesIn?.(schema));
  return dialect === 2 ? { ...record, dialect } : record;
}

function requireLiveReferences(state: RegistryState, { record }: Candidate): void {
  const gone = record.references?.find(({ subject, version }) => !state.find(subject, version));
  if (gone) throw missingReference(gone);
}

function nextVersion(
  state: RegistryState,
  subject: string,
  record: Candidate['record'],
  wanted: Partial<Numbers>
): Registered {
  // One text in two dialects is two schemas, unless an import names the one that it wants.
  const twins = [...state.schemas.values()].filter(
    (known) =>
      isSameSchema(known, record) &&
      known.metadata === record.metadata &&
      (known.dialect === record.dialect || known.id === wanted.id)
  );
  const { id, version } = numbersFor(state, subject, twins, wanted);
  return { version, schema: state.schemas.get(id) ?? { id, ...record } };
}
