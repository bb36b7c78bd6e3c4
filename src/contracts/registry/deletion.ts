import { LakegateError } from '../../base/errors/error.ts';
import type { Decision } from './log/log.ts';
import type { RegistryState, Version } from './log/state.ts';
import { referrersOf } from './references.ts';
import type { Registry } from './registry.ts';
import { requireWritable } from './settings.ts';
import { requireVersion, requireVersions } from './subjects.ts';

export interface Deletion {
  readonly subject: string;
  /** A soft-deleted schema is still found by its id, so old messages stay readable. */
  readonly permanent?: boolean | undefined;
  readonly by?: string | undefined;
}

const SOFT_FIRST = 'Delete it without permanent=true first.';
const FOR_GOOD = 'Add permanent=true to delete it for good.';

/** Resolves to the numbers of the versions that it deleted. */
export function deleteSubject(registry: Registry, deletion: Deletion): Promise<number[]> {
  const { subject, permanent, by } = deletion;
  return registry.log.write(by, (state) => {
    const all = requireVersions(state, subject, true);
    const live = state.versionsOf(subject);
    const name = `Subject "${subject}"`;
    if (permanent && live.length > 0) {
      throw new LakegateError('subject_not_soft_deleted', `${name} is in use. ${SOFT_FIRST}`);
    }
    if (!permanent && live.length === 0) {
      throw new LakegateError('subject_soft_deleted', `${name} is soft-deleted. ${FOR_GOOD}`);
    }
    return decide(state, deletion, permanent ? all : live);
  });
}

export async function deleteVersion(
  registry: Registry,
  deletion: Deletion,
  version: number | 'latest'
): Promise<number> {
  const { subject, permanent, by } = deletion;
  const [deleted] = await registry.log.write(by, (state) => {
    const target = requireVersion(state, subject, version, permanent || version !== 'latest');
    const name = `Version ${target.version} of "${subject}"`;
    if (permanent && !target.deleted) {
      throw new LakegateError('version_not_soft_deleted', `${name} is in use. ${SOFT_FIRST}`);
    }
    if (!permanent && target.deleted) {
      throw new LakegateError('version_soft_deleted', `${name} is soft-deleted. ${FOR_GOOD}`);
    }
    return decide(state, deletion, [target]);
  });
  return deleted as number;
}

function decide(state: RegistryState, deletion: Deletion, targets: Version[]): Decision<number[]> {
  const { subject, permanent } = deletion;
  requireWritable(state, subject);
  const versions = targets.map((target) => target.version);
  // A soft-deleted referrer still decodes messages, so what it needs must not go for good.
  const referrers = referrersOf(state, subject, versions, permanent);
  const ids = new Set(referrers.filter((entry) => !targets.includes(entry)).map(({ id }) => id));
  if (ids.size > 0) {
    throw new LakegateError(
      'version_referenced',
      `Other schemas refer to "${subject}" (ids ${[...ids].slice(0, 20).join(', ')}). Delete those first${permanent ? ', for good' : ''}.`
    );
  }
  return { change: { kind: permanent ? 'purge' : 'delete', subject, versions }, result: versions };
}
