import { Buffer } from 'node:buffer';
import { LakegateError } from '../base/errors/error.ts';
import { Claim } from '../base/memory.ts';
import { type KernelOptions, WORKER_LIMITS, workingBytes } from '../canonical/index.ts';
import type { CsvOptions } from './csv/plan/plan.ts';
import type { FindSchema, JsonSchema } from './schema-text.ts';
import type { FormatSettings } from './settings.ts';
import { utf8Pieces } from './text.ts';

export interface DecodeLimits extends KernelOptions {
  /** The largest payload, as sent and at each step: inflated, as UTF-8, and rewritten as JSON. */
  readonly maxBytes: number;
  /** Lifts the limits that keep CSV and YAML within a Worker's memory. */
  readonly isOutsideWorker?: boolean;
}

export type MapColumns = (
  schema: JsonSchema | undefined
) => Pick<CsvOptions, 'columnTypes' | 'fieldsOf'>;

export interface DecodeContext {
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  readonly settings: FormatSettings;
  /** The stream's contract, which types CSV columns. */
  readonly schema?: JsonSchema | undefined;
  /** Set when a mapping names and types CSV columns in place of `schema`. */
  readonly mapColumns?: MapColumns | undefined;
  readonly findSchema: FindSchema;
  /** What a later step needs beside a table's records, which have no kernel to lend it room. */
  readonly laterBytes?: number | undefined;
  /** Reads YAML's `0644` as 644 and does not refuse it, to recognize a payload that landed so. */
  readonly allowsLeadingZeros?: boolean | undefined;
  /** What fits a Worker, unless set. */
  readonly limits?: DecodeLimits | undefined;
}

export const WORKER_DECODE_LIMITS: DecodeLimits = { ...WORKER_LIMITS, maxBytes: 25 * 2 ** 20 };

/** The most that a payload may hold, however it grows as it is rewritten. */
const MOST_WORKING_BYTES = 91.5 * 2 ** 20;

/** The limits for a kernel with an input of `size`, while `heldBytes` are held beside that input. */
export function limitsBeside(heldBytes: number, size: number, limits: DecodeLimits): DecodeLimits {
  if (limits.maxOutputBytes === undefined) return limits;
  return { ...limits, maxWorkBytes: MOST_WORKING_BYTES - heldBytes - size };
}

/**
 * A body on its way to a reader. Each step replaces `bytes`, so that what the step before made can
 * be freed. The caller keeps the body as sent, and has claimed its memory.
 */
export class Payload {
  readonly limits: DecodeLimits;
  readonly #body: Uint8Array;
  readonly #claim = new Claim();
  #bytes: Uint8Array;

  constructor(body: Uint8Array, limits: DecodeLimits) {
    this.limits = limits;
    this.#body = body;
    this.#checkSize(body.length);
    this.#bytes = body;
  }

  get bytes(): Uint8Array {
    return this.#bytes;
  }

  set bytes(bytes: Uint8Array) {
    this.#checkSize(bytes.length);
    this.#bytes = bytes;
    this.#claim.shrinkTo(bytes.length);
  }

  get isAsSent(): boolean {
    return this.#bytes === this.#body;
  }

  /** The size of the body as sent, where that is held beside `bytes`. */
  get heldBeside(): number {
    return this.isAsSent ? 0 : this.#body.length;
  }

  /** Claims memory for a step that needs `total` bytes, the present `bytes` included. */
  reserve(total: number): Promise<void> {
    return this.#claim.resize(this.isAsSent ? total - this.#body.length : total);
  }

  async convertToUtf8(encoding: string): Promise<void> {
    // Each byte may become three in UTF-8, which are held in pieces and joined.
    const { length } = this.#bytes;
    await this.reserve(length + 2 * Math.min(3 * length, this.limits.maxBytes));
    const pieces: Uint8Array[] = [];
    let size = 0;
    for (const piece of utf8Pieces(this.#bytes, encoding)) {
      size += piece.length;
      this.#checkSize(size);
      pieces.push(piece);
    }
    this.bytes = Buffer.concat(pieces, size);
  }

  /**
   * Claims memory for a kernel with an input of `size`, and gives the limits that make it fit.
   * `heldBytes` is what the reader holds beside that kernel, apart from `heldBeside`.
   */
  async reserveKernel(size: number, heldBytes: number): Promise<DecodeLimits> {
    const limits = limitsBeside(this.heldBeside + heldBytes, size, this.limits);
    await this.reserve(heldBytes + workingBytes(size));
    return limits;
  }

  #checkSize(size: number): void {
    const limit = this.limits.maxBytes;
    if (size > limit) throw payloadTooLarge(`${limit} bytes`, limit);
  }
}

export function payloadTooLarge(amount: string, limit: number): LakegateError {
  const message = `The payload has more than ${amount}. Send it in smaller parts.`;
  return new LakegateError('payload_too_large', message, { details: { limit } });
}
