import { Claim } from '../../../base/memory.ts';
import type { Contract } from '../../../contracts/contract.ts';
import type { ReadingSettings } from '../../../operations/config/settings/batches.ts';
import { recordMapper } from '../../../pipeline/mapping/records.ts';
import {
  discreetMessage,
  type Redactor,
  redactionWorkingBytes,
} from '../../../pipeline/redaction/index.ts';
import { summary } from '../../../pipeline/verdict.ts';
import type { Cursor } from '../readers/feed.ts';
import { type Piece, type Read, type RejectedRow, without } from '../readers/piece.ts';

/** Takes rows through the mapping, the sensitive fields and the contract, in that order. */
export class Sieve {
  /** How many accepted records break a contract in `observe` mode. */
  observed = 0;
  #map: ((piece: Piece) => Piece) | undefined;

  readonly #claim = new Claim();

  constructor(
    private readonly settings: ReadingSettings,
    private readonly redactor: Redactor | undefined,
    private readonly contract: Contract | undefined
  ) {}

  async sift(read: Read<Cursor>): Promise<Piece> {
    const { redactor } = this;
    const isCsv = read.cursor.kind === 'csv';
    // The plan of a CSV file has mapped its rows already.
    let piece: Piece = isCsv ? read : this.#mapped(read);
    if (redactor) {
      await this.#claim.growTo(redactionWorkingBytes(piece.records.length));
      piece = { ...piece, records: redactor.records(piece.records, isCsv ? 'csv' : 'ndjson') };
    }
    piece = await this.#checked(piece);
    return piece.rejected.length > 0 ? { ...piece, rejected: this.#toKeep(piece, read) } : piece;
  }

  #mapped(piece: Piece): Piece {
    this.#map ??= recordMapper(this.settings, this.redactor !== undefined);
    return this.#map(piece);
  }

  async #checked(piece: Piece): Promise<Piece> {
    const { contract } = this;
    if (contract === undefined || piece.lines.length === 0) return piece;
    const failures = await contract.checkRecords(piece.records);
    if (contract.mode === 'observe') {
      this.observed += failures.length;
      return piece;
    }
    const refused = failures.map(({ index, violations }): RejectedRow => {
      const line = piece.lines[index] as number;
      return { line, code: 'contract_violation', message: summary(violations), violations };
    });
    const indexes = failures.map(({ index }) => index);
    return without({ ...piece, rejected: [...piece.rejected, ...refused] }, indexes);
  }

  /** In the order of the file, each with its text unless that may hold a sensitive value. */
  #toKeep({ rejected }: Piece, read: Read<Cursor>): RejectedRow[] {
    const rows = rejected.toSorted((a, b) => a.line - b.line);
    const decoded = new Set(read.lines);
    const lines = rows.map(({ line }) => line).filter((line) => decoded.has(line));
    const texts = new Map(read.textsOn(lines).map((text, index) => [lines[index], text]));
    return rows.map((row) => {
      const { line, column, code, violations } = row;
      const text = (row.text ?? texts.get(line))?.replace(/(\r\n?|\n)$/, '');
      const breaks = text?.match(/\r\n?|\n/g)?.length;
      const mayQuote = this.redactor && !decoded.has(line) && code !== 'missing_key';
      const message = mayQuote ? discreetMessage(row) : row.message;
      const facts = { line, lastLine: breaks && line + breaks, column, code, message, violations };
      return this.redactor ? facts : { ...facts, text };
    });
  }
}
