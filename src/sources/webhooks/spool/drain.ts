import pMap from 'p-map';
import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { loggable } from '../../../base/errors/loggable.ts';
import type { Background } from '../../../base/invocation.ts';
import { claim, withMemory } from '../../../base/memory.ts';
import type { Progress } from '../../../operations/jobs/job.ts';
import { type UnderMark, withReplayMark } from '../../../pipeline/replay-marks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Scope } from '../../../pipeline/submission.ts';
import { landOrQuarantine, quarantine } from '../land.ts';
import type { Stored } from '../outcome.ts';
import { deliveryIn } from './entry.ts';
import { groupsIn } from './listing.ts';
import type { SpoolBinding } from './spool.ts';

/** A step has 30 s of CPU time and 10,000 subrequests. */
const MAX_ENTRIES = 2000;
const MAX_BYTES = 256 * 2 ** 20;
const MAX_RUN_MS = 50_000;
/** So many failures in a row mean that the lake is still down. */
const MAX_LAKE_FAILURES = 8;
/** An invocation may have four loaded Workers in flight, and each payload can need one. */
const CONCURRENCY = 4;

/**
 * The job that sends spooled webhooks through the pipeline. An entry is removed only once the lake
 * has it. The schedule starts the job again each minute for the entries that stay.
 */
export async function advance(
  runtime: Runtime & SpoolBinding,
  _id: string,
  background: Background
): Promise<Progress> {
  const bucket = runtime.env.SPOOL;
  if (bucket === undefined) return { done: true };
  let hasDrained = false;
  const deadline = Date.now() + MAX_RUN_MS;
  const spent = { entries: 0, bytes: 0, lakeFailures: 0 };
  const mayGoOn = (): boolean =>
    spent.entries < MAX_ENTRIES &&
    spent.bytes < MAX_BYTES &&
    spent.lakeFailures < MAX_LAKE_FAILURES &&
    Date.now() < deadline;

  const drainGroup = async (group: readonly R2Object[], underMark: UnderMark): Promise<void> => {
    for (const entry of group) {
      if (!mayGoOn()) return;
      spent.entries++;
      spent.bytes += entry.size;
      try {
        await underMark(() => withMemory(() => drain(runtime, bucket, entry, { background })));
        spent.lakeFailures = 0;
        hasDrained = true;
      } catch (thrown) {
        console.log(JSON.stringify({ spool: 'kept', entry: entry.key, ...loggable(thrown) }));
        if (hasCode(thrown, 'lake_unavailable', 'lake_denied', 'coordinator_unavailable'))
          spent.lakeFailures++;
        // Redeliveries wait for the first, unless it is one that time will not mend.
        if (!hasCode(thrown, 'unknown_spool_entry', 'cannot_unseal')) return;
      }
    }
  };
  const groups = takeWhile(groupsIn(bucket), mayGoOn);
  await withReplayMark(runtime, (underMark) =>
    pMap(groups, (group) => drainGroup(group, underMark), { concurrency: CONCURRENCY })
  );
  return hasDrained && !mayGoOn() ? { done: false } : { done: true };
}

async function drain(
  runtime: Runtime,
  bucket: R2Bucket,
  { key, size }: R2Object,
  scope: Scope
): Promise<void> {
  await claim(size);
  const object = await bucket.get(key);
  if (object === null) return;
  const metadata = object.customMetadata ?? {};
  const delivery = deliveryIn(runtime, { key, metadata, body: await object.bytes() });
  const { source } = delivery;
  let stored: Stored;
  try {
    stored = await landOrQuarantine(runtime, delivery, scope);
  } catch (thrown) {
    if (thrown instanceof LakegateError && thrown.code !== 'internal_error') throw thrown;
    // It would fail the same way each minute. In quarantine it is seen, and can be replayed.
    console.log(JSON.stringify({ spool: 'crashed', source, ...loggable(thrown) }));
    const cause = new LakegateError('internal_error', 'The gateway failed on this payload.');
    stored = await quarantine(runtime, delivery, cause, scope);
  }
  await bucket.delete(key);
  console.log(
    JSON.stringify({ spool: 'drained', source, id: delivery.storedId, outcome: stored.status })
  );
}

async function* takeWhile<Item>(
  items: AsyncIterable<Item>,
  holds: () => boolean
): AsyncGenerator<Item> {
  for await (const item of items) {
    if (!holds()) return;
    yield item;
  }
}
