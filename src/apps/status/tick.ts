import type { LakeSecrets } from '../../lake/credentials/secrets.ts';
import { streamOf } from '../../lake/stream.ts';
import type { Occurrence } from '../../stream/event.ts';
import type { Journal } from '../../stream/journal.ts';
import { expiriesOf, expiryCheck } from './expiry.ts';

const SYSTEM = streamOf('lakegate', 'system');

/** Spares the lake a look each minute. It is the journal that keeps the event single. */
const lastReported = new WeakMap<Journal, string>();

/** Appends one `credential.expiring` a day for each credential that is near or past its end. */
export async function tick(
  { journal, lakeSecrets }: { journal: Journal; lakeSecrets: LakeSecrets },
  time: Date
): Promise<void> {
  const day = time.toISOString().slice(0, 10);
  const events = expiriesOf(lakeSecrets).flatMap((expiry): Occurrence[] => {
    const { state, expiresAt, daysLeft, fix } = expiryCheck(expiry, time);
    if (state === 'ok') return [];
    const data = { credential: expiry.name, expiresAt, daysLeft, fix };
    const subject = `${expiry.name}/${day}`;
    return [{ kind: 'credential.expiring', subject, time: time.toISOString(), data }];
  });
  const reported = events.map(({ subject }) => subject).join();
  if (lastReported.get(journal) === reported) return;
  await journal.append(SYSTEM, events);
  lastReported.set(journal, reported);
}
