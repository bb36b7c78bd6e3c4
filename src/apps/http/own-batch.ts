import { LakegateError } from '../../base/errors/error.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Caller } from '../../operations/access/caller.ts';
import { readBatch } from '../../sources/batches/log.ts';
import type { LoggedBatch } from '../../sources/batches/record.ts';
import { type Call, param } from './route.ts';

/** The batch that the path's `{id}` names. */
export async function batchOf(call: Call): Promise<LoggedBatch> {
  const batch = await readBatch(call.services.lake, param(call, 'id'));
  if (batch === undefined) throw new LakegateError('not_found', 'There is no such batch.');
  call.log.batch = batch.id;
  return batch;
}

/** By the key's id, since two keys can have one name. */
export const hasSent = ({ grant }: Caller, { keyId }: { keyId?: string | undefined }): boolean =>
  grant !== undefined && grant.id === keyId;

/** Partners can share a stream, so only its sender or an admin may replace a batch's rows. */
export async function checkCorrects(
  lake: Lake,
  caller: Caller,
  stream: Stream,
  id: string
): Promise<LoggedBatch> {
  const batch = await readBatch(lake, id);
  if (batch?.stream !== stream || !(hasSent(caller, batch) || caller.may('admin', stream))) {
    throw new LakegateError('not_found', `corrects: This key has no such batch in ${stream}.`);
  }
  if (!batch.file) throw new LakegateError('invalid_request', 'corrects: That batch has no file.');
  if (batch.files) {
    throw new LakegateError(
      'invalid_request',
      'corrects: That batch is a zip archive. Name the batch of one of its files.'
    );
  }
  return batch;
}
