import { OPEN_ARRAY, OPEN_OBJECT } from '../../canonical/ascii.ts';
import { contentStart } from '../../formats/text.ts';
import type { Stream } from '../../lake/stream.ts';
import { maskSecrets } from '../../operations/access/secret.ts';
import { SEGMENT_TYPES, type SegmentType } from '../../operations/access/write-key.ts';
import { ingestEvents, refuseEvents } from '../../pipeline/events/land.ts';
import type { EventRules } from '../../pipeline/events/rules.ts';
import type { EventsReceipt, EventsScope } from '../../pipeline/events/submission.ts';
import { isRefusal } from '../../pipeline/refusal.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import { segmentLines } from './segment-calls.ts';

const RULES: EventRules = {
  id: '/messageId',
  isIdOptional: true,
  // The browser SDK counts its retries in `_metadata`.
  ignore: ['sentAt', '_metadata'],
  typeFrom: '/type',
  types: SEGMENT_TYPES,
};

/** At each attempt, the browser SDK fills these in from whoever is identified by then. */
const BROWSER_RULES: EventRules = {
  ...RULES,
  ignore: [...(RULES.ignore ?? []), 'userId', 'previousId'],
};

export interface SegmentCalls {
  readonly name: SegmentType | 'batch';
  /** Whether it came by one of the browser SDK's routes. */
  readonly isFromBrowser: boolean;
  /** UTF-8. The keys in it are overwritten. */
  readonly body: Uint8Array;
  readonly stream: Stream;
  readonly sender: string;
  /** Of the calls, once each has the batch's context. */
  readonly maxBytes: number;
}

/** Lands a request of Segment's tracking API, each call in the stream of its type. */
export async function landSegmentCalls(
  pipeline: Pipeline,
  { name, isFromBrowser, body, stream, sender, maxBytes }: SegmentCalls,
  scope: EventsScope
): Promise<EventsReceipt> {
  const origin = { stream, sender, rules: isFromBrowser ? BROWSER_RULES : RULES };
  // An error can quote the text, and quarantine keeps it.
  maskSecrets(body);
  let lines: Uint8Array;
  try {
    lines = await segmentLines(body, name, maxBytes);
  } catch (error) {
    if (!isRefusal(error) || !opensAsJson(body)) throw error;
    const kept = { ...origin, body, contentType: 'application/json; charset=utf-8' };
    throw await refuseEvents(pipeline, kept, scope, error);
  }
  if (lines.length === 0) return { created: 0, duplicates: 0, rejectedCount: 0, rejected: [] };
  const contentType = 'application/x-ndjson; charset=utf-8';
  return ingestEvents(pipeline, { ...origin, body: lines, contentType }, scope);
}

/** Anything else, such as Base64 or UTF-16 with no mark, may hold a key that was not masked. */
function opensAsJson(body: Uint8Array): boolean {
  const start = contentStart(body);
  return (body[start] === OPEN_OBJECT || body[start] === OPEN_ARRAY) && body[start + 1] !== 0;
}
