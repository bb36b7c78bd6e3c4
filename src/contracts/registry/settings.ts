import { LakegateError } from '../../base/errors/error.ts';
import type { Config, Level, Mode } from './log/changes.ts';
import type { RegistryState } from './log/state.ts';
import type { Registry } from './registry.ts';

/** A subject, or `null` for the whole registry, and the name of the key that changes it. */
export interface Scope {
  readonly subject: string | null;
  readonly by?: string | undefined;
}

export type Rules = Config & { readonly compatibility: Level };

/** Each setting is the subject's own, else the registry's, else the default. */
export function rulesFor(state: RegistryState, subject: string | null): Rules {
  return { compatibility: 'BACKWARD', ...state.configs.get(null), ...state.configs.get(subject) };
}

export function modeFor(state: RegistryState, subject: string | null): Mode {
  const global = state.modes.get(null) ?? 'READWRITE';
  return global === 'READONLY_OVERRIDE' ? global : (state.modes.get(subject) ?? global);
}

export function requireWritable(state: RegistryState, subject: string | null): void {
  const mode = modeFor(state, subject);
  if (mode !== 'READONLY' && mode !== 'READONLY_OVERRIDE') return;
  throw new LakegateError(
    'operation_not_permitted',
    `${nameOf(subject)} is in mode ${mode}. Set the mode to READWRITE to change it.`
  );
}

export function requireOwnConfig(state: RegistryState, subject: string | null): void {
  if (subject === null || state.configs.has(subject)) return;
  throw new LakegateError(
    'subject_config_not_found',
    `${nameOf(subject)} has no compatibility settings of its own.`
  );
}

export function requireOwnMode(state: RegistryState, subject: string | null): void {
  if (subject === null || state.modes.has(subject)) return;
  throw new LakegateError('subject_mode_not_found', `${nameOf(subject)} has no mode of its own.`);
}

/** Keeps the settings that `update` does not name. */
export function updateConfig(registry: Registry, scope: Scope, update: Config): Promise<void> {
  const { subject, by } = scope;
  return registry.log.write(by, (state) => {
    requireWritable(state, subject);
    const current = state.configs.get(subject);
    const config = { ...current, ...update };
    if (JSON.stringify(config) === JSON.stringify(current ?? {})) return { result: undefined };
    return { change: { kind: 'config', subject, config }, result: undefined };
  });
}

/** Resolves to the rules that held before. */
export function removeConfig(registry: Registry, { subject, by }: Scope): Promise<Rules> {
  return registry.log.write(by, (state) => {
    requireOwnConfig(state, subject);
    requireWritable(state, subject);
    return { change: { kind: 'config', subject, config: null }, result: rulesFor(state, subject) };
  });
}

export function setMode(
  registry: Registry,
  scope: Scope,
  mode: Mode,
  force = false
): Promise<void> {
  const { subject, by } = scope;
  return registry.log.write(by, (state) => {
    if (state.modes.get(subject) === mode) return { result: undefined };
    const versions = subject === null ? state.allVersions() : state.versionsOf(subject);
    if (mode === 'IMPORT' && versions.length > 0 && !force) {
      throw new LakegateError(
        'operation_not_permitted',
        `${nameOf(subject)} has schemas, and an import skips the compatibility check. Add force=true to import all the same.`
      );
    }
    return { change: { kind: 'mode', subject, mode }, result: undefined };
  });
}

/** Resolves to the mode that held before. */
export function removeMode(registry: Registry, { subject, by }: Scope): Promise<Mode> {
  return registry.log.write(by, (state) => {
    requireOwnMode(state, subject);
    return { change: { kind: 'mode', subject, mode: null }, result: modeFor(state, subject) };
  });
}

function nameOf(subject: string | null): string {
  return subject === null ? 'The registry' : `Subject "${subject}"`;
}
