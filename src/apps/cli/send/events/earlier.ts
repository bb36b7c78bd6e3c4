// Where events are known by their positions, the gateway notices an edit only as it takes the events
// that have moved, and a repeat only within its window. A note of each run tells both beforehand.

import { crc32 } from 'node:zlib';
import { LakegateError } from '../../../../base/errors/error.ts';
import { DAY_MS, HOUR_MS } from '../../../../base/units.ts';
import type { FoundEvent } from './split.ts';

/** Beyond these, a rejected event counts as sent, and mending it as an edit. */
const MAX_REJECTED = 100_000;

/** What has been sent of one input. It holds no event, URL or key. */
export interface Sent {
  readonly format: 1;
  /** When its first run began, in milliseconds. */
  readonly since: number;
  readonly windowDays: number;
  readonly count: number;
  /** The positions that hold no event at the gateway, and may change. */
  readonly rejected: readonly number[];
  /** Of the events at the other positions. */
  readonly checksum: number;
}

export interface Counted {
  readonly position: number;
  readonly checksum: number;
}

/** A checksum of events and their positions, from which one can be taken out again. */
export class Tally {
  count = 0;
  checksum = 0;
  readonly rejected: number[] = [];

  add(json: Uint8Array): Counted {
    const position = ++this.count;
    // A CRC is linear, so a plain sum could miss that two events have changed places.
    const checksum = Math.imul(crc32(json, position >>> 0), 2 * position + 1);
    this.checksum = (this.checksum + checksum) | 0;
    return { position, checksum };
  }

  reject({ position, checksum }: Counted): void {
    if (this.rejected.length === MAX_REJECTED) return;
    this.rejected.push(position);
    this.checksum = (this.checksum - checksum) | 0;
  }
}

export function refuseIfForgotten({ since, windowDays }: Sent): void {
  // The hour is for the run itself, and for the clocks.
  if (Date.now() < since + windowDays * DAY_MS - HOUR_MS) return;
  throw new LakegateError(
    'id_conflict',
    `An input of this name was sent on ${dayOf(since)}, and the stream remembers events for ${windowDays} days, so nothing was sent now. Send only what is new, with another --id.`
  );
}

/** Passes a file that has grown, or whose rejected events have been mended where they stand. */
export async function refuseIfEdited(sent: Sent, events: AsyncIterable<FoundEvent>): Promise<void> {
  const rejected = new Set(sent.rejected);
  const tally = new Tally();
  for await (const { json } of events) {
    const counted = tally.add(json);
    if (rejected.has(counted.position)) tally.reject(counted);
    if (tally.count === sent.count) break;
  }
  if (tally.checksum === sent.checksum) return;
  throw new LakegateError(
    'id_conflict',
    `It does not start with the ${sent.count} events that were sent under its name since ${dayOf(sent.since)}, so nothing was sent now. ${EDIT_ADVICE}`
  );
}

export const EDIT_ADVICE =
  'If it is another input, give it its own --id. If it was edited, send only what is new, with another --id.';

const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);
