import { MINUTE_MS } from '../base/units.ts';

/**
 * Which restart is due for a job that has made no step for so long: one after 1, 2, 4… minutes, and
 * then one every quarter of an hour. Zero for none. In an attempt's name, it keeps the schedule from
 * starting a Workflow each minute beside those that are still trying.
 */
export function restartRound(idleMs: number): number {
  const minutes = idleMs / MINUTE_MS;
  if (minutes < 1) return 0;
  return minutes < 16 ? 1 + Math.floor(Math.log2(minutes)) : 4 + Math.floor(minutes / 15);
}
