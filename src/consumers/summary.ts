import type { Stream } from '../lake/stream.ts';
import type { Advance } from '../pipeline/runtime.ts';
import { writeSummary } from '../stream/summaries.ts';

/** Its id is a stream and the last version of a block. As a job, it holds up no commit. */
export const advance: Advance = async ({ lake }, id) => {
  const [stream, last] = id.split(' ');
  await writeSummary(lake, stream as Stream, Number(last));
  return { done: true };
};
