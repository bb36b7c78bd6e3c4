import type { Stream } from '../../../lake/stream.ts';
import { eventId, type JournalEvent } from '../../../stream/event.ts';
import type { Item, Tally } from '../sending.ts';

export interface Notice extends Item {
  readonly id: string;
  readonly type: string;
  /** A CloudEvent in structured mode. */
  readonly body: string;
}

export const CLOUD_EVENT = 'application/cloudevents+json; charset=utf-8';

export const timeOf = (event: JournalEvent): string =>
  event.kind === 'payload.landed' ? event.received : event.time;

export function noticeOf(stream: Stream, event: JournalEvent, name: string): Notice {
  const id = eventId(stream, event);
  const type = `lakegate.${event.kind}`;
  const { subject, data } = contentOf(event);
  const body = JSON.stringify({
    specversion: '1.0',
    id,
    source: `/streams/${stream}`,
    type,
    subject,
    time: timeOf(event),
    datacontenttype: 'application/json',
    data: { stream, ...data },
  });
  return { name, about: subject, id, type, body };
}

function contentOf(event: JournalEvent): { subject: string; data: object } {
  if (event.kind !== 'payload.landed') return event;
  const { id, path, digest, contract, headers, events } = event;
  return { subject: path, data: { id, path, digest, contract, headers, events } };
}

/** Refuses the notices that no message of the sink could hold, and gives the rest. */
export function thatFit(notices: readonly Notice[], maxBytes: number, tally: Tally): Notice[] {
  for (const notice of notices) {
    if (Buffer.byteLength(notice.body) <= maxBytes) continue;
    tally.refused.set(notice, `The notice is larger than the sink's ${maxBytes} bytes.`);
  }
  return notices.filter(tally.isOpen);
}
