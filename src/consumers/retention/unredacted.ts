// A mark for each stream that had data when a field of it became sensitive, until that is redacted.

import { createJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { streamsIn } from '../../lake/pages.ts';
import { matchesStream, type Stream } from '../../lake/stream.ts';
import type { Advance } from '../../pipeline/runtime.ts';
import { JOURNAL } from '../../stream/commits.ts';
import { blobsUnder } from './blobs.ts';

const MARKS = 'system/unredacted/';

export const unredactedMark = (stream: Stream): string => `${MARKS}${stream}.json`;

/** Its id is a pattern that has gained a sensitive field. */
export const advance: Advance = async ({ lake }, pattern) => {
  for await (const stream of streamsIn(lake, JOURNAL)) {
    if (matchesStream(pattern, stream))
      await createJson(lake, unredactedMark(stream), { format: 1 });
  }
  return { done: true };
};

export async function unredactedStreams(lake: Lake): Promise<string[]> {
  return (await blobsUnder(lake, MARKS)).map(({ path }) =>
    path.slice(MARKS.length, -'.json'.length)
  );
}
