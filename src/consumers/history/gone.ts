// The records of blobs that retention has deleted are read from the table, which keeps them.

import { hasCode } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { landingKey } from '../records/landing.ts';
import type { LandedRecord } from '../records/read.ts';
import { type AddFile, rowCountOf } from '../tables/delta/actions.ts';
import { inLake, mayHold } from '../tables/files.ts';
import { readRows } from '../tables/parquet/read.ts';
import { compactedIn } from '../tables/status.ts';
import { readChangedTable, type Table } from '../tables/table.ts';

const READING_BYTES = 8 * MIB;

export interface GoneBlob {
  readonly path: string;
  readonly received: string;
}

type Use = (row: LandedRecord) => void;

/** Gathers blobs, so that each file is read once for all of them. */
export class GoneBlobs {
  readonly #uses = new Map<string, Use>();
  readonly #files = new Map<string, AddFile>();
  #table: Table | undefined;

  constructor(
    readonly lake: Lake,
    readonly stream: Stream
  ) {}

  /** Gives the rows of the files that only it needs. `segment` is the journal's that has it. */
  async add(blob: GoneBlob, segment: number, use: Use): Promise<number> {
    // The table may take in a blob, and retention delete it, while a step goes on.
    const isOld = this.#table && compactedIn(this.#table) < segment;
    if (isOld) await this.read();
    if (isOld || !this.#table) this.#table = await readChangedTable(this.lake, this.stream);
    this.#uses.set(landingKey(blob), use);
    const more = [...this.#table.snapshot.files.values()].filter(
      (file) => !this.#files.has(file.path) && mayHold(file, blob.path)
    );
    for (const file of more) this.#files.set(file.path, file);
    return more.reduce((sum, file) => sum + (rowCountOf(file) ?? Infinity), 0);
  }

  /** Hands each of their rows to its blob's `use`, in no fixed order. */
  async read(): Promise<void> {
    const { lake, stream } = this;
    for (const file of this.#files.values()) {
      const read = async (): Promise<void> => {
        for await (const rows of readRows(lake, inLake(stream, file))) {
          for (const row of rows) this.#uses.get(landingKey(row))?.(row);
        }
      };
      await withClaim(READING_BYTES, read).catch((thrown) => {
        if (!hasCode(thrown, 'state_unreadable')) throw thrown;
        console.log(JSON.stringify({ task: 'history', stream, unreadable: file.path }));
      });
    }
    this.#uses.clear();
    this.#files.clear();
  }
}
