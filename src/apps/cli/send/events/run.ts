import { LakegateError } from '../../../../base/errors/error.ts';
import { parseStream } from '../../../../lake/stream.ts';
import { LakegateClient } from '../../../client/client.ts';
import type { RejectedEvent } from '../../../client/events/batch.ts';
import type { EventCounts } from '../../../client/events/sender.ts';
import { SendError } from '../../../client/send-error.ts';
import { EXIT_ERROR, EXIT_FOUND } from '../../exit.ts';
import { Gateway } from '../../gateway.ts';
import { post } from '../../request.ts';
import { printable } from '../../terminal.ts';
import type { FoundFile } from '../files.ts';
import { type Failure, failureOf, problemLine } from '../report.ts';
import { concernsEveryFile, filesOf, type SendCommandOptions } from '../run.ts';
import { Input, isPipe, type Place, type Target } from './input.ts';

interface Result extends EventCounts {
  readonly id?: string;
  readonly failure?: Failure;
  /** Set when the next file would fail too. */
  readonly isHopeless?: boolean;
}

const NOTHING: EventCounts = { created: 0, duplicates: 0, rejectedCount: 0 };

export async function runSendEvents(
  stream: string,
  paths: readonly string[],
  options: SendCommandOptions
): Promise<void> {
  parseStream(stream);
  const { retries, json = false } = options;
  const { url, key } = new Gateway(options);
  const timeoutMs = options.timeout * 1000;
  const client = new LakegateClient({ url, key, retries, timeoutMs, fetch: post });
  const target = { ...options, client, url, stream };
  const files = filesOf(paths, options);
  const idOf = namer();
  const results: Result[] = [];
  for (const file of files) {
    const result: Result = file.skipped
      ? { ...NOTHING, failure: { status: 'skipped', message: file.skipped } }
      : await resultOf(target, file, options.id ?? idOf(file), json);
    print(file.path, result, json);
    results.push(result);
    if (result.isHopeless) break;
  }
  process.exitCode = finish(results, files.length);
}

/** Gives ids that a rerun repeats, and that no two files of a run share. */
function namer(): (file: FoundFile) => string {
  const counts = new Map<string, number>();
  return (file) => {
    if (isPipe(file)) {
      // With no name, nothing tells a rerun from other events that are equal. A killed run says no more.
      const id = crypto.randomUUID();
      console.error(printable(`To send ${file.path} again without doubling it, give --id ${id}`));
      return id;
    }
    // macOS spells accents in names another way than Linux does.
    const name = file.name.normalize();
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name}#${count}`;
  };
}

async function resultOf(
  target: Target,
  file: FoundFile,
  id: string,
  json: boolean
): Promise<Result> {
  const input = new Input(target, file, id, (rejected) => printRejected(file.path, rejected, json));
  try {
    await input.send();
    return { id, ...input.counts };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const isHopeless = error instanceof SendError && concernsEveryFile(error);
    const isRefusal = error instanceof LakegateError && error.code !== 'internal_error';
    const failure = failureOf(isRefusal && !isHopeless ? 'refused' : 'failed', error);
    return { id, ...input.counts, failure, isHopeless };
  }
}

function printRejected(file: string, rejected: RejectedEvent<Place>, json: boolean): void {
  const { code, message, violations, quarantine, context } = rejected;
  // An item of an array is sent without its white space.
  const column = context.isWholeLine ? rejected.column : undefined;
  const problem = {
    line: context.line,
    column,
    code,
    message: message.replace(/ at column \d+/, ''),
  };
  if (json)
    console.log(JSON.stringify({ file, status: 'rejected', ...problem, violations, quarantine }));
  else console.error(problemLine(file, 'rejected', problem));
}

function print(file: string, { failure, isHopeless: _, ...counts }: Result, json: boolean): void {
  if (json) console.log(JSON.stringify({ file, status: 'sent', ...failure, ...counts }));
  else if (failure) console.error(problemLine(file, failure.status, failure));
  else console.log(printable(`sent  ${file}  ${countsLine([counts])}`));
}

/** Prints the totals, and gives the exit code. */
function finish(results: readonly Result[], total: number): number {
  const count = (status: Failure['status']): number =>
    results.filter(({ failure }) => failure?.status === status).length;
  const faults = Object.entries({
    refused: count('refused'),
    failed: count('failed'),
    skipped: count('skipped'),
    'not tried': total - results.length,
  }).flatMap(([what, files]) => (files > 0 ? [`${files} ${what}`] : []));
  console.error(countsLine(results) + (faults.length > 0 ? `. Files: ${faults.join(', ')}` : ''));
  if (count('failed') > 0) return EXIT_ERROR;
  return faults.length > 0 || results.some((each) => each.rejectedCount > 0) ? EXIT_FOUND : 0;
}

function countsLine(all: readonly EventCounts[]): string {
  const sum = (name: keyof EventCounts): number =>
    all.reduce((total, each) => total + (each[name] ?? 0), 0);
  const suppressed = sum('suppressed') > 0 ? `, ${sum('suppressed')} suppressed` : '';
  return `${sum('created')} created, ${sum('duplicates')} duplicates, ${sum('rejectedCount')} rejected${suppressed}`;
}
