import { retryBinding } from '../../../base/retry.ts';
import { within } from '../../../base/time.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import type { Delivery } from '../delivery.ts';
import { entryOf, groupOf, PREFIX } from './entry.ts';

export interface SpoolBinding {
  readonly env: { readonly SPOOL?: R2Bucket };
}

/** So long an isolate trusts that the spool is empty. Senders wait longer before they redeliver. */
const EMPTY_FOR_MS = 1000;
/** Trouble at R2 must not keep webhooks from a healthy lake. */
const LOOKUP_MS = 700;

const spools = new WeakMap<Pipeline, Spool>();

/** Undefined when no bucket is bound. */
export function spoolOf(host: Pipeline & SpoolBinding): Spool | undefined {
  const bucket = host.env.SPOOL;
  if (bucket && !spools.has(host)) spools.set(host, new Spool(host, bucket));
  return spools.get(host);
}

/** Keeps verified webhooks in R2 until the lake takes them. */
export class Spool {
  readonly #pipeline: Pipeline;
  readonly #bucket: R2Bucket;
  #seenEmptyAt = 0;
  #addedAt = 0;

  constructor(pipeline: Pipeline, bucket: R2Bucket) {
    this.#pipeline = pipeline;
    this.#bucket = bucket;
  }

  /** The same delivery again meets its first entry, which keeps its time. */
  async add(delivery: Delivery): Promise<void> {
    const { key, body, metadata } = entryOf(this.#pipeline, delivery);
    const onlyIf = new Headers({ 'if-none-match': '*' });
    await retryBinding(() => this.#bucket.put(key, body, { customMetadata: metadata, onlyIf }));
    this.#addedAt = Date.now();
  }

  /** Whether a delivery with this id waits here, which a redelivery must not overtake. */
  async hasWaiting(delivery: Delivery): Promise<boolean> {
    const isFresh = Date.now() - this.#seenEmptyAt < EMPTY_FOR_MS;
    if (isFresh && this.#seenEmptyAt > this.#addedAt) return false;
    return within(LOOKUP_MS, this.#lookUp(delivery)).catch(() => false);
  }

  async #lookUp(delivery: Delivery): Promise<boolean> {
    const asked = Date.now();
    if (await hasEntries(this.#bucket))
      return hasEntries(this.#bucket, groupOf(this.#pipeline, delivery));
    this.#seenEmptyAt = asked;
    return false;
  }
}

export async function hasEntries(bucket: R2Bucket, prefix = PREFIX): Promise<boolean> {
  const { objects, truncated } = await bucket.list({ prefix, limit: 1 });
  return objects.length > 0 || truncated;
}
