import * as z from 'zod';
import type { Lake, ListOptions, Page } from '../../lake/lake.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { BATCHES, countdown } from './log.ts';

export const missedSchema = z.object({
  stream: z.string(),
  due: z.string(),
  deadline: z.string().describe('When the grace ran out'),
});

export type Missed = z.infer<typeof missedSchema>;

const folderOf = (stream: Stream): string => `${BATCHES}missed/${stream}/`;

/** Reports a missed delivery to the journal, the API and the log. A repeat adds nothing. */
export async function keepMissed(
  { lake, journal }: Runtime,
  stream: Stream,
  dueAt: Date,
  deadlineAt: Date
): Promise<void> {
  const data = { due: dueAt.toISOString(), deadline: deadlineAt.toISOString() };
  const path = `${folderOf(stream)}${countdown(data.due)}`;
  const options = { contentType: 'application/json', metadata: { format: '1', ...data } };
  const kept = await lake.create(path, Buffer.from(JSON.stringify(data)), options);
  if (kept.created) console.log(JSON.stringify({ event: 'delivery.missed', stream, ...data }));
  const event = { kind: 'delivery.missed', subject: data.due, time: data.deadline, data } as const;
  await journal.append(stream, [event]);
}

/** Newest first. */
export async function listMissed(
  lake: Lake,
  stream: Stream,
  options: ListOptions
): Promise<Page<Missed>> {
  const { items, cursor } = await lake.list(folderOf(stream), options);
  return {
    items: items.map(({ path, metadata }) => {
      refuseNewer(path, metadata.format);
      return missedSchema.parse({ ...metadata, stream });
    }),
    cursor,
  };
}
