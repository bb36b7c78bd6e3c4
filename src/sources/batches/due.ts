import pMap from 'p-map';
import { DAY_MS, MINUTE_MS } from '../../base/units.ts';
import { createJson, readJson, replaceJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { everyItem, streamsIn } from '../../lake/pages.ts';
import { parseStream, type Stream } from '../../lake/stream.ts';
import { cronOf, type DueSettings } from '../../operations/config/settings/batches.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import { BATCHES, INDEX, listBatches } from './log.ts';
import { keepMissed } from './missed.ts';

/** After an outage, a step catches up by so many deliveries of each stream. */
const MAX_JUDGED = 20;

interface Watch {
  readonly format: 1;
  /** Every delivery that was due until then has been judged. */
  readonly judged: number;
  /** The deadline of the last of them, and whether it was missed. */
  readonly last?: { readonly deadline: number; readonly wasMissed: boolean };
}

const pathOf = (stream: Stream): string => `${BATCHES}due/${stream}.json`;

const graceOf = ({ graceMinutes = 0 }: DueSettings): number => graceMinutes * MINUTE_MS;

/** The job of one `due` setting, named by its stream or pattern. It sleeps from deadline to deadline. */
export const advance: Advance = async (runtime, pattern) => {
  const { config, lake } = runtime;
  const due = config.streams[pattern]?.due;
  if (due === undefined) return { done: true };
  const time = runtime.now();
  // A pattern stands for the streams that have had a batch, and have no narrower setting.
  const streams = pattern.includes('*') ? streamsIn(lake, INDEX) : [parseStream(pattern)];
  const isBehind = await pMap(
    streams,
    (stream) => settingsOf(config, stream).due === due && judge(runtime, stream, due, time),
    { concurrency: 4, stopOnError: false }
  ).catch((thrown) => Promise.reject(thrown.errors?.[0] ?? thrown));
  if (isBehind.includes(true)) return { done: false };
  const next = cronOf(due).nextRun(new Date(+time - graceOf(due)));
  if (next === null) return { done: true };
  return { done: false, waitMs: Math.max(0, +next + graceOf(due) - +runtime.now()) };
};

/** What was due before the first call is not reported. */
export async function beginWatch({ lake, config, now }: Runtime, stream: Stream): Promise<void> {
  const { due } = settingsOf(config, stream);
  if (due) await createJson(lake, pathOf(stream), { format: 1, judged: +now() - graceOf(due) });
}

/** Reports the deliveries whose grace has run out by `time` with no file. True if more may be left. */
async function judge(
  runtime: Runtime,
  stream: Stream,
  due: DueSettings,
  time: Date
): Promise<boolean> {
  const { lake } = runtime;
  const stored = await readJson<Watch>(lake, pathOf(stream));
  if (stored === undefined) return beginWatch(runtime, stream).then(() => false);

  const grace = graceOf(due);
  const cron = cronOf(due);
  let watch = stored.value;
  let count = 0;
  for (; count < MAX_JUDGED; count++) {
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
  if (watch !== stored.value) await replaceJson(lake, pathOf(stream), watch, stored.etag);
  return count === MAX_JUDGED;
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
