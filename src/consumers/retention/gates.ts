import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { readState, systemFolder, type Unreadable } from '../query/state.ts';
import { deliveryProgress, type SinkProgress } from '../sinks/progress.ts';
import { readAll } from './audit.ts';
import { blobsUnder } from './blobs.ts';

/** How far the readers of `raw/` have got. They only move on, so an old view errs towards keeping. */
export interface Gates {
  readonly compacted: number;
  /** The paths that compaction passed over, and that are therefore not in the query zone. */
  readonly unreadable: ReadonlySet<string>;
  readonly sinks: readonly SinkProgress[];
}

export async function readGates(runtime: Runtime, stream: Stream): Promise<Gates> {
  const { lake } = runtime;
  const { state } = await readState(lake, stream);
  const folder = `${systemFolder(stream)}unreadable/`;
  const files = state.unreadableCount > 0 ? await blobsUnder(lake, folder) : [];
  const reports = await readAll<{ blobs: Unreadable[] }>(lake, files);
  return {
    compacted: state.cursor.sequence - 1,
    unreadable: new Set(reports.flatMap(({ blobs }) => blobs.map(({ path }) => path))),
    sinks: await deliveryProgress(runtime, stream),
  };
}

/** The reader that has not passed a segment yet, if any. */
export function readerBehind({ compacted, sinks }: Gates, segment: number): string | undefined {
  if (compacted < segment) return 'compaction';
  const behind = sinks.find(({ cursor }) => cursor.next.segment <= segment);
  return behind && `delivery to ${behind.sink}`;
}
