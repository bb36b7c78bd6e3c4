import { LakegateError } from '../../../base/errors/error.ts';
import type { RegistryState } from '../../../contracts/registry/log/state.ts';
import { MAX_NUMBER } from '../../../contracts/registry/numbering.ts';
import type { Registry } from '../../../contracts/registry/registry.ts';
import { checkSubject } from '../../../contracts/registry/subjects.ts';
import { RegistryAccess, requireContracts } from '../../../operations/access/registry.ts';
import { visitEach } from '../../../operations/jobs/visit.ts';
import { type Call, param } from '../route.ts';

export interface Reading {
  readonly registry: Registry;
  readonly state: RegistryState;
  readonly access: RegistryAccess;
}

/** The latest log, and what the caller may see of it. */
export async function reading({ services, caller }: Call): Promise<Reading> {
  const { registry, config } = services;
  const state = await registry.log.latest();
  return { registry, state, access: new RegistryAccess(caller, config, state) };
}

export function changing<Subject extends string | null>(
  { services, caller }: Call,
  subject: Subject
): { subject: Subject; by: string } {
  requireContracts(caller, services.config, subject);
  return { subject, by: caller.name };
}

/** Should this fail, a table still takes up the change with its next record. */
export async function tellTables({ services }: Call, subject: string): Promise<void> {
  const { wakeTablesOf } = await import('../../../consumers/check.ts');
  await visitEach('tables', [subject], () => wakeTablesOf(services, subject));
}

export function subjectParam(call: Call): string {
  return checkSubject(param(call, 'subject'));
}

export function versionParam(call: Call): number | 'latest' {
  const text = param(call, 'version');
  if (/^(latest|-1)$/i.test(text)) return 'latest';
  const version = /^\d+$/.test(text) ? Number(text) : 0;
  if (version >= 1 && version <= MAX_NUMBER) return version;
  throw new LakegateError(
    'invalid_version',
    `A version is a number from 1 to ${MAX_NUMBER}, or "latest".`
  );
}
