import { LakegateError } from '../../base/errors/error.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { createJson } from '../../lake/json-blob.ts';
import { BLOCK_LIFE_MS } from '../../lake/lake.ts';
import { azureTime } from '../../lake/sas.ts';
import type { Signer } from '../../lake/signer.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Grant } from '../../operations/access/caller.ts';
import { redactorOf } from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { type Delivery, expectBatch, newBatchId } from '../batches/intake.ts';
import { fileTooLarge, limitsOf } from './limits.ts';
import { checkName, uploadPath } from './paths.ts';
import { endsOf, keysOf, type WithKeys } from './revocation.ts';
import { changeTicket, RESUME_MS, type Ticket, ticketPath } from './ticket.ts';

type Signing = Runtime & { readonly signer: Signer };

export interface UploadUrl {
  readonly url: string;
  readonly batch: string;
  readonly expiresAt: string;
}

export async function openUpload(
  runtime: Signing,
  request: Omit<Delivery, 'id'> & Pick<Ticket, 'size'>,
  grant?: Grant
): Promise<UploadUrl> {
  const { stream, size = 0 } = request;
  const { maxBytes } = limitsOf(runtime.config, stream);
  if (size > maxBytes) throw fileTooLarge(maxBytes);
  // Throws now, and not after the transfer, when the stream lacks its secret.
  redactorOf(runtime, stream);
  const now = runtime.now();
  const delivery = { ...request, id: newBatchId(now), name: checkName(request.name) };
  const path = uploadPath(delivery);
  const { url, expiresAt } = await sign(runtime, stream, path, grant);
  const holders = grant && keysOf({}, grant);
  const created = now.toISOString();
  const ticket: Ticket = { format: 1, ...delivery, path, created, expiresAt, holders };
  // The ticket comes first, because it is what ends a batch whose file never comes.
  await createJson(runtime.lake, ticketPath(ticket), ticket);
  await Promise.all([expectBatch(runtime, ticket), watch(runtime, stream)]);
  return { url, batch: ticket.id, expiresAt };
}

/** A fresh URL for the same blob, whose staged blocks stay. */
export async function renewUpload(
  runtime: Signing & WithKeys,
  ticket: Ticket,
  grant?: Grant
): Promise<UploadUrl> {
  const now = runtime.now().getTime();
  const isRevoked = (await endsOf(runtime, ticket)).key <= now;
  const { url, expiresAt } = await sign(runtime, ticket.stream, ticket.path, grant);
  const isOpen = (current: Ticket): boolean =>
    !isRevoked &&
    current.version === undefined &&
    now < Date.parse(current.expiresAt) + RESUME_MS &&
    Date.parse(expiresAt) < Date.parse(current.created) + BLOCK_LIFE_MS;
  const renewed = await changeTicket(runtime.lake, ticket, (current) =>
    isOpen(current) ? { expiresAt, holders: keysOf(current, grant) } : undefined
  );
  if (renewed && isOpen(renewed)) {
    await watch(runtime, ticket.stream);
    return { url, batch: ticket.id, expiresAt };
  }
  const unfinished = isRevoked ? 'is of a key that has ended' : 'is too old to go on with';
  const why = renewed?.version ? 'is complete' : unfinished;
  throw new LakegateError('upload_closed', `This upload ${why}. Start a new one to send a file.`, {
    details: { complete: renewed?.version !== undefined },
  });
}

/** Has the stream's job look for the file, in case no completion call comes. */
function watch(runtime: Runtime, stream: Stream): Promise<void> {
  return runtime.startJob('uploads', stream, new Date(+runtime.now() + MINUTE_MS));
}

async function sign(
  { signer, config, now }: Signing,
  stream: Stream,
  path: string,
  grant: Grant | undefined
): Promise<Omit<UploadUrl, 'batch'>> {
  const wanted = now().getTime() + limitsOf(config, stream).urlSeconds * 1000;
  const expiresOn = new Date(
    Math.min(wanted, grant?.expiresAt ? Date.parse(grant.expiresAt) : wanted)
  );
  // Put Block needs `w`, which allows overwriting too.
  const url = await signer.blobUrl(path, { permissions: 'cw', expiresOn });
  return { url, expiresAt: azureTime(expiresOn) };
}
