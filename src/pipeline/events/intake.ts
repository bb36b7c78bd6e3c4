import { hasCode, type LakegateError } from '../../base/errors/error.ts';
import { DAY_MS } from '../../base/units.ts';
import type { Chunk } from '../../formats/chunk.ts';
import { type Stream, streamOf } from '../../lake/stream.ts';
import { streamTypeOf } from '../../lake/stream-type.ts';
import { windowMsOf } from '../../operations/config/settings/events.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { discreetMessage, sealOfSource } from '../redaction/index.ts';
import { type Rejection, requestRules, screeningOf, suppress } from '../steps.ts';
import { noteEventSeal } from '../stored-id.ts';
import type { Pipeline } from '../submission.ts';
import { identityOf } from './identity.ts';
import { Rejects } from './rejects.ts';
import { byType } from './routing.ts';
import { Share } from './share.ts';
import type { EventsReceipt, EventsScope, EventsSubmission } from './submission.ts';

const MAX_TYPES = 200;

type Refusal = Pick<Rejection, 'code' | 'message'>;

/** Sorts one request's events by the stream that each is for. */
export class Intake {
  readonly shares = new Map<Stream, Share>();
  /** By the stream in whose quarantine they are to be kept. */
  readonly rejects = new Map<Stream, Rejects>();
  /** How many events of suppressed people were dropped. */
  readonly suppressed = new Map<Stream, number>();
  readonly typeFrom: string | undefined;
  byPosition: EventsReceipt['byPosition'];
  readonly #source: string;
  readonly #targets = new Map<string, Share | Refusal>();
  #nonce: string | undefined;

  constructor(
    readonly pipeline: Pipeline,
    readonly submission: EventsSubmission,
    readonly scope: EventsScope
  ) {
    const { stream, rules, nonce } = submission;
    this.typeFrom = rules?.typeFrom ?? settingsOf(pipeline.config, stream).events?.typeFrom;
    this.#source = stream.slice(0, stream.indexOf('/'));
    this.#nonce = nonce;
  }

  readonly nonce = (): string => (this.#nonce ??= crypto.randomUUID());

  get heldBytes(): number {
    let bytes = 0;
    for (const { heldBytes } of [...this.shares.values(), ...this.rejects.values()])
      bytes += heldBytes;
    return bytes;
  }

  /** Whether events of unknown type may hold sensitive values of another stream. */
  get mayBeSensitive(): boolean {
    return this.typeFrom !== undefined && sealOfSource(this.pipeline, this.#source) !== undefined;
  }

  async add(chunk: Chunk): Promise<void> {
    const { stream } = this.submission;
    if (this.typeFrom === undefined) return this.#addTo(await this.#shareOf(stream), chunk);
    const none = { records: new Uint8Array(), lines: new Uint32Array() };
    const { rejected } = await this.#withoutSuppressed({ ...none, rejected: chunk.rejected });
    const unread = rejected.map((each) =>
      this.mayBeSensitive ? { ...each, message: discreetMessage(each) } : each
    );
    const unrouted = this.#rejectsOf(stream);
    unrouted.add(unread, chunk);
    for (const [type, own] of byType(chunk, this.typeFrom)) {
      const target = await this.#targetOf(type);
      if (target instanceof Share) {
        await this.#addTo(target, own);
        continue;
      }
      const others = await this.#withoutSuppressed(own);
      unrouted.add(
        Array.from(others.lines, (line) => ({ line, ...target })),
        others
      );
    }
  }

  async #addTo(share: Share, given: Chunk): Promise<void> {
    const { chunk, count } = await suppress(given, screeningOf(share.rules, false));
    this.#countSuppressed(share.stream, count);
    await share.add(chunk);
  }

  /** For events that have no stream, and may have been meant for any of the source. */
  async #withoutSuppressed(given: Chunk): Promise<Chunk> {
    if (given.lines.length + given.rejected.length === 0) return given;
    const { pipeline, submission, scope } = this;
    const options = { background: scope.background, reach: `${this.#source}/*` };
    const suppressor = await pipeline.suppressions?.of(pipeline, submission.stream, options);
    const { chunk, count } = await suppress(given, suppressor && { suppressor, form: 'sent' });
    this.#countSuppressed(submission.stream, count);
    return chunk;
  }

  #countSuppressed(stream: Stream, count: number): void {
    if (count > 0) this.suppressed.set(stream, (this.suppressed.get(stream) ?? 0) + count);
  }

  async #targetOf(type: string): Promise<Share | Refusal> {
    if (type === '') {
      const message = `The event has no text at ${this.typeFrom}, which is its type.`;
      return { code: 'invalid_stream', message };
    }
    const { types } = this.submission.rules ?? {};
    if (types && !types.includes(type)) {
      return { code: 'invalid_stream', message: `An event's type is one of ${types.join(', ')}.` };
    }
    const known = this.#targets.get(type);
    if (known) return known;
    if (this.#targets.size === MAX_TYPES) {
      return { code: 'invalid_stream', message: `A request holds at most ${MAX_TYPES} types.` };
    }
    const target = await this.#open(streamOf(this.#source, streamTypeOf(type)));
    this.#targets.set(type, target);
    return target;
  }

  async #open(stream: Stream): Promise<Share | Refusal> {
    try {
      await this.scope.open?.(stream);
      return await this.#shareOf(stream);
    } catch (error) {
      if (!hasCode(error, 'forbidden', 'too_many_streams', 'missing_id')) throw error;
      const { code, message } = error as LakegateError;
      return { code, message };
    }
  }

  async #shareOf(stream: Stream): Promise<Share> {
    const known = this.shares.get(stream);
    if (known) return known;
    const { pipeline, submission, scope, nonce } = this;
    const {
      id,
      firstPosition,
      sender,
      headers,
      received = pipeline.now(),
      rules: fixed = {},
    } = submission;
    const pinned = submission.contractVersion;
    const rules = await requestRules(pipeline, stream, { pinned, background: scope.background });
    if (rules.redactor) await noteEventSeal(pipeline, stream, rules.redactor.seal);
    const settings = settingsOf(pipeline.config, stream).events;
    const rule = fixed.id ?? settings?.id;
    if (rule === undefined) this.byPosition ??= { windowDays: windowMsOf(settings) / DAY_MS };
    const own = {
      identity: identityOf({ ...fixed, id: rule }, { id, firstPosition, nonce }),
      ignore: fixed.ignore,
      compare: fixed.compare,
      required: fixed.required,
      isByPosition: rule === undefined,
      origin: { received: received.toISOString(), sender, headers },
    };
    const share = new Share(stream, { ...rules, ...own }, pipeline.events, this.#rejectsOf(stream));
    this.shares.set(stream, share);
    return share;
  }

  #rejectsOf(stream: Stream): Rejects {
    const rejects = this.rejects.get(stream) ?? new Rejects();
    this.rejects.set(stream, rejects);
    return rejects;
  }
}
