import { hasCode } from '../../base/errors/error.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { createJson } from '../json-blob.ts';
import type { Lake } from '../lake.ts';
import { isNewerFormat } from '../stored-format.ts';
import type { LogDefinition, LogState, Sequenced } from './definition.ts';
import { LogFiles } from './files.ts';

const SNAPSHOT_EVERY = 128;
/** Twice the snapshot's interval, so that the two files overlap even when a write of one failed. */
const RECENT_CHANGES = 2 * SNAPSHOT_EVERY;
/** Entries read one by one before the summaries are likely to be the shorter way. */
const STEPS_BEFORE_SKIP = 3;

/** The last changes, up to and including number `sequence`. */
interface Recent<Change> extends Sequenced {
  readonly changes: readonly Change[];
}

/**
 * One isolate's copy of the log. Only the numbered entries are the truth. Two summaries, the
 * snapshot and the recent changes, save requests; either may be old, damaged or missing.
 * Calls may overlap, since a change is applied only in its place in the sequence.
 */
export class Replica<State extends LogState<Change>, Change> {
  state: State;
  readonly #files: LogFiles;
  #recent: Change[] = [];

  constructor(
    private readonly lake: Lake,
    private readonly definition: LogDefinition<State, Change>
  ) {
    this.state = definition.empty();
    this.#files = new LogFiles(definition);
  }

  /** Ends when the lake has no next entry. That is one request when nothing has changed. */
  async catchUp(): Promise<void> {
    const skipAfter = this.state.sequence === 0 ? 1 : STEPS_BEFORE_SKIP;
    for (let steps = 1; ; steps++) {
      const sequence = this.state.sequence + 1;
      const entry = await this.#files.read<{ change: Change }>(
        this.lake,
        this.#files.entryPath(sequence)
      );
      if (entry === undefined) return;
      this.#apply(sequence, entry.change);
      if (steps === skipAfter) await this.#skipAhead();
    }
  }

  /** False when another writer has taken this place in the log. */
  async append(sequence: number, change: Change, by: string | undefined): Promise<boolean> {
    if (sequence <= this.state.sequence) return false;
    const format = this.definition.formatOf?.(change) ?? 1;
    const entry = { format, at: new Date().toISOString(), by, change };
    if (!(await createJson(this.lake, this.#files.entryPath(sequence), entry))) return false;
    this.#apply(sequence, change);
    return true;
  }

  /** A failure costs readers some requests until the next change, so it fails no caller. */
  async summarize(): Promise<void> {
    await Promise.allSettled([
      this.#publish(this.#files.snapshotPath, SNAPSHOT_EVERY, () =>
        this.definition.snapshotOf(this.state)
      ),
      this.#publish(this.#files.recentPath, 1, () => ({
        sequence: this.state.sequence,
        changes: this.#recent,
      })),
    ]);
  }

  #apply(sequence: number, change: Change): void {
    if (sequence !== this.state.sequence + 1) return;
    this.state.apply(change);
    if (this.#recent.push(change) > RECENT_CHANGES) this.#recent.shift();
  }

  async #skipAhead(): Promise<void> {
    const recent = await this.#readSummary<Recent<Change>>(this.#files.recentPath);
    const first = recent ? recent.sequence - recent.changes.length + 1 : Number.POSITIVE_INFINITY;
    if (first > this.state.sequence + 1) {
      const snapshot = await this.#readSummary<Sequenced>(this.#files.snapshotPath);
      if (snapshot && snapshot.sequence > this.state.sequence) {
        this.state = this.definition.restore(snapshot);
        this.#recent = [];
      }
    }
    for (const [index, change] of recent?.changes.entries() ?? []) {
      this.#apply(first + index, change);
    }
    if (recent?.sequence === this.state.sequence) this.#recent = [...recent.changes];
  }

  async #readSummary<Summary>(path: string): Promise<Summary | undefined> {
    try {
      return await this.#files.read<Summary>(this.lake, path);
    } catch (error) {
      if (hasCode(error, this.definition.codes.unreadable)) return undefined;
      throw error;
    }
  }

  /** Rewrites a summary that lags by `lag` changes or more. Neither it nor its format goes back. */
  async #publish(path: string, lag: number, summarize: () => Sequenced): Promise<void> {
    if (this.state.sequence < lag) return;
    await retryConflicts(async () => {
      const stored = await this.lake.head(path);
      if (isNewerFormat(stored?.metadata.format, this.definition.newestFormat)) return;
      if (this.state.sequence - Number(stored?.metadata.sequence ?? 0) < lag) return;
      const summary = summarize();
      const { format = 1 } = this.state;
      const body = new TextEncoder().encode(JSON.stringify({ format, ...summary }));
      const metadata = { format: String(format), sequence: String(summary.sequence) };
      const options = { contentType: 'application/json', metadata };
      const isWritten = stored
        ? await this.lake.replace(path, body, options, stored.etag)
        : (await this.lake.create(path, body, options)).created;
      return isWritten || CONFLICT;
    });
  }
}
