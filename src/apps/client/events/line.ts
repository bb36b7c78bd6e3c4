import { LakegateError } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';
import { CARRIAGE_RETURN, LINE_FEED, TAB } from '../../../canonical/ascii.ts';
import { isSpace } from '../../../canonical/minify.ts';
import { type Encoded, encode } from '../payload.ts';

/** Text and bytes are one event's JSON, and keep every digit. Any other object goes as JSON. */
export type EventPayload = string | ArrayBuffer | ArrayBufferView | object;

/** The gateway's limit for a record. */
export const MAX_EVENT_BYTES = 4 * MIB;

/** A copy of an event that is exactly one line of NDJSON, so that an answer's lines name events. */
export function lineOf(event: EventPayload): Uint8Array {
  if (event instanceof Blob || Array.isArray(event)) {
    throw new LakegateError('invalid_request', 'Send one event at a time, and no array or Blob.');
  }
  const { bytes, contentType } = encode(event) as Encoded;
  if (bytes.length > MAX_EVENT_BYTES) {
    const message = `An event holds at most ${MAX_EVENT_BYTES / MIB} MiB.`;
    throw new LakegateError('record_too_large', message);
  }
  if (isBlank(bytes)) throw new LakegateError('empty_body', 'The event is empty.');
  // `JSON.stringify` writes no line end.
  if (contentType) return bytes;
  // Like a line end, and unlike a space, a tab is white space between values and a fault in a string.
  for (const end of [LINE_FEED, CARRIAGE_RETURN]) {
    for (let at = bytes.indexOf(end); at >= 0; at = bytes.indexOf(end, at)) bytes[at] = TAB;
  }
  return bytes;
}

/** Whether the gateway passes over this line, as it does over a byte order mark. */
export function isBlank(line: Uint8Array): boolean {
  const start = line[0] === 0xef && line[1] === 0xbb && line[2] === 0xbf ? 3 : 0;
  return line.every((byte, at) => at < start || isSpace(byte));
}
