import { DAY_MS, MINUTE_MS } from '../../base/units.ts';
import { createJson, readJson, replaceJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import { cronOf } from '../../operations/config/settings/batches.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { BATCHES, listBatches } from './log.ts';
import { keepMissed } from './missed.ts';

/** After an outage, the schedule catches up by so many deliveries a minute. */
const MAX_JUDGED = 20;

interface Watch {
  readonly format: 1;
  /** Every delivery that was due until then has been judged. */
  readonly judged: number;
  /** The deadline of the last of them, and whether it was missed. */
  readonly last?: { readonly deadline: number; readonly wasMissed: boolean };
}

/** Reports each of the stream's deliveries whose grace has run out by `time` with no file. */
export async function watchDeliveries(runtime: Runtime, stream: Stream, time: Date): Promise<void> {
  const { lake } = runtime;
  const { due } = settingsOf(runtime.config, stream);
  if (due === undefined) return;
  const grace = (due.graceMinutes ?? 0) * MINUTE_MS;
  const path = `${BATCHES}due/${stream}.json`;
  const stored = await readJson<Watch>(lake, path);
  // What was due before anyone watched is not reported.
  if (!stored) return void (await createJson(lake, path, { format: 1, judged: +time - grace }));

  const cron = cronOf(due);
  let watch = stored.value;
  for (let count = 0; count < MAX_JUDGED; count++) {
    const at = cron.nextRun(new Date(watch.judged));
    if (at === null || +at + grace > +time) break;
    const deadline = +at + grace;
    const period = +(cron.nextRun(at) ?? at) - +at;
    const { deadline: previous = deadline - period, wasMissed = false } = watch.last ?? {};
    // A file soon after a missed deadline is the late one, and does not stand for the next.
    const from = wasMissed ? Math.max(previous, (previous + +at) / 2) : previous;
    const isMissed = !(await hasDelivery(lake, stream, from, deadline));
    if (isMissed) await keepMissed(runtime, stream, at, new Date(deadline));
    watch = { format: 1, judged: +at, last: { deadline, wasMissed: isMissed } };
  }
  if (watch !== stored.value) await replaceJson(lake, path, watch, stored.etag);
}

/** A file that failed has come, and is reported as failed. Old rows sent again have not. */
async function hasDelivery(lake: Lake, stream: Stream, from: number, to: number): Promise<boolean> {
  for await (const batch of everyItem((cursor) =>
    listBatches(lake, stream, { cursor, limit: 20 })
  )) {
    // The list is in the order of announcement, which comes before an upload is complete.
    if (Date.parse(batch.created) < from - DAY_MS) break;
    const received = Date.parse(batch.received ?? '');
    const isOld = batch.replayOf || (batch.duplicateOf && batch.rows.read > 0);
    if (received > from && received <= to && !isOld) return true;
  }
  return false;
}
