import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { deliveryProgress, type SinkProgress } from '../sinks/progress.ts';
import { needsMending, type TableGate, tableGate } from '../tables/status.ts';

/** How far the readers of `raw/` have got. An old view errs towards keeping. */
export interface Gates extends TableGate {
  readonly sinks: readonly SinkProgress[];
}

export async function readGates(runtime: Runtime, stream: Stream): Promise<Gates> {
  // First, since a rebuild leaves the state only once it has set the table's own gate back.
  const isHeld = await needsMending(runtime.lake, stream);
  const table = await tableGate(runtime.lake, stream);
  return {
    ...table,
    ...(isHeld && { compacted: 0 }),
    sinks: await deliveryProgress(runtime, stream),
  };
}

/** The reader that has not passed a segment yet, if any. */
export function readerBehind({ compacted, sinks }: Gates, segment: number): string | undefined {
  if (compacted < segment) return 'compaction';
  const behind = sinks.find(({ cursor }) => cursor.next.segment <= segment);
  return behind && `delivery to ${behind.sink}`;
}
