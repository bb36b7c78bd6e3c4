// The earlier files of a stream that a new one may replace or repeat.

import pMap from 'p-map';
import type { Lake } from '../../../lake/lake.ts';
import { isLive } from '../batch.ts';
import { type Filed, filedInFormat1, filesNamed, seriesRecordOf } from '../ledger.ts';
import { readBatch } from '../log.ts';
import type { Entry, LoggedBatch } from '../record.ts';
import { type FileName, parseFileName } from './file-name.ts';

const FILES_A_NAME = 100;

export type EarlierFile = Filed & { readonly parsed: FileName };

export const filedAs = ({ id, name, sender, received = '' }: LoggedBatch): EarlierFile => ({
  ...{ id, name, sender, received },
  parsed: parseFileName(name, received),
});

/** Whether their names differ at most in spelling, and in words such as `corrected` or `v2`. */
export const areAlike = (a: LoggedBatch, b: LoggedBatch): boolean =>
  filedAs(a).parsed.original === filedAs(b).parsed.original;

/** By its sample too, since any later change to a batch stores it in today's format. */
export const isOfFormat1 = ({ format, sample }: LoggedBatch): boolean =>
  format === 1 || (sample !== undefined && sample.smallest === undefined);

export class EarlierFiles {
  static async of(
    lake: Lake,
    file: LoggedBatch,
    recentIds: readonly string[]
  ): Promise<EarlierFiles> {
    const { original, stem } = filedAs(file).parsed;
    const [lists, old, recent] = await Promise.all([
      pMap(new Set([original, stem]), (form) => filesNamed(lake, file.stream, form)),
      filedInFormat1(lake, file),
      pMap(recentIds, (id) => readBatch(lake, id), { concurrency: 4 }),
    ]);
    const done = recent.filter((it): it is LoggedBatch => it?.state === 'done' && !!it.series);
    return new EarlierFiles(lake, file, lists, old, done);
  }

  /** Those of a like name, oldest first. */
  readonly named: readonly EarlierFile[];

  private constructor(
    private readonly lake: Lake,
    private readonly file: LoggedBatch,
    private readonly lists: readonly Awaited<ReturnType<typeof filesNamed>>[],
    old: readonly Filed[],
    /** Of any name, newest first. */
    readonly recent: readonly LoggedBatch[]
  ) {
    // Log format 1 filed a name only as it was spelled, so yesterday's is found among the recent.
    const unfiled = recent.filter((it) => isOfFormat1(it) && !it.corrects && !it.replayOf);
    const filed = [...old, ...lists.flatMap(({ files }) => files)].map((it) => ({
      ...it,
      parsed: parseFileName(it.name, it.received),
    }));
    const byId = new Map([...unfiled.map(filedAs), ...filed].map((it) => [it.id, it]));
    this.named = [...byId.values()].sort((a, b) => (a.received < b.received ? -1 : 1));
  }

  /** The writes that file the batch `id` under this file's name, unless the file is there. */
  entriesFor(id: string): Entry[] {
    const { parsed: _, ...filed } = filedAs(this.file);
    return this.lists
      .filter(({ files }) => !files.some((other) => other.id === filed.id))
      .map(({ files, entry }) =>
        entry({ files: [...files, { ...filed, id }].slice(-FILES_A_NAME) })
      );
  }

  async batchOf({ id }: Pick<Filed, 'id'>): Promise<LoggedBatch | undefined> {
    return this.recent.find((batch) => batch.id === id) ?? readBatch(this.lake, id);
  }

  /** The batch that has a duplicate's rows, if it came under a like name. */
  async namesakeRepeatedBy(batch: LoggedBatch): Promise<LoggedBatch | undefined> {
    const original = batch.duplicateOf ? await this.batchOf({ id: batch.duplicateOf }) : undefined;
    return original && isLive(original) && areAlike(original, batch) ? original : undefined;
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
