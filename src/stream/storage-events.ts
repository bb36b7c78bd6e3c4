import pMap from 'p-map';
import { retryBinding } from '../base/retry.ts';
import { isStream } from '../lake/stream.ts';
import { appendEach, type Landing } from './append-each.ts';
import { landingAt } from './event.ts';
import type { Hints } from './hints.ts';
import type { Journal } from './journal.ts';

const PAYLOAD = /^raw\/([^/]+\/[^/]+)\/[\w.~-]{1,250}\w$/;
/** Of one request, which Event Grid gives 30 seconds. The sweep finds the rest. */
const MAX_PAYLOADS = 1000;
/** The journal must look back this far for a repeat, and a restore announces every blob anew. */
const MAX_AGE_MS = 3 * 3_600_000;
/** With the longest ids, these fit a queue message. */
const HINTS_A_MESSAGE = 40;

/**
 * Takes the lake's own word that it wrote these paths, as a second source of hints. It throws unless
 * the queue or the journal has them, so that Azure sends them again.
 */
export async function takeWritten(
  { journal, hints }: { journal: Journal; hints?: Hints | undefined },
  paths: readonly string[]
): Promise<void> {
  const confirm = async (path: string): Promise<Landing[]> => {
    const stream = PAYLOAD.exec(path)?.[1] ?? '';
    if (!isStream(stream)) return [];
    const event = await landingAt(journal.lake, path);
    const since = Date.parse(event?.received ?? '');
    return event && +journal.now() - since <= MAX_AGE_MS ? [{ stream, event, since }] : [];
  };
  const landings = (await pMap(paths.slice(0, MAX_PAYLOADS), confirm, { concurrency: 6 })).flat();
  if (hints === undefined) {
    for (const failure of (await appendEach(journal, landings)).values()) throw failure;
    return;
  }
  while (landings.length > 0) {
    const some = landings.splice(0, HINTS_A_MESSAGE);
    const since = Math.min(...some.map((each) => each.since));
    await retryBinding(() => hints.send({ since, hints: some }));
  }
}
