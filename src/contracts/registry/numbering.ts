import { LakegateError } from '../../base/errors/error.ts';
import type { SchemaRecord } from './log/changes.ts';
import type { RegistryState } from './log/state.ts';
import { modeFor } from './settings.ts';

/** Clients read ids and versions as signed 32-bit numbers. */
export const MAX_NUMBER = 2 ** 31 - 1;

export interface Numbers {
  readonly id: number | undefined;
  readonly version: number | undefined;
}

/** The id and number of a new version. `twins` are the same schema, registered before. */
export function numbersFor(
  state: RegistryState,
  subject: string,
  twins: readonly SchemaRecord[],
  wanted: Partial<Numbers>
): { id: number; version: number } {
  const nextId = twins[0]?.id ?? state.lastId + 1;
  const nextVersion = (state.subjects.get(subject)?.lastVersion ?? 0) + 1;
  const { id = nextId, version = nextVersion } = wanted;
  if (modeFor(state, subject) !== 'IMPORT') {
    if (id !== nextId) refuse('A schema brings its own id only in mode IMPORT.');
    if (version !== nextVersion) {
      refuse(`The next version of "${subject}" is ${nextVersion}, not ${version}.`);
    }
  } else if (wanted.id === undefined) {
    refuse(`Subject "${subject}" is in mode IMPORT, where each schema brings its id.`);
  }
  const isTaken = state.schemas.has(id) || state.retiredIds.has(id);
  if (isTaken && !twins.some((twin) => twin.id === id)) {
    refuse(`Id ${id} was given to another schema, and an id is never given twice.`);
  }
  if (version < nextVersion) {
    refuse(`Subject "${subject}" is past version ${version}. Import versions in ascending order.`);
  }
  if (Math.max(id, version) > MAX_NUMBER) refuse(`Ids and versions end at ${MAX_NUMBER}.`);
  return { id, version };
}

function refuse(message: string): never {
  throw new LakegateError('operation_not_permitted', message);
}
