import { LakegateError } from '../../base/errors/error.ts';
import type { RegistryState, Version } from './log/state.ts';

const MAX_SUBJECT_LENGTH = 255;

export function checkSubject(subject: string): string {
  if (subject === '' || subject.length > MAX_SUBJECT_LENGTH || /[\p{Cc}\p{Cs}]/u.test(subject)) {
    throw new LakegateError(
      'invalid_subject',
      `A subject is 1 to ${MAX_SUBJECT_LENGTH} characters, none of them a control character.`
    );
  }
  if (/^:[.*]/.test(subject)) {
    throw new LakegateError(
      'invalid_subject',
      'Schema contexts (":.context:subject") are not supported. Name the subject alone.'
    );
  }
  return subject;
}

export function requireVersions(
  state: RegistryState,
  subject: string,
  withDeleted = false
): Version[] {
  const versions = state.versionsOf(subject, withDeleted);
  if (versions.length > 0) return versions;
  throw new LakegateError('subject_not_found', `Subject "${subject}" not found.`);
}

export function requireVersion(
  state: RegistryState,
  subject: string,
  version: number | 'latest',
  withDeleted = false
): Version {
  const found = state.find(subject, version, withDeleted);
  if (found) return found;
  requireVersions(state, subject, withDeleted);
  throw new LakegateError('version_not_found', `Version ${version} of "${subject}" not found.`);
}
