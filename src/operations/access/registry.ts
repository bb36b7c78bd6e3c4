import { LakegateError } from '../../base/errors/error.ts';
import { streamsMatching } from '../../contracts/names.ts';
import type { Reference } from '../../contracts/registry/log/changes.ts';
import type { RegistryState, Version } from '../../contracts/registry/log/state.ts';
import { targetOf } from '../../contracts/registry/references.ts';
import { overlap } from '../../lake/stream.ts';
import type { Config } from '../config/schema.ts';
import { type Caller, EVERY_STREAM } from './caller.ts';

const DEFAULT_TEMPLATES = ['{source}.{type}-value', '{source}.{type}-key'];

/** The streams, or patterns, that name a subject in the configuration or by default. */
export function streamsOf(config: Config, subject: string): string[] {
  const configured = Object.entries(config.streams).flatMap(([pattern, { contract }]) =>
    contract?.subject ? streamsMatching(pattern, contract.subject, subject) : []
  );
  const byDefault = DEFAULT_TEMPLATES.flatMap((each) => streamsMatching('*', each, subject));
  return [...configured, ...byDefault];
}

/** What one caller may see of the registry. A subject of no stream counts as one of them all. */
export class RegistryAccess {
  #referenced: Set<Version> | undefined;

  constructor(
    private readonly caller: Caller,
    private readonly config: Config,
    private readonly state: RegistryState
  ) {}

  /** Every version of the subject, and its settings. */
  seesAllOf(subject: string): boolean {
    const { caller, config } = this;
    if (caller.may('any', EVERY_STREAM)) return true;
    return streamsOf(config, subject).some((stream) =>
      caller.streams.some((own) => overlap(own, stream))
    );
  }

  /** Whoever may read a schema may read the versions that it refers to, or could not use it. */
  readonly sees = (version: Version): boolean =>
    this.seesAllOf(version.subject) || this.#referencedVersions().has(version);

  requireAllOf(subject: string): void {
    if (!this.seesAllOf(subject)) throw this.#hidden(subject);
  }

  requireSomeOf(subject: string): void {
    if (!this.state.versionsOf(subject, true).some(this.sees)) this.requireAllOf(subject);
  }

  require(version: Version): Version {
    if (this.sees(version)) return version;
    throw this.#hidden(version.subject);
  }

  /** A decoded message shows its schema's names, so to send one is to read the schema. */
  requireUse(id: number): void {
    const isOpen = (version: Version): boolean => version.id === id && this.sees(version);
    for (const { versions } of this.state.subjects.values()) if (versions.some(isOpen)) return;
    throw new LakegateError(
      'forbidden',
      `Schema ${id} is of no stream of this sender. Name its subject in the stream's contract.subject, or refer to it from the stream's own schema.`
    );
  }

  /** Or a schema of one's own would open any other to its author. */
  requireReferences(references: readonly Reference[] = []): void {
    for (const reference of references) {
      const target = targetOf(this.state, reference);
      if (target) this.require(target);
      else this.requireSomeOf(reference.subject);
    }
  }

  #referencedVersions(): Set<Version> {
    if (this.#referenced) return this.#referenced;
    const { state } = this;
    const own = [...state.subjects.keys()].filter((subject) => this.seesAllOf(subject));
    const found = new Set(own.flatMap((subject) => state.versionsOf(subject, true)));
    // A set also iterates over what is added on the way.
    for (const referrer of found) {
      for (const { subject, version } of state.schemaOf(referrer).references ?? []) {
        found.add(state.find(subject, version, true) as Version);
      }
    }
    this.#referenced = found;
    return found;
  }

  #hidden(subject: string): LakegateError {
    const [where = 'every stream'] = streamsOf(this.config, subject);
    return new LakegateError('forbidden', `To read "${subject}", a key needs a right on ${where}.`);
  }
}

/** A change needs the right on each stream that it reaches. `null` is the whole registry. */
export function requireContracts(caller: Caller, config: Config, subject: string | null): void {
  const streams = subject === null ? [] : streamsOf(config, subject);
  if (streams.length === 0) caller.require('contracts', EVERY_STREAM);
  for (const stream of streams) caller.require('contracts', stream);
}
