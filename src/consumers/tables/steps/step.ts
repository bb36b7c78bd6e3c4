import { hasCode } from '../../../base/errors/error.ts';
import type { Background } from '../../../base/invocation.ts';
import { writeJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { type Hints, hintsOf } from '../columns/contract.ts';
import { evolve } from '../columns/evolve.ts';
import type { Schema } from '../columns/schema.ts';
import { type AddFile, tableFolder } from '../delta/actions.ts';
import { damagedLog } from '../delta/log.ts';
import { removeAll } from '../delta/maintain.ts';
import { refuseUnsupported } from '../delta/snapshot.ts';
import { type FileOptions, newFileName, writeDataFile } from '../files.ts';
import { type Requests, readRequests } from '../requests.ts';
import type { Row } from '../row.ts';
import { currentState, readState, type State, stagedFilesIn, statePath } from '../state.ts';
import {
  commitTable,
  readChangedTable,
  readTable,
  schemaOf,
  type Table,
  type TableChange,
} from '../table.ts';

/** Another instance or another engine came first. The next step starts from what it has left. */
export class Overtaken extends Error {}

/** A write does not tell its ETag. */
const UNKNOWN = '';

/** What one step of a table's job works with. Its writes are conditional on what it has read. */
export class Step {
  /** The paths that this step has written. */
  readonly written: string[] = [];
  #wanted: Hints | undefined;
  #retyped: { schema: Schema; isRetyped: boolean } | undefined;

  private constructor(
    readonly runtime: Runtime,
    readonly stream: Stream,
    readonly background: Background,
    public requests: Requests,
    public table: Table,
    /** Only a rebuild may work on it. */
    public isBroken: boolean,
    private stored: State,
    private etag: string | undefined
  ) {}

  static async open(runtime: Runtime, stream: Stream, background: Background): Promise<Step> {
    const { lake } = runtime;
    // The table is read last, so no work in the state can be of a later version.
    const [{ state, etag }, requests] = await Promise.all([
      readState(lake, stream),
      readRequests(lake, stream),
    ]);
    const stepOn = (table: Table, isBroken: boolean): Step =>
      new Step(runtime, stream, background, requests, table, isBroken, state, etag);
    try {
      const table = await readTable(lake, stream);
      schemaOf(table);
      // A new table would lack the rows that retention has taken from `raw/`, and vacuum their files.
      if (state.hasLog && table.snapshot.version < 0) throw damagedLog(stream, 'has been deleted');
      return stepOn(table, false);
    } catch (thrown) {
      if (!hasCode(thrown, 'table_changed')) throw thrown;
      const step = stepOn(await readChangedTable(lake, stream), true);
      refuseUnsupported(stream, step.table.snapshot);
      if (step.isRebuildWanted) return step;
      throw thrown;
    }
  }

  get lake(): Lake {
    return this.runtime.lake;
  }

  get state(): State {
    return currentState(this.stored, this.table);
  }

  get schema(): Schema {
    return schemaOf(this.table);
  }

  get files(): ReadonlyMap<string, AddFile> {
    return this.table.snapshot.files;
  }

  get isRebuildWanted(): boolean {
    return this.requests.rebuild > Math.max(this.table.notes.rebuilt, this.stored.served);
  }

  /** What the stream's settings ask for now. */
  get wantedEventTime(): string | undefined {
    return settingsOf(this.runtime.config, this.stream).query?.eventTime;
  }

  /** That of the live files. New rows keep to it until a rewrite is swapped in. */
  get eventTime(): string | undefined {
    const { settings } = this.table.notes;
    return settings ? settings.eventTime : this.wantedEventTime;
  }

  async wantedHints(): Promise<Hints> {
    this.#wanted ??= await hintsOf(this.runtime, this.stream, this.background);
    return this.#wanted;
  }

  /** Whether the contract or a setting asks for columns that the live files do not have. */
  async isRetyped(): Promise<boolean> {
    const { schema } = this;
    const hints = await this.wantedHints();
    if (this.#retyped?.schema !== schema) {
      this.#retyped = { schema, isRetyped: evolve(schema, [], hints).needsRewrite };
    }
    return this.#retyped.isRetyped && this.files.size > 0;
  }

  /** For new rows, which keep to the table's own types until a rewrite has changed them. */
  async hints(): Promise<Hints> {
    const { isFlat, keyed } = this.schema;
    return (await this.isRetyped()) ? { isFlat, keyed } : this.wantedHints();
  }

  write(rows: readonly Row[], schema: Schema, options: FileOptions): Promise<AddFile> {
    const { name = newFileName() } = options;
    this.written.push(`${tableFolder(this.stream)}${name}`);
    return writeDataFile(this.lake, this.stream, rows, schema, { ...options, name });
  }

  async commit(change: TableChange): Promise<void> {
    const table = await commitTable(this.lake, this.stream, this.table, change);
    if (table === undefined) throw new Overtaken();
    this.table = table;
    if (change.repairs) this.isBroken = false;
  }

  /** Also drops the work that is over. It writes nothing if that leaves the record as it is. */
  async save(change: Partial<State> = {}): Promise<void> {
    const { lake, stream, stored } = this;
    const hasLog = this.table.snapshot.version >= 0 || undefined;
    const next = { ...this.state, ...change, hasLog };
    if (JSON.stringify(next) === JSON.stringify(stored)) return;
    const etag = this.etag === UNKNOWN ? await this.#etagOfOwn() : this.etag;
    if (!(await writeJson(lake, statePath(stream), next, etag))) throw new Overtaken();
    this.stored = next;
    this.etag = UNKNOWN;
    const pagesOf = (state: State): string[] => stagedFilesIn(state).flatMap(({ pages }) => pages);
    const kept = new Set(pagesOf(next));
    await removeAll(
      lake,
      pagesOf(stored).filter((page) => !kept.has(page))
    );
  }

  async #etagOfOwn(): Promise<string | undefined> {
    const { state, etag } = await readState(this.lake, this.stream);
    if (JSON.stringify(state) !== JSON.stringify(this.stored)) throw new Overtaken();
    return etag;
  }

  /** After a failure. What the step wrote may hold rows that were erased meanwhile. */
  async removeIfErased(): Promise<void> {
    if (this.written.length === 0) return;
    const { snapshot, notes } = await readChangedTable(this.lake, this.stream);
    // Otherwise another instance may yet commit them. They are left to the vacuum.
    if (notes.erasures === this.table.notes.erasures) return;
    const folder = tableFolder(this.stream);
    await removeAll(
      this.lake,
      this.written.filter((path) => !snapshot.files.has(path.slice(folder.length)))
    );
  }
}
