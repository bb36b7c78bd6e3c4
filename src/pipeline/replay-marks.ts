// A replay lands bytes that it read earlier, so it could put back what an erasure has just removed.
// It leaves a mark before it reads. An erasure waits for those marks, and then looks again.

import { MINUTE_MS } from '../base/units.ts';
import { isOutage } from '../lake/errors.ts';
import type { Lake } from '../lake/lake.ts';
import { everyItem } from '../lake/pages.ts';
import type { Pipeline } from './submission.ts';

/** A mark's name starts with the time at which it lapses. */
const MARKS = 'system/replays/';
/** Far more than the timeouts of one payload's landing add up to, with the clocks' skew. */
const LIFE_MS = 3 * MINUTE_MS;
const RENEW_AFTER_MS = 20_000;

/** Runs the reading and landing of one stored payload. */
export type UnderMark = <Result>(land: () => Promise<Result>) => Promise<Result>;

/** All payloads of one run share a mark. A run that lands none costs no request. */
export async function withReplayMark<Result>(
  { lake, now }: Pick<Pipeline, 'lake' | 'now'>,
  run: (underMark: UnderMark) => Promise<Result>
): Promise<Result> {
  const paths: string[] = [];
  let mark: { readonly made: number; readonly isStored: Promise<unknown> } | undefined;
  /** Landings that go on, or whose write got no answer and may still be carried out. */
  let inFlight = 0;

  const store = async (made: number): Promise<void> => {
    const path = `${MARKS}${made + LIFE_MS}-${crypto.randomUUID()}`;
    paths.push(path);
    await lake.create(path, new Uint8Array(), { contentType: 'text/plain' }).catch((error) => {
      mark = undefined;
      throw error;
    });
  };
  const underMark: UnderMark = async (land) => {
    const made = +now();
    if (!mark || made - mark.made > RENEW_AFTER_MS) mark = { made, isStored: store(made) };
    await mark.isStored;
    inFlight++;
    try {
      const result = await land();
      inFlight--;
      return result;
    } catch (error) {
      if (!isOutage(error)) inFlight--;
      throw error;
    }
  };
  try {
    return await run(underMark);
  } finally {
    // A mark that stays only makes an erasure wait until it lapses.
    if (inFlight === 0 && mark) await Promise.allSettled(paths.map((path) => lake.remove(path)));
  }
}

/** The marks of the replays that may be under way. It removes those that have lapsed. */
export async function replaysUnderWay(lake: Lake, now: Date): Promise<string[]> {
  const live: string[] = [];
  for await (const { path } of everyItem((cursor) => lake.list(MARKS, { cursor }))) {
    if (Number.parseInt(path.slice(MARKS.length), 10) > +now) live.push(path);
    else await lake.remove(path);
  }
  return live;
}
