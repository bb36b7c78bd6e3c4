// The checks of what the gateway does in the background.

import pMap from 'p-map';
import { hasCode } from '../../base/errors/error.ts';
import { readState } from '../../consumers/query/state.ts';
import type { Secrets } from '../../lake/credentials/secrets.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { otlpSettings } from '../../operations/tracing/settings.ts';
import { spoolStatus } from '../../sources/webhooks/spool/listing.ts';
import { journalledStreams } from '../../stream/commits.ts';
import { type Check, failed, lacking, passed } from './report.ts';

/** The schedule drains the spool each minute, so an entry this old is stuck. */
const STUCK_SECONDS = 15 * 60;
const STREAMS_NAMED = 10;

export async function spoolCheck(bucket: R2Bucket, now: Date): Promise<Check> {
  const status = await spoolStatus(bucket, now).catch(() => undefined);
  if (status === undefined) {
    const fix = 'Check that the bucket which wrangler.toml binds as SPOOL exists.';
    return failed('spool', 'The bucket cannot be listed.', fix);
  }
  const { depth, oldestAgeSeconds, isComplete } = status;
  if (oldestAgeSeconds === undefined) return { ...passed('spool', 'Empty.'), depth };
  const detail = `Webhooks that wait for the lake: ${isComplete ? '' : 'over '}${depth}. The oldest came ${oldestAgeSeconds} s ago.`;
  const fix = 'They land by themselves once the lake answers. If it does, check the cron trigger.';
  const isStuck = oldestAgeSeconds >= STUCK_SECONDS;
  return { ...lacking('spool', isStuck, detail, fix), depth, oldestAgeSeconds };
}

/** None when there is no journal. */
export async function compactionChecks(lake: Lake): Promise<Check[]> {
  const leftOutOf = async (stream: Stream): Promise<string | undefined> => {
    const { unreadableCount } = (await readState(lake, stream)).state;
    return unreadableCount > 0 ? `${unreadableCount} of ${stream}` : undefined;
  };
  const all = await pMap(journalledStreams(lake), leftOutOf, { concurrency: 6 });
  if (all.length === 0) return [];
  const counts = all.filter(Boolean);
  if (counts.length === 0) return [passed('compaction', 'It has left no blob out.')];
  const more =
    counts.length > STREAMS_NAMED ? `, and more of ${counts.length - STREAMS_NAMED} streams` : '';
  const detail = `It has left blobs out of the query zone: ${counts.slice(0, STREAMS_NAMED).join(', ')}${more}.`;
  const fix =
    'Run lakegate reconcile STREAM to name them. Restore them, then rebuild the zone: see docs/query-zone.md.';
  return [lacking('compaction', false, detail, fix)];
}

/** None when export is not asked for. */
export function telemetryChecks(secrets: Secrets): Check[] {
  try {
    return otlpSettings(secrets) ? [passed('OpenTelemetry', 'Export is on.')] : [];
  } catch (error) {
    if (!hasCode(error, 'not_configured')) throw error;
    return [failed('OpenTelemetry', 'A setting is wrong, so nothing is exported.', error.message)];
  }
}
