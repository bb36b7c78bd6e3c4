import { LakegateError } from '../../base/errors/error.ts';
import type { Reference, SchemaRecord } from './log/changes.ts';
import type { RegistryState, Version } from './log/state.ts';

/** Direct and indirect ones together. */
export const MAX_REFERENCES = 500;

export interface Dependency {
  readonly name: string;
  readonly schema: SchemaRecord;
}

/** Direct and indirect references, each after those that it needs. */
export function dependenciesOf(
  state: RegistryState,
  references: readonly Reference[] = []
): Dependency[] {
  const named = new Map<string, SchemaRecord>();
  const ordered: Dependency[] = [];
  const visit = ({ name, subject, version }: Reference): void => {
    const target = state.find(subject, version, true);
    if (target === undefined) throw missingReference({ name, subject, version });
    const schema = state.schemaOf(target);
    const known = named.get(name);
    if (known?.fingerprint === schema.fingerprint) return;
    if (known) {
      throw new LakegateError(
        'invalid_schema',
        `The reference "${name}" stands for two schemas, with ids ${known.id} and ${schema.id}. Make all the schemas that use it refer to one version.`
      );
    }
    if (named.set(name, schema).size > MAX_REFERENCES) {
      throw new LakegateError(
        'invalid_schema',
        `A schema has at most ${MAX_REFERENCES} references, indirect ones included.`
      );
    }
    schema.references?.forEach(visit);
    ordered.push({ name, schema });
  };
  references.forEach(visit);
  return ordered;
}

/** In a request, version -1 stands for the latest. */
export function targetOf(
  state: RegistryState,
  { subject, version }: Reference
): Version | undefined {
  return version === -1 ? state.find(subject, 'latest') : state.find(subject, version, true);
}

export function missingReference(reference: Reference): LakegateError {
  const { name, subject, version } = reference;
  return new LakegateError(
    'invalid_schema',
    `The reference "${name}" names version ${version} of subject "${subject}", which does not exist. Register that first.`
  );
}

/** The versions that refer directly to one of a subject's versions. */
export function referrersOf(
  state: RegistryState,
  subject: string,
  versions: readonly number[],
  withDeleted = false
): Version[] {
  const isTarget = (reference: Reference): boolean =>
    reference.subject === subject && versions.includes(reference.version);
  return state
    .allVersions(withDeleted)
    .filter((entry) => state.schemaOf(entry).references?.some(isTarget));
}
