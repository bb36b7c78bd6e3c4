import pMap from 'p-map';
import { readState } from '../../consumers/query/state.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { journalledStreams } from '../../stream/commits.ts';
import { type Check, lacking, passed } from './report.ts';

const STREAMS_NAMED = 10;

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
