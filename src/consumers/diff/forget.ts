import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { emptyState, withIndex } from '../history/store.ts';
import { removeSpillsOf } from './rows/spill.ts';

/**
 * For erasure, once the records are gone from `raw/`. Removes the working files of the stream's
 * batch diffs, which hold rows, and its history index, which is then made again from what is left.
 */
export async function forgetInDiffs({ lake, startJob }: Runtime, stream: Stream): Promise<void> {
  await removeSpillsOf(lake, stream);
  await withIndex(lake, stream, (index) => index.commit(emptyState(index.state.key)));
  await startJob('history', stream);
}
