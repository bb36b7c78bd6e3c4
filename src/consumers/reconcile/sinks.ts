import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { LandedRecord } from '../records/read.ts';
import { ruleOf } from '../records/rule.ts';
import { withVersion } from '../records/versions.ts';
import { readCursor } from '../sinks/cursor.ts';
import { SinkFailure } from '../sinks/failure.ts';
import { startTimeOf } from '../sinks/follow/events.ts';
import { recordTargetsOf, storeOf } from '../sinks/records/access.ts';
import { latestOf, type Row, rowMaker, versionsIn } from '../sinks/records/row.ts';
import { transactionsOf, versionsOf } from '../sinks/records/transactions.ts';
import { isRefilling } from '../sinks/refill/state.ts';

/** Asks a stream's record sinks whether they hold some records, or newer ones or deletes of the same keys. */
export class SinkProbe {
  readonly #rows: Row[] = [];
  readonly #targets: ReturnType<typeof recordTargetsOf>;
  readonly #rowOf: ReturnType<typeof rowMaker>;

  constructor(
    readonly runtime: Runtime,
    readonly stream: Stream
  ) {
    const { config } = runtime;
    this.#targets = recordTargetsOf(config, stream);
    this.#rowOf = rowMaker(settingsOf(config, stream));
  }

  add(record: LandedRecord): void {
    const row = this.#targets.length > 0 && this.#rowOf(record);
    if (typeof row === 'object') this.#rows.push({ ...row, json: '' });
  }

  /** By path and then by sink, what is wrong. */
  async faults(): Promise<Map<string, Record<string, string>>> {
    const faults = new Map<string, Record<string, string>>();
    for (const target of this.#targets) {
      const { sink } = target;
      const rows = this.#rows.filter(({ received }) => Date.parse(received) >= startTimeOf(target));
      const note = (some: readonly Row[], fault: string): void => {
        for (const { path } of some) faults.set(path, { ...faults.get(path), [sink]: fault });
      };
      try {
        note(await this.#absent(sink, rows), `${sink} lacks a record of it.`);
      } catch (thrown) {
        if (!(thrown instanceof SinkFailure)) throw thrown;
        note(rows, `${sink} could not be asked for it. ${thrown.message}`);
      }
    }
    return faults;
  }

  async #absent(sink: string, rows: readonly Row[]): Promise<Row[]> {
    // Until a refill has ended, a key may lack the version that is to return.
    if (rows.length === 0 || (await this.#isRefilling(sink))) return [];
    const store = await storeOf(this.runtime, this.stream, sink);
    const absent: Row[] = [];
    for (const transaction of transactionsOf(store, rows)) {
      const held = await versionsOf(store, transaction);
      for (const row of transaction) {
        const version = held.get(row.key);
        const latest = latestOf(version ? versionsIn(version) : []);
        if (withVersion(latest, row) !== latest) absent.push(row);
      }
    }
    return absent.length > 0 && (await this.#isRefilling(sink)) ? [] : absent;
  }

  async #isRefilling(sink: string): Promise<boolean> {
    const { runtime, stream } = this;
    const cursor = await readCursor(runtime.lake, { stream, sink });
    return isRefilling(cursor ?? {}, ruleOf(settingsOf(runtime.config, stream)));
  }
}
