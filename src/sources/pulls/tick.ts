import pMap from 'p-map';
import type { Tick } from '../../pipeline/runtime.ts';
import { startIfDue } from './start.ts';

/** One failure must not keep the other pulls waiting. */
const EACH = { concurrency: 3, stopOnError: false };

export const tick: Tick = async (runtime, time) => {
  const pulls = Object.entries(runtime.config.pulls ?? {});
  await pMap(pulls, ([name, pull]) => startIfDue(runtime, { name, pull }, time), EACH).catch(
    ({ errors }: AggregateError) => Promise.reject(errors[0])
  );
};
