// The checks of what the gateway does in the background.

import pMap from 'p-map';
import { hasCode } from '../../base/errors/error.ts';
import { unredactedStreams } from '../../consumers/retention/unredacted.ts';
import { readState } from '../../consumers/tables/state.ts';
import { readTable, schemaOf } from '../../consumers/tables/table.ts';
import type { Secrets } from '../../lake/credentials/secrets.ts';
import type { Lake } from '../../lake/lake.ts';
import { matchesStream, type Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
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

interface TableFacts {
  readonly stream: Stream;
  /** Why it is stopped, if it is. */
  readonly stop?: string | undefined;
  readonly leftOut: number;
  readonly awaitsApproval?: boolean;
}

/** None when there is no journal. */
export async function compactionChecks(lake: Lake): Promise<Check[]> {
  const all = await pMap(journalledStreams(lake), (stream) => factsOf(lake, stream), {
    concurrency: 6,
  });
  if (all.length === 0) return [];
  const stopped = all.filter(({ stop }) => stop);
  if (stopped.length > 0) {
    const detail = `Tables are stopped: ${listOf(stopped.map(({ stream }) => stream))}.`;
    return [failed('compaction', detail, stopped[0]?.stop ?? '')];
  }
  const held = all.flatMap(({ stream, awaitsApproval }) => (awaitsApproval ? stream : []));
  if (held.length > 0) {
    const detail = `A large rewrite awaits approval: ${listOf(held)}.`;
    const fix = 'Run lakegate compact STREAM to see its time and cost.';
    return [lacking('compaction', false, detail, fix)];
  }
  const counts = all.flatMap(({ stream, leftOut }) =>
    leftOut > 0 ? `${leftOut} of ${stream}` : []
  );
  if (counts.length === 0) return [passed('compaction', 'It has left no blob out.')];
  const detail = `It has left blobs out of the tables: ${listOf(counts)}.`;
  const fix =
    'Run lakegate reconcile STREAM to name them. Restore them, then run lakegate rebuild STREAM.';
  return [lacking('compaction', false, detail, fix)];
}

async function factsOf(lake: Lake, stream: Stream): Promise<TableFacts> {
  const { trouble, rewrite } = (await readState(lake, stream)).state;
  try {
    const table = await readTable(lake, stream);
    schemaOf(table);
    const lasts = trouble?.code === 'table_changed' || trouble?.code === 'state_unreadable';
    return {
      stream,
      stop: lasts ? trouble.reason : undefined,
      leftOut: table.notes.unreadable.count,
      awaitsApproval: rewrite?.isStarted === false,
    };
  } catch (thrown) {
    if (!hasCode(thrown, 'table_changed')) throw thrown;
    return { stream, stop: thrown.message, leftOut: 0 };
  }
}

/** None unless a stream has data from before one of its sensitive fields. */
export async function redactionChecks(lake: Lake, { streams }: Config): Promise<Check[]> {
  const patterns = Object.keys(streams).filter((pattern) => streams[pattern]?.sensitive);
  const marked = patterns.length > 0 ? await unredactedStreams(lake) : [];
  const own = marked.filter((stream) => patterns.some((each) => matchesStream(each, stream)));
  if (own.length === 0) return [];
  const detail = `These streams had data before a field became sensitive: ${listOf(own)}.`;
  return [lacking('sensitive fields', false, detail, 'Run lakegate redact STREAM.')];
}

function listOf(items: readonly string[]): string {
  const more = items.length - STREAMS_NAMED;
  return `${items.slice(0, STREAMS_NAMED).join(', ')}${more > 0 ? `, and ${more} more` : ''}`;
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
