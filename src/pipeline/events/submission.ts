import * as z from 'zod';
import type { Stream } from '../../lake/stream.ts';
import { type Receipt, receiptSchema } from '../receipt.ts';
import type { Payload, Scope } from '../submission.ts';
import type { EventRules } from './rules.ts';

/** Events as every way in hands them to the pipeline. */
export interface EventsSubmission extends Payload {
  readonly stream: Stream;
  /** The request's id. */
  readonly id?: string | undefined;
  /** Set for a part of a longer sequence under this id: the position of its first event in that. */
  readonly firstPosition?: number | undefined;
  /** The name of the key or webhook source that it came with. */
  readonly sender: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** When it first arrived, if that was earlier than now. */
  readonly received?: Date | undefined;
  readonly rules?: EventRules | undefined;
  /** Set for rejected events from quarantine. Each is on the line of its position in the request. */
  readonly isExcerpt?: boolean | undefined;
  /** Random ids start with this. Work that may be repeated, such as a replay, fixes it. */
  readonly nonce?: string | undefined;
}

export type EventCounts = Record<'created' | 'duplicate' | 'quarantined', number>;

export interface EventsScope extends Scope {
  /** For each stream that events are routed to. If it refuses, those events are rejected. */
  open?(stream: Stream): Promise<void>;
  /** The patterns of the sender's key. Quarantine notes them, so that a replay keeps to them. */
  readonly senderStreams?: readonly string[] | undefined;
  /** Is told what became of each stream's events. */
  count?(stream: Stream, counts: EventCounts): void;
}

export const eventsReceiptSchema = z
  .object({
    created: z.int().describe('New events, which are now in the lake'),
    duplicates: z.int().describe('Events that were there already'),
    suppressed: receiptSchema.shape.suppressed,
    rejectedCount: z.int(),
    rejected: receiptSchema.shape.rejected.unwrap().describe('The first 1,000 rejected events'),
    quarantine: z.array(z.string()).optional().describe('Where the rejected events are kept'),
    byPosition: z
      .object({ windowDays: z.int() })
      .optional()
      .describe(
        'With `firstPosition`: set when the events are known by their positions, and for how long'
      ),
  })
  .meta({ id: 'EventsReceipt' });

export type EventsReceipt = z.infer<typeof eventsReceiptSchema>;

/** For events that are answered as one payload is. */
export function statusOf({ created, duplicates, suppressed }: EventsReceipt): Receipt['status'] {
  if (created > 0) return 'created';
  return suppressed && duplicates === 0 ? 'suppressed' : 'already_exists';
}
