import { DAY_MS } from '../../base/units.ts';
import type { LakeSecrets } from '../../lake/credentials/secrets.ts';
import { expiryOf } from '../../lake/credentials/urls.ts';
import { type Check, lacking, passed } from './report.ts';

const WARNING_DAYS = 14;

export interface Expiry {
  /** The secret that holds the credential. */
  readonly name: string;
  readonly date: Date | undefined;
}

export function expiriesOf({ sasUrls, principal, clientSecretExpires }: LakeSecrets): Expiry[] {
  return [
    ...sasUrls.map(({ name, sas }) => ({ name, date: expiryOf(sas) })),
    ...(principal ? [{ name: 'LAKE_CLIENT_SECRET', date: clientSecretExpires }] : []),
  ];
}

export function expiryCheck({ name, date }: Expiry, now: Date): Check {
  const title = `${name}: expiry`;
  const isSas = name !== 'LAKE_CLIENT_SECRET';
  if (date === undefined) {
    return passed(
      title,
      isSas
        ? 'The URL has no date: a stored access policy holds it, so Lakegate cannot warn.'
        : 'Only Entra knows the date. To be warned, put it in LAKE_CLIENT_SECRET_EXPIRES.'
    );
  }
  const leftMs = date.getTime() - now.getTime();
  const daysLeft = Math.floor(leftMs / DAY_MS);
  const facts = { expiresAt: date.toISOString(), daysLeft };
  const day = facts.expiresAt.slice(0, 10);
  const detail =
    leftMs > 0
      ? `Expires on ${day}, in ${daysLeft} day${daysLeft === 1 ? '' : 's'}.`
      : `Expired on ${day}.`;
  if (leftMs > WARNING_DAYS * DAY_MS) return { ...passed(title, detail), ...facts };
  const fix = isSas
    ? `Put a new SAS URL in ${name}.`
    : 'Create a new client secret, and set LAKE_CLIENT_SECRET and LAKE_CLIENT_SECRET_EXPIRES.';
  return { ...lacking(title, leftMs <= 0, detail, fix), ...facts };
}
