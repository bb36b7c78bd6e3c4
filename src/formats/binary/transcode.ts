import { Claim } from '../../base/memory.ts';
import { type CanonicalOptions, workingBytes } from '../../canonical/index.ts';
import {
  type DecodeContext,
  limitsBeside,
  payloadTooLarge,
  WORKER_DECODE_LIMITS,
} from '../payload.ts';
import { NO_ROOM, SLACK, Writer } from './writer.ts';

export interface MemoryContext extends Pick<DecodeContext, 'limits'> {
  /** What the request holds beside the decoder's input, such as a compressed body. */
  readonly heldBytes?: number;
}

/** Writes JSON and has the kernel read it, with no `await` between. It may run more than once. */
export type Job<Result> = (out: Writer, limits: CanonicalOptions) => Result;

/** Binary data lacks keys and digits, so its JSON is usually up to so many times as large. */
export const USUAL_GROWTH = 6;

/** Too little to be worth a claim on memory. */
const UNCLAIMED_BYTES = 32 * 1024;
const SHARED_BYTES = 256 * 1024;
let shared: Writer | undefined;

/**
 * Gives a job a buffer for its JSON, and larger ones until that fits. A decoder cannot wait for
 * memory in the middle of a value, so each buffer is claimed beforehand. `inputBytes` says how much
 * input the job may hold beside a buffer of some capacity.
 */
export async function transcode<Result>(
  inputBytes: (capacity: number) => number,
  likelyBytes: number,
  { limits: given = WORKER_DECODE_LIMITS, heldBytes = 0 }: MemoryContext,
  job: Job<Result>
): Promise<Result> {
  const { maxBytes } = given;
  const buffer = new Claim();
  for (let size = Math.max(likelyBytes, SHARED_BYTES); ; size *= 4) {
    const capacity = Math.min(size, maxBytes);
    const held = heldBytes + inputBytes(capacity);
    let limits = given;
    let out: Writer;
    if (capacity === SHARED_BYTES) {
      shared ??= new Writer(new Uint8Array(SHARED_BYTES + SLACK));
      out = shared;
      out.at = 0;
    } else {
      const length = capacity + SLACK;
      // The last buffer is gone. Waiters that each kept theirs could block one another.
      buffer.shrinkTo(0);
      limits = limitsBeside(held, length, given);
      await buffer.resize(inputBytes(capacity) - inputBytes(0) + workingBytes(length));
      out = new Writer(new Uint8Array(length));
    }
    try {
      const result = job(out, limits);
      if (out === shared && out.at > UNCLAIMED_BYTES) {
        await buffer.resize(workingBytes(out.at));
      }
      return result;
    } catch (error) {
      if (error !== NO_ROOM) throw error;
      if (capacity === maxBytes) throw payloadTooLarge(`${maxBytes} bytes once decoded`, maxBytes);
    }
  }
}
