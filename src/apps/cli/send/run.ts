import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import { parseStream } from '../../../lake/stream.ts';
import { LakegateClient } from '../../client/client.ts';
import { SendError } from '../../client/send-error.ts';
import { Gateway, type GatewayOptions } from '../gateway.ts';
import { startProgress } from '../progress.ts';
import { post } from '../request.ts';
import { type FoundFile, findFiles } from './files.ts';
import { messageReader, STDIN } from './message.ts';
import { failureOf, Report, type Result } from './report.ts';

export interface SendCommandOptions extends GatewayOptions {
  readonly id?: string;
  readonly contentType?: string;
  readonly contractVersion?: string;
  readonly concurrency: number;
  readonly retries: number;
  readonly timeout: number;
}

export async function runSend(
  stream: string,
  paths: readonly string[],
  options: SendCommandOptions
): Promise<void> {
  parseStream(stream);
  const { concurrency, retries, contractVersion } = options;
  const { url, key } = new Gateway(options);
  const timeoutMs = options.timeout * 1000;
  const client = new LakegateClient({ url, key, retries, timeoutMs, fetch: post });
  const files = filesOf(paths, options);
  const read = messageReader();
  let isHopeless = false;

  const resultOf = async (file: FoundFile): Promise<Result> => {
    if (file.skipped) return { status: 'skipped', message: file.skipped };
    try {
      const { payload, ...found } = await read(file);
      const { id = found.id, contentType = found.contentType } = options;
      return await client.send(stream, payload, { ...found, id, contentType, contractVersion });
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      const hitsAll = error instanceof SendError && concernsEveryFile(error);
      isHopeless ||= hitsAll;
      const isRefusal = error instanceof LakegateError && error.code !== 'internal_error';
      const failure = failureOf(isRefusal && !hitsAll ? 'refused' : 'failed', error);
      const hasRandomId = file.path === STDIN && options.id === undefined;
      if (!(hasRandomId && error instanceof SendError && error.retryable)) return failure;
      const message = `${error.message} It may have landed, so send it again with --id ${error.id}.`;
      return { ...failure, id: error.id, message };
    }
  };

  const report = new Report(options.json ?? false);
  const progress = files.length > 1 ? startProgress(files.length, 'files') : undefined;
  const send = async (file: FoundFile): Promise<void> => {
    if (isHopeless) return;
    const result = await resultOf(file);
    const print = (): void => report.add(file.path, result);
    progress?.advance();
    if (progress) progress.above(print);
    else print();
  };
  await pMap(files, send, { concurrency }).finally(() => progress?.stop());
  process.exitCode = report.finish(files.length);
}

export function filesOf(paths: readonly string[], options: SendCommandOptions): FoundFile[] {
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new Error('Name files or folders to send, or pipe a payload in.');
  }
  const named = paths.filter((path) => path !== STDIN);
  const files = findFiles(named, options.contentType !== undefined);
  if (paths.length === 0 || paths.includes(STDIN)) files.push({ path: STDIN, name: STDIN });
  if (files.length === 0) throw new Error('There is no file to send.');
  if (options.id !== undefined && files.length > 1) throw new Error('--id takes one input only.');
  return files;
}

/** A bad key, a wrong URL or an outage, as opposed to a fault of one payload. */
export function concernsEveryFile({ code, status, retryable }: SendError): boolean {
  if (code === 'internal_error' || status === 413) return false;
  return (
    retryable || ['unauthorized', 'forbidden', 'not_found', 'unexpected_answer'].includes(code)
  );
}
