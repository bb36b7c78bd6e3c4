import type { Background } from '../../base/invocation.ts';
import { AdvisoryLock } from '../../base/lock.ts';
import type { FindSchema, IdentifiedSchema } from '../../formats/schema-text.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Compile } from '../contract.ts';
import { idOf, isNamedBy } from './guid.ts';
import { RegistryLog } from './log/log.ts';
import type { RegistryState } from './log/state.ts';
import { Texts } from './texts.ts';

/** Messages with unknown ids make an isolate read the log no more often than this. */
const UNKNOWN_ID_PACE_MS = 200;
/** Each id takes a write to the lake of its own, one after the other. */
const FASTEST_REGISTRATION_MS = 2;
const ID_MARGIN = 16;
const COMPILE_WAIT_MS = 60_000;
const COMPILE_LEASE_MS = 5000;

/**
 * The schema registry as one isolate sees it. Its methods serve ingestion: they answer from memory,
 * by a log at most five seconds old, and reject when the log cannot be read. The operations of the
 * REST API, in the files beside this one, work on the latest log.
 */
export class Registry {
  readonly log: RegistryLog;
  readonly texts: Texts;
  /**
   * Compilations back to back would block the thread until other storage requests time out. So they
   * hold this lock through a storage request, during which the others get served.
   */
  readonly compiling = new AdvisoryLock<'schema'>(COMPILE_WAIT_MS, COMPILE_LEASE_MS);

  constructor(
    lake: Lake,
    readonly compile: Compile
  ) {
    this.log = new RegistryLog(lake);
    this.texts = new Texts(lake);
  }

  /** A deleted version is not found. */
  async version(
    subject: string,
    version: number | 'latest',
    background?: Background
  ): Promise<(IdentifiedSchema & { version: number }) | undefined> {
    const state = await this.#stateFor(subject, version, background);
    const found = state.find(subject, version);
    if (found === undefined) return undefined;
    return { ...(await this.texts.resolve(state, state.schemaOf(found))), version: found.version };
  }

  /** Also finds a schema that was soft-deleted, or that another isolate has just registered. */
  readonly findSchema: FindSchema = async (idOrGuid) => {
    const id = idOf(idOrGuid);
    let state = await this.log.recent();
    if (!state.schemas.has(id) && this.#mayBeNew(state, id, state.lastId)) {
      state = await this.#readAgain();
    }
    const record = state.schemas.get(id);
    return record && isNamedBy(record, idOrGuid) ? this.texts.resolve(state, record) : undefined;
  };

  /** A producer may pin the version that it registered a moment ago. */
  async #stateFor(
    subject: string,
    version: number | 'latest',
    background: Background | undefined
  ): Promise<RegistryState> {
    const state = await this.log.recent(background);
    if (version === 'latest' || state.find(subject, version, true)) return state;
    const lastVersion = state.subjects.get(subject)?.lastVersion ?? 0;
    return this.#mayBeNew(state, version, lastVersion) ? this.#readAgain() : state;
  }

  /** Ids and versions count up by one, except in an import, so most unknown ones cannot be new. */
  #mayBeNew(state: RegistryState, wanted: number, last: number): boolean {
    const reach = ID_MARGIN + this.log.ageMs / FASTEST_REGISTRATION_MS;
    return (
      (wanted > last && wanted <= last + reach) || [...state.modes.values()].includes('IMPORT')
    );
  }

  #readAgain(): Promise<RegistryState> {
    return this.log.latest(UNKNOWN_ID_PACE_MS - this.log.ageMs);
  }
}
