import { type Change, type Config, formatOf, type Mode, type SchemaRecord } from './changes.ts';
import { files } from './files.ts';

export interface Version {
  readonly subject: string;
  readonly version: number;
  readonly id: number;
  readonly deleted: boolean;
}

export interface Subject {
  /** In ascending order, soft-deleted ones included. */
  readonly versions: Version[];
  /** Outlives deletion: landed blobs and producers' pins name versions, so none is given twice. */
  readonly lastVersion: number;
}

/** What the log adds up to. It holds no schema's text. */
export class RegistryState {
  /** The number of changes applied. */
  sequence = 0;
  /** The highest of the changes applied. */
  format = 1;
  lastId = 0;
  readonly schemas = new Map<number, SchemaRecord>();
  /** Ids whose last version was deleted for good. */
  readonly retiredIds = new Set<number>();
  readonly subjects = new Map<string, Subject>();
  /** By subject; `null` is the whole registry. */
  readonly configs = new Map<string | null, Config>();
  readonly modes = new Map<string | null, Mode>();

  apply(change: Change): void {
    switch (change?.kind) {
      case 'register':
        this.#register(change.subject, change.version, change.schema);
        break;
      case 'delete':
        this.#rewrite(change.subject, (entry) =>
          change.versions.includes(entry.version) ? [{ ...entry, deleted: true }] : [entry]
        );
        break;
      case 'purge':
        this.#purge(change.subject, change.versions);
        break;
      case 'config':
        setOrRemove(this.configs, change.subject, change.config);
        break;
      case 'mode':
        setOrRemove(this.modes, change.subject, change.mode);
        break;
      default:
        throw files.unknownChange(this.sequence + 1);
    }
    this.format = Math.max(this.format, formatOf(change));
    this.sequence++;
  }

  versionsOf(subject: string, withDeleted = false): Version[] {
    const versions = this.subjects.get(subject)?.versions ?? [];
    return versions.filter((entry) => withDeleted || !entry.deleted);
  }

  allVersions(withDeleted = false): Version[] {
    return [...this.subjects.keys()].flatMap((subject) => this.versionsOf(subject, withDeleted));
  }

  find(subject: string, version: number | 'latest', withDeleted = false): Version | undefined {
    return this.subjects
      .get(subject)
      ?.versions.findLast(
        (entry) =>
          (withDeleted || !entry.deleted) && (version === 'latest' || entry.version === version)
      );
  }

  schemaOf({ id }: Version): SchemaRecord {
    return this.schemas.get(id) as SchemaRecord;
  }

  #register(subject: string, version: number, schema: SchemaRecord): void {
    const versions = this.subjects.get(subject)?.versions ?? [];
    versions.push({ subject, version, id: schema.id, deleted: false });
    this.subjects.set(subject, { versions, lastVersion: version });
    this.schemas.set(schema.id, schema);
    this.lastId = Math.max(this.lastId, schema.id);
  }

  #rewrite(name: string, rewrite: (entry: Version) => Version[]): void {
    const subject = this.subjects.get(name);
    if (subject)
      this.subjects.set(name, { ...subject, versions: subject.versions.flatMap(rewrite) });
  }

  #purge(subject: string, versions: readonly number[]): void {
    const unused = new Set(this.versionsOf(subject, true).map((entry) => entry.id));
    this.#rewrite(subject, (entry) => (versions.includes(entry.version) ? [] : [entry]));
    for (const entry of this.allVersions(true)) unused.delete(entry.id);
    for (const id of unused) {
      this.schemas.delete(id);
      this.retiredIds.add(id);
    }
    if (this.find(subject, 'latest', true) === undefined) {
      this.configs.delete(subject);
      this.modes.delete(subject);
    }
  }
}

function setOrRemove<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | null): void {
  if (value === null) map.delete(key);
  else map.set(key, value);
}
