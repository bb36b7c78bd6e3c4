// An entry makes no commit, so no follower hears of it. Whoever writes one wakes its rule.

import { LRUCache } from 'lru-cache';
import { loggable } from '../../base/errors/loggable.ts';
import { DAY_MS, MINUTE_MS } from '../../base/units.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import type { QuarantineRule } from '../../operations/config/settings/retention.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Pipeline } from '../submission.ts';

/** An isolate wakes a stream's rule once in this time, and for no earlier than its end. */
export const EXPIRY_PAUSE_MS = 10 * MINUTE_MS;

const woken = new WeakMap<Pipeline, LRUCache<string, true>>();

/** The rule that the schedule applies, if any. The job's id changes with it, so a new one starts at once. */
export function expiryOf(
  config: Config,
  stream: Stream
): { readonly rule: QuarantineRule; readonly job: string } | undefined {
  const { enabled, quarantine: rule } = settingsOf(config, stream).retention ?? {};
  if (enabled === false || rule === undefined) return undefined;
  return { rule, job: `${stream} ${sha256(JSON.stringify(rule)).slice(0, 16)}` };
}

/** How long an entry stays after it was last written. Infinite if the rule never deletes it. */
export function lifeMs(rule: QuarantineRule, isReplayed: boolean): number {
  const { afterDays = Infinity, replayedAfterDays = Infinity } = rule;
  return Math.min(afterDays, isReplayed ? replayedAfterDays : Infinity) * DAY_MS;
}

/** Never fails, since the entry is stored and the daily check starts the rule too. */
export async function wakeExpiry(
  pipeline: Pipeline,
  stream: Stream,
  { isReplayed }: { isReplayed: boolean }
): Promise<void> {
  const expiry = expiryOf(pipeline.config, stream);
  const waitMs = expiry ? lifeMs(expiry.rule, isReplayed) : Infinity;
  if (expiry === undefined || waitMs === Infinity) return;
  const recent = woken.get(pipeline) ?? new LRUCache({ max: 1000, ttl: EXPIRY_PAUSE_MS });
  woken.set(pipeline, recent);
  const name = `${stream} ${isReplayed}`;
  if (recent.has(name)) return;
  recent.set(name, true);
  const at = new Date(+pipeline.now() + waitMs + EXPIRY_PAUSE_MS);
  await pipeline
    .startJob?.('quarantine', expiry.job, at)
    .catch((thrown) =>
      console.log(JSON.stringify({ task: 'retention', stream, ...loggable(thrown) }))
    );
}
