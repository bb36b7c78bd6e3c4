import pMap from 'p-map';
import { loggable } from '../../base/errors/loggable.ts';
import { MINUTE_MS } from '../../base/units.ts';
import { sha256 } from '../../lake/digest.ts';
import { writeJson } from '../../lake/json-blob.ts';
import { streamsIn } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Hints } from '../hints.ts';
import type { Journal } from '../journal.ts';
import { hasSegment } from '../segments.ts';
import { BLOBS_A_LOT } from './lot.ts';
import { readSweep, type SweepState, sweepPath } from './state.ts';
import { takeTurn } from './turn.ts';

const SHORTEST_REST_MS = 5 * MINUTE_MS;
/** However long it has been quiet, a stream is listed at 100 blobs a minute, within these bounds. */
const LONGEST_REST_MS = {
  aBlob: MINUTE_MS / 100,
  least: 60 * MINUTE_MS,
  most: 7 * 1440 * MINUTE_MS,
};
/** The minute's tasks share their CPU time. A turn counts as its blobs, within these bounds. */
const BLOBS_A_RUN = 2 * BLOBS_A_LOT;
const BLOBS_A_TURN = { least: 100, most: BLOBS_A_LOT };

const within = (value: number, { least, most }: { least: number; most: number }): number =>
  Math.min(Math.max(value, least), most);

/** When the next pass is due though the journal hears nothing: it rests as long as it was quiet. */
export function restsUntil({ began, seen }: SweepState): number {
  const most = within(seen.blobs * LONGEST_REST_MS.aBlob, LONGEST_REST_MS);
  return began + within(began - seen.lastWritten, { least: SHORTEST_REST_MS, most });
}

/** Gives a turn to the streams that are due, to find the payloads whose hint was lost. */
export async function tick(
  { journal, hints }: { journal: Journal; hints?: Hints | undefined },
  time: Date
): Promise<void> {
  const { lake } = journal;
  const isDue = async (stream: Stream, state: SweepState): Promise<boolean> => {
    if (state.pass || +time >= restsUntil(state)) return true;
    if (+time - state.began < SHORTEST_REST_MS) return false;
    // With no queue, nothing but the sweep can tell that a stream has woken.
    return hints === undefined || hasSegment(lake, stream, state.segment + 1);
  };

  let left = BLOBS_A_RUN;
  const visit = async (stream: Stream): Promise<void> => {
    if (left <= 0) return;
    const { value: state, etag } = await readSweep(lake, stream);
    if (!(await isDue(stream, state))) return;
    // The schedule's time can lie ahead of the clock, and a pass vouches only for what it can see.
    const next = await takeTurn(journal, stream, state, Math.min(+time, +journal.now()));
    left -= next.pass ? BLOBS_A_TURN.most : within(next.seen.blobs, BLOBS_A_TURN);
    // If another run has moved on meanwhile, its state is as good.
    await writeJson(lake, sweepPath(stream), next, etag);
  };

  // Each minute has another order, so that large streams cannot keep the rest waiting.
  const order: [string, Stream][] = [];
  for await (const stream of streamsIn(lake, 'raw/')) order.push([sha256(+time + stream), stream]);
  await pMap(
    order.sort(),
    ([, stream]) =>
      visit(stream).catch((thrown) => {
        console.log(JSON.stringify({ task: 'sweep', stream, ...loggable(thrown) }));
      }),
    { concurrency: 2 }
  );
}
