// A series is a delivery with its repeats and corrections. Only its latest file counts.

import { settingsOf } from '../../config/stream-settings.ts';
import type { Runtime } from '../../ingest/runtime.ts';
import { type Entry, nameRecordOf, seriesRecordOf } from '../ledger.ts';
import { type LoggedBatch, readBatch } from '../log.ts';
import { cronOf, type DueSettings } from '../settings.ts';
import { mayBeSameRows } from './sample.ts';

/** Long enough for a night's file to be mended by noon, and shorter than two deliveries a day. */
const USUAL_WINDOW_MS = 10 * 60 * 60_000;
/** So that a failed file that is replayed weeks later still finds its correction. */
const SERIES_A_NAME = 100;

const YEAR_FIRST = /(?<!\d)20\d\d([-_./]?)(0[1-9]|1[0-2])\1(0[1-9]|[12]\d|3[01])/;
const YEAR_LAST = /(?<!\d)[0-3]\d([-_.])[0-3]\d\1(20\d\d)(?!\d)/;

interface Membership {
  readonly series: string;
  readonly entries: readonly Entry[];
}

/** `content` is the batch that has read the file: this one, or the one that it repeats. */
export async function seriesOf(
  runtime: Runtime,
  batch: LoggedBatch,
  content: LoggedBatch
): Promise<Membership> {
  if (batch.series) return { series: batch.series, entries: [] };
  if (batch.adds) return { series: batch.id, entries: [] };
  const linkedId = batch.replayOf ?? batch.corrects;
  const linked = linkedId && (await readBatch(runtime.lake, linkedId));
  return linked ? seriesOf(runtime, linked, content) : seriesByName(runtime, batch, content);
}

async function seriesByName(
  { lake, config }: Runtime,
  { id, stream, name, keyId, sender, received = '' }: LoggedBatch,
  content: LoggedBatch
): Promise<Membership> {
  const { supersede, due } = settingsOf(config, stream);
  if (supersede === false) return { series: id, entries: [] };
  // Partners can share a stream, and call their files alike.
  const record = await nameRecordOf(lake, stream, supersede ? '' : (keyId ?? sender), name);
  const known = record.value?.series ?? [];
  const near = known.findLast(({ since }) => since <= received) ?? known[0];
  if (near) {
    const joined = { series: near.id, entries: [] };
    if (supersede || YEAR_FIRST.test(name) || YEAR_LAST.test(name)) return joined;
    if (Math.abs(Date.parse(received) - Date.parse(near.since)) < windowOf(due, near.since)) {
      const { value } = await seriesRecordOf(lake, stream, near.id);
      const latest = value && (await readBatch(lake, value.latest.id));
      if (!latest || mayBeSameRows(content, latest)) return joined;
    }
  }
  const series = [...known, { id, since: received }].sort((a, b) => (a.since < b.since ? -1 : 1));
  return { series: id, entries: [record.entry({ series: series.slice(-SERIES_A_NAME) })] };
}

/** Half of the shortest time between two deliveries. */
function windowOf(due: DueSettings | undefined, since: string): number {
  const times = due ? cronOf(due).nextRuns(8, new Date(since)).map(Number) : [];
  const gaps = times.slice(1).map((time, index) => time - (times[index] as number));
  return gaps.length > 0 ? Math.min(...gaps) / 2 : USUAL_WINDOW_MS;
}
