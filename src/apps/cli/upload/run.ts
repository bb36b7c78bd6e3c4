import { basename } from 'node:path';
import { parseStream } from '../../../lake/stream.ts';
import { type Batch, hasEnded, isHeld } from '../../../sources/batches/batch.ts';
import {
  adviceOnHold,
  adviceOnRevival,
  linesOnFiles,
  outcomesOf,
  suppressedIn,
} from '../batch-text.ts';
import { EXIT_ERROR, EXIT_FOUND, EXIT_HELD } from '../exit.ts';
import { Gateway, type GatewayOptions } from '../gateway.ts';
import { StateFile } from '../state-file.ts';
import { show } from '../terminal.ts';
import { batchOf } from '../waiting.ts';
import { localFile } from './local-file.ts';
import { sendFile } from './send.ts';
import type { UploadState } from './state.ts';

export interface UploadOptions extends GatewayOptions {
  readonly stream: string;
  readonly name?: string;
  readonly corrects?: string;
  readonly parallel: number;
  readonly wait: boolean;
}

/** Returns the exit code. */
export async function runUpload(path: string, options: UploadOptions): Promise<number> {
  const { name = basename(path), corrects, parallel } = options;
  const stream = parseStream(options.stream);
  const file = await localFile(path);
  const gateway = new Gateway(options);
  const saved = new StateFile<UploadState>('uploads', [
    gateway.url,
    stream,
    name,
    file.path,
    corrects ?? '',
  ]);
  const id = await sendFile({ gateway, file, stream, name, corrects, parallel, saved });
  if (options.wait) console.error(`Uploaded. Waiting for batch ${id}.`);
  const batch = await batchOf(gateway, id, options.wait);
  // Only now, so that a run that is killed while it waits does not send the file again.
  saved.remove();
  show(options, batch, ...summaryOf(batch));
  if (batch.state === 'failed') return EXIT_ERROR;
  if (outcomesOf(batch).some(isHeld)) return EXIT_HELD;
  return outcomesOf(batch).some(({ rows }) => rows?.rejected) ? EXIT_FOUND : 0;
}

function summaryOf(batch: Batch): string[] {
  const { id, state, rows, error, duplicateOf, supersededBy, supersedes = [] } = batch;
  if (isHeld(batch)) return [`Batch ${id} is held.`, ...adviceOnHold(batch)];
  if (!hasEnded(batch)) return [`Uploaded as batch ${id}.`];
  const counts = batch.files
    ? `a zip archive of ${batch.files.length} files`
    : `${rows.read} rows read, ${rows.accepted} accepted, ${rows.rejected} rejected${suppressedIn(rows)}`;
  const line = error?.line ? `, line ${error.line}` : '';
  return [
    `Batch ${id} ${state}: ${counts}.`,
    ...linesOnFiles(batch),
    ...(error ? [`${error.message} (${error.code}${line})`] : []),
    ...(duplicateOf ? [`The same file was published by batch ${duplicateOf}.`] : []),
    ...(supersededBy ? [`Its rows do not count: batch ${supersededBy} supersedes it.`] : []),
    ...supersedes.map((earlier) => `It supersedes batch ${earlier}.`),
    ...adviceOnRevival(batch),
  ];
}
