import { Buffer } from 'node:buffer';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { linesOf } from '../../canonical/bytes.ts';
import type { Chunk } from '../../formats/chunk.ts';
import type { Rejection } from '../steps.ts';

/** What a rejected event takes beside its bytes. */
const REASON_BYTES = 400;

/** The events of one stream that did not land. Each `line` is a position in the request. */
export class Rejects {
  readonly #all: { reason: Rejection; event: Uint8Array }[] = [];
  /** With the excerpt that is yet to be made. */
  heldBytes = 0;

  get count(): number {
    return this.#all.length;
  }

  /** `sent` has the events, apart from those that could not be read and so bring their bytes. */
  add(reasons: readonly Rejection[], sent: Chunk): void {
    if (reasons.length === 0) return;
    const records = new Map(linesOf(sent.records).map((json, at) => [sent.lines[at], json]));
    for (const { line, column, code, message, violations, bytes } of reasons) {
      const event = records.get(line) ?? new Uint8Array(bytes as Uint8Array);
      const reason = { line, ...(column && { column }), code, message, violations };
      this.#all.push({ reason, event });
      this.heldBytes += REASON_BYTES + 2 * event.length;
    }
  }

  get reasons(): Rejection[] {
    return this.#sorted().map(({ reason }) => reason);
  }

  /** NDJSON with each event on the line of its position, so a replay gives it the same id. */
  get excerpt(): Uint8Array {
    let line = 1;
    const pieces = this.#sorted().flatMap(({ reason, event }) => {
      const lineFeeds = Buffer.alloc(reason.line - line, LINE_FEED);
      line = reason.line;
      return [lineFeeds, event];
    });
    return Buffer.concat([...pieces, Uint8Array.of(LINE_FEED)]);
  }

  #sorted(): { reason: Rejection; event: Uint8Array }[] {
    return this.#all.sort((one, other) => one.reason.line - other.reason.line);
  }
}
