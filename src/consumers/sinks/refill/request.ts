// A store holds one version of a key. When that no longer counts, the others must be offered again.

import { crc32 } from 'node:zlib';

/** With 16 KiB, a thousand keys let fewer than one in a hundred of the others pass. */
const FILTER_BITS = 2 ** 17;

export interface RefillRequest {
  /** A Bloom filter of the keys, in base64. Unset for all keys. */
  readonly keys?: string | undefined;
  /** A batch whose rows have been offered since, and need not be read again. */
  readonly except?: string | undefined;
  /** Whether the store may hold stale rows that only a listing can find. */
  readonly sweeps?: boolean | undefined;
}

export const EVERYTHING: RefillRequest = { sweeps: true };

const bitOf = (key: string): number => crc32(key) % FILTER_BITS;

export function filterOf(keys: readonly string[]): string {
  const bits = Buffer.alloc(FILTER_BITS / 8);
  for (const bit of keys.map(bitOf)) bits[bit >> 3] = (bits[bit >> 3] as number) | (1 << (bit & 7));
  return bits.toString('base64');
}

/** False only for a key that the request is not about. */
export function keyTest({ keys }: RefillRequest): (key: string) => boolean {
  if (keys === undefined) return () => true;
  const bits = Buffer.from(keys, 'base64');
  return (key) => {
    const bit = bitOf(key);
    return ((bits[bit >> 3] as number) & (1 << (bit & 7))) !== 0;
  };
}

/** A request that covers both. */
export function joined(a?: RefillRequest, b?: RefillRequest): RefillRequest | undefined {
  if (!a || !b) return a ?? b;
  return {
    keys: a.keys && b.keys && union(a.keys, b.keys),
    except: a.except === b.except ? a.except : undefined,
    sweeps: a.sweeps || b.sweeps,
  };
}

function union(a: string, b: string): string {
  const bits = Buffer.from(a, 'base64');
  for (const [index, byte] of Buffer.from(b, 'base64').entries()) {
    bits[index] = (bits[index] as number) | byte;
  }
  return bits.toString('base64');
}
