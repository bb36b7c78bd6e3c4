// Azure cannot recall one SAS, so what a URL writes after its key has ended is refused here.

import { LakegateError } from '../../base/errors/error.ts';
import type { Grant } from '../../operations/access/caller.ts';
import type { Keys } from '../../operations/access/keys.ts';
import type { Ends, Holder } from '../../operations/access/store/history.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { Ticket } from './ticket.ts';

export type WithKeys = Runtime & { readonly keys: Keys };

/** Those who have a URL for the ticket's blob, with the caller who is about to get one. */
export function keysOf(
  { keyId, holders = keyId ? [{ id: keyId }] : [] }: Pick<Ticket, 'keyId' | 'holders'>,
  grant?: Grant
): readonly Holder[] {
  if (grant === undefined || holders.some(({ hash }) => hash === grant.hash)) return holders;
  return [...holders, { id: grant.id, hash: grant.hash }];
}

/** The earliest of its holders' ends, since the blob does not tell whose URL wrote it. */
export async function endsOf({ keys }: WithKeys, ticket: Ticket): Promise<Ends> {
  const since = Date.parse(ticket.created);
  const all = await Promise.all(keysOf(ticket).map((holder) => keys.endsOf(holder, since)));
  return {
    key: Math.min(...all.map(({ key }) => key)),
    secret: Math.min(...all.map(({ secret }) => secret)),
  };
}

export function uploadRevoked(): LakegateError {
  return new LakegateError(
    'upload_revoked',
    'A key that got the URL of this upload was revoked, or expired, before the file was written. Send the file again with a valid key.'
  );
}
