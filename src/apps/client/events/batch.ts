import { LINE_FEED } from '../../../canonical/ascii.ts';
import type { EventsReceipt, Violation } from '../receipt.ts';
import { SendError } from '../send-error.ts';

/** Below this, gzip saves less than a packet. */
const MIN_COMPRESSED_BYTES = 1024;

/** All that `sendEvents` needs to send a batch, or to send it again. */
export interface EventsRequest<Body = Uint8Array> {
  readonly id: string;
  readonly firstPosition: number;
  readonly contentType: string;
  readonly contentEncoding?: string | undefined;
  readonly body: Body;
}

/** An event that the gateway keeps in quarantine. */
export interface RejectedEvent<Context = void> {
  /** Its JSON, as it was sent. */
  readonly event: string;
  /** What was given to `send` beside it. */
  readonly context: Context;
  readonly code: string;
  readonly message: string;
  readonly column?: number | undefined;
  readonly violations?: readonly Violation[] | undefined;
  readonly quarantine: readonly string[];
}

export type Post = (request: EventsRequest, signal: AbortSignal) => Promise<EventsReceipt>;

export interface Delivered<Context> {
  readonly created: number;
  readonly duplicates: number;
  readonly suppressed?: number;
  readonly rejected: readonly RejectedEvent<Context>[];
}

/** The events of one request. */
export class Batch<Context> {
  bytes = 0;
  readonly #lines: Uint8Array[] = [];
  readonly #contexts: Context[] = [];

  constructor(
    /** How many events its sender took before these. */
    readonly offset: number,
    private readonly identity: Pick<EventsRequest, 'id' | 'firstPosition'>
  ) {}

  get count(): number {
    return this.#lines.length;
  }

  add(line: Uint8Array, context: Context): void {
    this.#lines.push(line);
    this.#contexts.push(context);
    this.bytes += line.length + 1;
  }

  request(): EventsRequest<Uint8Array<ArrayBuffer>> {
    const body = new Uint8Array(this.bytes);
    let at = 0;
    for (const line of this.#lines) {
      body.set(line, at);
      at += line.length;
      body[at++] = LINE_FEED;
    }
    return { ...this.identity, contentType: 'application/x-ndjson; charset=utf-8', body };
  }

  /** Throws unless the gateway has accounted for every event. */
  async deliver(post: Post, signal: AbortSignal): Promise<Delivered<Context>> {
    let receipt: EventsReceipt;
    try {
      receipt = await post(await compressed(this.request()), signal);
    } catch (error) {
      const kept = error instanceof SendError && error.details?.quarantine;
      if (!kept) throw error;
      // The gateway has refused the request as a whole, and keeps it.
      const reason = {
        code: error.code,
        message: error.message,
        quarantine: [kept].flat() as string[],
      };
      const rejected = this.#lines.map((_, index) => ({ ...reason, ...this.#eventAt(index) }));
      return { created: 0, duplicates: 0, rejected };
    }
    const { id, created, duplicates, suppressed = 0, quarantine = [] } = receipt;
    const known = receipt.rejected.filter(({ line }) => line >= 1 && line <= this.count);
    if (created + duplicates + suppressed + known.length !== this.count) {
      const message = `The answer does not account for the ${this.count} events that were sent.`;
      throw new SendError('unexpected_answer', message, { id, status: 200 });
    }
    const rejected = known.map(({ line, message, ...reason }) => ({
      ...reason,
      // That line is the request's, which the caller never saw.
      message: message.replace(/ at line \d+, column/, ' at column'),
      quarantine,
      ...this.#eventAt(line - 1),
    }));
    return { created, duplicates, suppressed, rejected };
  }

  #eventAt(index: number): Pick<RejectedEvent<Context>, 'event' | 'context'> {
    const event = new TextDecoder().decode(this.#lines[index]);
    return { event, context: this.#contexts[index] as Context };
  }
}

async function compressed(request: EventsRequest<Uint8Array<ArrayBuffer>>): Promise<EventsRequest> {
  if (request.body.length < MIN_COMPRESSED_BYTES) return request;
  const gzip = new Blob([request.body]).stream().pipeThrough(new CompressionStream('gzip'));
  const body = new Uint8Array(await new Response(gzip).arrayBuffer());
  return { ...request, contentEncoding: 'gzip', body };
}
