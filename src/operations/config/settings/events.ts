import * as z from 'zod';
import { DAY_MS } from '../../../base/units.ts';
import { jsonPointer } from './redaction.ts';

const DEFAULT_WINDOW_DAYS = 7;
/** A write and its bookkeeping cost 14 dollars a million, whatever its size. */
const DEFAULT_WRITES_A_SECOND = 60;
export const MAX_SHARDS = 256;

export const eventSettings = z.strictObject({
  id: z
    .union([z.enum(['digest', 'none']), jsonPointer, z.array(jsonPointer).min(1).max(8)], {
      error: 'Write a JSON Pointer such as /event_id, a list of them, "digest" or "none"',
    })
    .optional()
    .describe("Each event's id. By default, the request's id and the event's position"),
  typeFrom: jsonPointer.optional().describe("The field that names each event's type"),
  windowDays: z.int().min(1).max(365).optional().describe('How long an id is remembered'),
  shards: z.int().min(1).max(MAX_SHARDS).optional(),
  writesASecond: z.int().min(1).max(400).optional().describe('Of all shards together'),
});

export type EventSettings = z.infer<typeof eventSettings>;

export const windowMsOf = ({ windowDays = DEFAULT_WINDOW_DAYS }: EventSettings = {}): number =>
  windowDays * DAY_MS;

/** The pause between the starts of two writes of one shard, unless a segment is full. */
export function writePauseMs(settings: EventSettings | undefined, shards: number): number {
  return (1000 * shards) / (settings?.writesASecond ?? DEFAULT_WRITES_A_SECOND);
}
