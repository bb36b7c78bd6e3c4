import type { Config, Mode, SchemaRecord } from './changes.ts';
import { RegistryState } from './state.ts';

type StoredVersion = readonly [version: number, id: number, deleted: boolean];

/** The stored form of the state after `sequence` changes. */
export interface Snapshot {
  readonly format: number;
  readonly sequence: number;
  readonly lastId: number;
  readonly retiredIds: readonly number[];
  readonly schemas: readonly SchemaRecord[];
  readonly subjects: readonly {
    readonly name: string;
    readonly lastVersion: number;
    readonly versions: readonly StoredVersion[];
  }[];
  readonly configs: readonly (readonly [string | null, Config])[];
  readonly modes: readonly (readonly [string | null, Mode])[];
}

export function snapshotOf(state: RegistryState): Snapshot {
  return {
    format: state.format,
    sequence: state.sequence,
    lastId: state.lastId,
    retiredIds: [...state.retiredIds],
    schemas: [...state.schemas.values()],
    subjects: [...state.subjects].map(([name, { lastVersion, versions }]) => ({
      name,
      lastVersion,
      versions: versions.map(({ version, id, deleted }) => [version, id, deleted]),
    })),
    configs: [...state.configs],
    modes: [...state.modes],
  };
}

export function restore(snapshot: Snapshot): RegistryState {
  const state = new RegistryState();
  state.format = snapshot.format;
  state.sequence = snapshot.sequence;
  state.lastId = snapshot.lastId;
  for (const id of snapshot.retiredIds) state.retiredIds.add(id);
  for (const schema of snapshot.schemas) state.schemas.set(schema.id, schema);
  for (const { name, lastVersion, versions } of snapshot.subjects) {
    state.subjects.set(name, {
      lastVersion,
      versions: versions.map(([version, id, deleted]) => ({ subject: name, version, id, deleted })),
    });
  }
  for (const [subject, config] of snapshot.configs) state.configs.set(subject, config);
  for (const [subject, mode] of snapshot.modes) state.modes.set(subject, mode);
  return state;
}
