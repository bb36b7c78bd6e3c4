// The event ids of each block of commits, so that a lost index is rebuilt in few reads.

import { createJson, readJson } from '../lake/json-blob.ts';
import type { Lake } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import type { Progress } from '../operations/jobs/job.ts';
import { type Commit, commitsBetween, JOURNAL } from './commits.ts';
import { eventId } from './event.ts';

export const BLOCK = 128;

interface Summary {
  readonly format: 1;
  /** The times of the block's first and last commit. */
  readonly from: string;
  readonly to: string;
  /** Joined: as an array, they would take three times the memory. */
  readonly ids: string;
}

const pathOf = (stream: Stream, last: number): string =>
  `${JOURNAL}${stream}/summaries/${last}.json`;

export const idsOf = (stream: Stream, { events }: Commit): string =>
  events.map((event) => eventId(stream, event)).join('');

/** Of the block that ends at this version. A block can lack one. */
export async function readSummary(
  lake: Lake,
  stream: Stream,
  last: number
): Promise<Summary | undefined> {
  return (await readJson<Summary>(lake, pathOf(stream, last)))?.value;
}

export async function writeSummary(lake: Lake, stream: Stream, last: number): Promise<void> {
  if (await lake.head(pathOf(stream, last))) return;
  const times: string[] = [];
  let ids = '';
  for await (const commit of commitsBetween(lake, stream, last - BLOCK + 1, last)) {
    times.push(commit.time);
    ids += idsOf(stream, commit);
  }
  await createJson(lake, pathOf(stream, last), {
    format: 1,
    from: times[0],
    to: times.at(-1),
    ids,
  });
}

/** The job's id is a stream and the last version of a block. As a job, it holds up no commit. */
export async function advance({ lake }: { lake: Lake }, id: string): Promise<Progress> {
  const [stream, last] = id.split(' ');
  await writeSummary(lake, stream as Stream, Number(last));
  return { done: true };
}
