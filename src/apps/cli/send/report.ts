import { LakegateError } from '../../../base/errors/error.ts';
import type { Receipt } from '../../client/receipt.ts';
import { EXIT_ERROR, EXIT_FOUND } from '../exit.ts';
import { printable } from '../terminal.ts';

const MAX_RECORDS_SHOWN = 10;

export interface Failure {
  readonly status: 'refused' | 'failed' | 'skipped';
  readonly message: string;
  readonly code?: string | undefined;
  readonly line?: number | undefined;
  readonly column?: number | undefined;
  readonly quarantine?: unknown;
  readonly id?: string | undefined;
}

export type Result = Receipt | Failure;

export function failureOf(status: Failure['status'], error: Error): Failure {
  if (!(error instanceof LakegateError)) return { status, message: error.message };
  const { code, message, line, column, details } = error;
  return { status, code, message, line, column, quarantine: details?.quarantine };
}

/** Prints each file's result as it comes, and keeps the score. */
export class Report {
  readonly #counts = {
    created: 0,
    already_exists: 0,
    suppressed: 0,
    refused: 0,
    failed: 0,
    skipped: 0,
  };
  #rejectedRecords = 0;

  constructor(private readonly json: boolean) {}

  add(file: string, result: Result): void {
    this.#counts[result.status]++;
    if ('path' in result) this.#rejectedRecords += result.rejectedCount ?? 0;
    if (this.json) console.log(JSON.stringify({ file, ...result }));
    else if (result.status === 'suppressed') console.log(printable(`suppressed  ${file}`));
    else if ('path' in result) {
      console.log(printable(`${result.status}  ${file}  ${result.path}`));
      for (const record of result.rejected?.slice(0, MAX_RECORDS_SHOWN) ?? []) {
        console.error(problemLine(file, 'rejected', record));
      }
    } else console.error(problemLine(file, result.status, result as Failure));
  }

  /** Prints the totals, and gives the exit code. */
  finish(total: number): number {
    const {
      created,
      already_exists: existing,
      suppressed,
      refused,
      failed,
      skipped,
    } = this.#counts;
    const untried = total - created - existing - suppressed - refused - failed - skipped;
    const faults = Object.entries({
      refused,
      failed,
      skipped,
      'not tried': untried,
      'records rejected': this.#rejectedRecords,
    }).flatMap(([what, count]) => (count > 0 ? [`${count} ${what}`] : []));
    const dropped = suppressed > 0 ? [`${suppressed} suppressed`] : [];
    console.error(
      [`${created} landed`, `${existing} already there`, ...dropped, ...faults].join(', ')
    );
    if (failed > 0) return EXIT_ERROR;
    return faults.length > 0 ? EXIT_FOUND : 0;
  }
}

export function problemLine(
  file: string,
  status: string,
  problem: Omit<Failure, 'status'>
): string {
  const { line, column, message, code } = problem;
  const place = [file, line, column].filter((part) => part !== undefined).join(':');
  return printable(`${status}  ${place}  ${message}${code ? ` (${code})` : ''}`);
}
