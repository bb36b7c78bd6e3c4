import { LakegateError } from '../../../base/errors/error.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Lake } from '../../../lake/lake.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Rejection } from '../../../pipeline/steps.ts';
import { BATCHES } from '../log.ts';
import type { LoggedBatch, RejectedFile } from '../record.ts';

const ENOUGH_LENGTH = 2 * 2 ** 20;

export class RejectedWriter {
  #text = '';
  #firstLine = 0;
  #lastLine = 0;

  constructor(
    private readonly lake: Lake,
    private readonly batch: LoggedBatch
  ) {}

  get isFull(): boolean {
    return this.#text.length >= ENOUGH_LENGTH;
  }

  add(rows: readonly Rejection[]): void {
    for (const row of rows) {
      this.#text += `${JSON.stringify(row)}\n`;
      this.#firstLine ||= row.line;
      this.#lastLine = row.lastLine ?? row.line;
    }
  }

  /** Gives all of the batch's files. */
  async flush(): Promise<readonly RejectedFile[]> {
    const { stream, id, rejectedFiles = [] } = this.batch;
    if (this.#text === '') return rejectedFiles;
    const bytes = Buffer.from(this.#text);
    // Named by content, since a batch that starts over may reject other rows.
    const path = `${BATCHES}rejected/${stream}/${id}/${sha256(bytes).slice(0, 32)}.ndjson`;
    const options = { contentType: 'application/x-ndjson', metadata: { format: '1' } };
    await this.lake.create(path, bytes, options);
    return [...rejectedFiles, { path, firstLine: this.#firstLine, lastLine: this.#lastLine }];
  }
}

export async function readRejected(lake: Lake, { path }: RejectedFile): Promise<Rejection[]> {
  const blob = await lake.read(path);
  if (blob === undefined) throw new LakegateError('not_found', `The lake no longer has ${path}.`);
  refuseNewer(path, blob.metadata.format);
  const lines = new TextDecoder().decode(blob.bytes).split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}
