import { LakegateError } from '../../base/errors/error.ts';
import { HOUR_MS } from '../../base/units.ts';
import { changeJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Holder } from '../../operations/access/store/history.ts';
import type { Delivery } from '../batches/intake.ts';

/** One ticket for each upload that is open, so that the sweep looks at no other. */
export const TICKETS = 'system/uploads/open/';

/** How long after its URL has expired an upload can be renewed. */
export const RESUME_MS = 24 * HOUR_MS;

/** A URL that was given out. `id` is that of its first batch. */
export interface Ticket extends Delivery {
  readonly format: 1;
  readonly path: string;
  /** As the sender announced it. */
  readonly size?: number | undefined;
  readonly created: string;
  readonly expiresAt: string;
  /** The stored keys that were given a URL. Without it, the key that began the upload. */
  readonly holders?: readonly Holder[] | undefined;
  /** The ETag of the version that the first batch has. Set once. */
  readonly version?: string;
  /** The batch of the last version that was written after that one. */
  readonly latest?: string;
}

interface TicketName {
  readonly stream: string;
  readonly id: string;
}

export const ticketPath = ({ stream, id }: TicketName): string => `${TICKETS}${stream}/${id}`;

export function parseTicketPath(path: string): TicketName {
  const [source, type, id = ''] = path.slice(TICKETS.length).split('/');
  return { stream: `${source}/${type}`, id };
}

export async function readTicket(lake: Lake, name: TicketName): Promise<Ticket | undefined> {
  return (await readJson<Ticket>(lake, ticketPath(name)))?.value;
}

/** Returns the ticket as it then stands. `change` runs again when another writer came first. */
export function changeTicket(
  lake: Lake,
  name: TicketName,
  change: (ticket: Ticket) => Partial<Ticket> | undefined
): Promise<Ticket | undefined> {
  return changeJson<Ticket>(lake, ticketPath(name), (stored) => {
    const changes = stored && change(stored);
    return changes && { ...stored, ...changes };
  });
}

export function noSuchUpload(): LakegateError {
  return new LakegateError('not_found', 'This key has no such upload, or it has expired.');
}
