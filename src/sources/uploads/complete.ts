import { LakegateError } from '../../base/errors/error.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { type Batch, failBatch, readBatch } from '../batches/intake.ts';
import { batchIdOf, startCopy } from './copy.ts';
import { fileTooLarge, limitsOf } from './limits.ts';
import { endsOf, uploadRevoked, type WithKeys } from './revocation.ts';
import { changeTicket, noSuchUpload, readTicket, type Ticket } from './ticket.ts';

/** The announced size speaks of the first file only. One past the cap is taken, to be refused. */
export function mayBeWhole({ config }: Runtime, ticket: Ticket, { size }: BlobInfo): boolean {
  if (size > limitsOf(config, ticket.stream).maxBytes) return true;
  return size > 0 && (ticket.version !== undefined || size === (ticket.size ?? size));
}

/**
 * For an event and the sweep, where no caller vouches for the file. One that was written after a
 * rotation may be from whoever had the old secret, so it waits for the completion call.
 */
export async function takeUnannounced(
  runtime: WithKeys,
  ticket: Ticket,
  blob: BlobInfo
): Promise<Batch | undefined> {
  const ends = await endsOf(runtime, ticket);
  if (+blob.modified > ends.key) await discard(runtime, ticket, blob);
  else if (+blob.modified <= ends.secret) return takeUpload(runtime, ticket, blob);
  return undefined;
}

/** A version that was taken earlier keeps its batch. */
async function discard(runtime: Runtime, ticket: Ticket, blob: BlobInfo): Promise<void> {
  if (ticket.version === undefined) await failBatch(runtime, ticket.id, uploadRevoked());
  await runtime.lake.removeVersion(blob);
  console.log(JSON.stringify({ task: 'uploads', batch: ticket.id, code: 'upload_revoked' }));
}

/**
 * Where the completion call, an event and the sweep meet. The first version that any of them takes
 * gets the ticket's batch, and each later version one of its own.
 */
async function takeUpload(runtime: Runtime, ticket: Ticket, blob: BlobInfo): Promise<Batch> {
  const later = batchIdOf(blob);
  const current = await changeTicket(runtime.lake, ticket, ({ version, latest }) => {
    if (version === undefined) return { version: blob.etag };
    return version === blob.etag || latest === later ? undefined : { latest: later };
  });
  if (current === undefined) throw noSuchUpload();
  const id = current.version === blob.etag ? ticket.id : later;
  const batch = await startCopy(runtime, { ...ticket, id }, blob);
  if (isOversize(batch)) await runtime.lake.removeVersion(blob);
  return batch;
}

/** The sender's word that the file is whole. Returns its batch, however often it is called. */
export async function completeUpload(runtime: WithKeys, ticket: Ticket): Promise<Batch> {
  const blob = await runtime.lake.head(ticket.path);
  const { key: keyEnd } = await endsOf(runtime, ticket);
  if (blob ? +blob.modified > keyEnd : ticket.version === undefined && +runtime.now() > keyEnd) {
    if (blob) await discard(runtime, ticket, blob);
    throw uploadRevoked();
  }
  if (blob && !mayBeWhole(runtime, ticket, blob)) {
    const held = blob.size === 0 ? 'an empty file' : `${blob.size} of ${ticket.size} bytes`;
    throw new LakegateError('upload_incomplete', `The lake holds ${held}. Upload the whole file.`);
  }
  const batch = await (blob ? takeUpload(runtime, ticket, blob) : takenEarlier(runtime, ticket));
  if (batch === undefined) {
    const message = 'The lake holds no file yet. Upload it, or commit its blocks, first.';
    throw new LakegateError('upload_incomplete', message);
  }
  if (isOversize(batch)) throw fileTooLarge(limitsOf(runtime.config, ticket.stream).maxBytes);
  return batch;
}

const isOversize = ({ file, error }: Batch): boolean =>
  !file && error?.code === 'payload_too_large';

/** Reads the ticket again: the blob may have been taken and removed only just now. */
async function takenEarlier({ lake }: Runtime, ticket: Ticket): Promise<Batch | undefined> {
  const current = await readTicket(lake, ticket);
  return current?.version ? readBatch(lake, current.latest ?? current.id) : undefined;
}
