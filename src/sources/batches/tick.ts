import pMap from 'p-map';
import { HOUR_MS } from '../../base/units.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { parseStream, type Stream } from '../../lake/stream.ts';
import type { Runtime, Tick } from '../../pipeline/runtime.ts';
import { restartRound } from '../../pipeline/stalls.ts';
import { isHeld } from './batch.ts';
import { watchDeliveries } from './due.ts';
import { INDEX, markOpen, OPEN, readBatch, restart } from './log.ts';

/** One failure must not keep the other batches and streams waiting. */
const EACH = { concurrency: 3, stopOnError: false };

export const tick: Tick = async (runtime, time) => {
  const marks = everyItem((cursor) => runtime.lake.list(OPEN, { cursor }));
  const results = await Promise.allSettled([
    pMap(marks, (mark) => restartIfStalled(runtime, mark, time), EACH),
    pMap(streamsWithDue(runtime), (stream) => watchDeliveries(runtime, stream, time), EACH),
  ]);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason.errors?.[0] ?? failure.reason;
};

async function restartIfStalled(runtime: Runtime, mark: BlobInfo, time: Date): Promise<void> {
  const { lake } = runtime;
  const [id = '', isDecided] = mark.path.slice(OPEN.length).split('.');
  const batch = await readBatch(lake, id);
  const isEarly = batch === undefined || batch.awaitsFile || (isDecided && isHeld(batch));
  if (!isEarly && batch.isClosed) return lake.remove(mark.path);
  if (isEarly) {
    // Left by a call that broke off. Its repeat may come at this very moment.
    if (+time - +mark.modified < HOUR_MS) return;
    await lake.remove(mark.path);
    const now = await readBatch(lake, id);
    if (now && !now.awaitsFile && !now.isClosed) await markOpen(lake, id, now.decision);
    return;
  }
  const idleMs = +time - Date.parse(batch.updated);
  if (restartRound(idleMs) > 0) await restart(runtime, batch);
}

/** A pattern stands for the streams that have had a batch. */
async function* streamsWithDue({ config, lake }: Runtime): AsyncGenerator<Stream> {
  const patterns = Object.keys(config.streams).filter((pattern) => config.streams[pattern]?.due);
  const named = patterns.filter((pattern) => !pattern.includes('*'));
  yield* named.map(parseStream);
  if (named.length === patterns.length) return;
  for await (const source of everyItem((cursor) => lake.folders(INDEX, { cursor }))) {
    for await (const folder of everyItem((cursor) => lake.folders(source, { cursor }))) {
      const stream = folder.slice(INDEX.length, -1);
      if (!named.includes(stream)) yield parseStream(stream);
    }
  }
}
