// The earlier files of a stream that a new one may replace or repeat.

import pMap from 'p-map';
import type { Lake } from '../../lake/lake.ts';
import { isLive } from '../batch.ts';
import { type Entry, type Filed, filesNamed, seriesRecordOf } from '../ledger.ts';
import { type LoggedBatch, readBatch } from '../log.ts';
import { type FileName, parseFileName } from './file-name.ts';

const FILES_A_NAME = 100;

export type EarlierFile = Filed & { readonly parsed: FileName };

export const filedAs = ({ id, name, sender, received = '' }: LoggedBatch): EarlierFile => ({
  ...{ id, name, sender, received },
  parsed: parseFileName(name, received),
});

export class EarlierFiles {
  static async of(
    lake: Lake,
    file: LoggedBatch,
    recentIds: readonly string[]
  ): Promise<EarlierFiles> {
    const { original, stem } = filedAs(file).parsed;
    const [lists, recent] = await Promise.all([
      Promise.all([...new Set([original, stem])].map((form) => filesNamed(lake, file, form))),
      pMap(recentIds, (id) => readBatch(lake, id), { concurrency: 4 }),
    ]);
    const done = recent.filter((it): it is LoggedBatch => it?.state === 'done' && !!it.series);
    return new EarlierFiles(lake, file, lists, done);
  }

  /** Those of a like name, oldest first. */
  readonly named: readonly EarlierFile[];

  private constructor(
    private readonly lake: Lake,
    private readonly file: LoggedBatch,
    private readonly lists: readonly Awaited<ReturnType<typeof filesNamed>>[],
    /** Of any name, newest first. */
    readonly recent: readonly LoggedBatch[]
  ) {
    // Log format 1 filed a name only as it was spelled, so yesterday's is found among the recent.
    const unfiled = recent.filter((it) => it.format === 1 && !it.corrects && !it.replayOf);
    const filed = lists
      .flatMap(({ files }) => files)
      .map((it) => ({ ...it, parsed: parseFileName(it.name, it.received) }));
    const byId = new Map([...unfiled.map(filedAs), ...filed].map((it) => [it.id, it]));
    this.named = [...byId.values()].sort((a, b) => (a.received < b.received ? -1 : 1));
  }

  /** The writes that file the batch `id` under this file's name. */
  entriesFor(id: string): Entry[] {
    const { parsed: _, ...filed } = filedAs(this.file);
    return this.lists.map(({ files, entry }) =>
      entry({ files: [...files, { ...filed, id }].slice(-FILES_A_NAME) })
    );
  }

  async batchOf({ id }: Pick<Filed, 'id'>): Promise<LoggedBatch | undefined> {
    return this.recent.find((batch) => batch.id === id) ?? readBatch(this.lake, id);
  }

  /** The batch whose rows count for that file today, if any do. */
  async currentOf(file: Pick<Filed, 'id'>): Promise<LoggedBatch | undefined> {
    const batch = await this.batchOf(file);
    return batch && (isLive(batch) && !batch.duplicateOf ? batch : currentIn(this.lake, batch));
  }
}

/** The batch that stands for this one's series. There is none once that has been withdrawn. */
export async function currentIn(
  lake: Lake,
  { stream, series }: LoggedBatch
): Promise<LoggedBatch | undefined> {
  const record =
    series === undefined ? undefined : (await seriesRecordOf(lake, stream, series)).value;
  const current = record && (await readBatch(lake, record.published ?? record.latest.id));
  return current?.withdraws ? undefined : current;
}
