import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { deflateSync } from 'fflate';
import { expect, test } from 'vitest';
import { hasCode } from '../../src/base/errors/error.ts';
import { inflateNatively, unlessDamaged } from '../../src/formats/compression/native.ts';
import { INPUT_BYTES, Inflater } from '../../src/formats/compression/resumable/inflater.ts';
import { damage, damaged } from '../formats/archives.ts';
import { fuzzing } from '../support/fuzzing.ts';

/** Stores and restores the state after every piece. */
function inflate(data: Uint8Array) {
  const pieces: Buffer[] = [];
  let inflater = new Inflater();
  for (let at = 0; ; inflater = new Inflater(JSON.parse(JSON.stringify(inflater.state)))) {
    const { output, consumed, hasEnded } = inflater.inflate(data.subarray(at, at + INPUT_BYTES));
    pieces.push(Buffer.from(output));
    at += consumed;
    if (hasEnded) return { bytes: Buffer.concat(pieces), consumed: at };
  }
}

/** Skewed bytes give long codes, and copies of earlier stretches give every length and distance. */
function contentOf(seed: number, size: number, skew: number) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size; ) {
    if (skew > 1 && at > 0 && random() < 0.05) {
      const distance = 1 + Math.floor(random() ** 4 * Math.min(at, 32_768));
      const end = Math.min(size, at + 3 + random() ** 3 * 400);
      for (; at < end; at++) bytes[at] = bytes[at - distance];
    } else bytes[at++] = skew > 1 ? -Math.log(random()) * (40 / skew) : random() * 256;
  }
  return bytes;
}

const BOUNDS = { maxBytes: 2 ** 24, expectedBytes: 0 };
const strategies = [0, constants.Z_FIXED, constants.Z_HUFFMAN_ONLY, constants.Z_RLE];

test('gives what was deflated, however it was deflated and wherever it stops', () => {
  const cases = fc.record({
    seed: fc.nat(),
    size: fc.oneof(fc.nat(300), fc.integer({ min: 60_000, max: 500_000 })),
    skew: fc.constantFrom(1, 2, 20),
    level: fc.constantFrom(0, 1, 6, 9, 'fflate' as const),
    strategy: fc.constantFrom(...strategies),
  });
  fc.assert(
    fc.property(cases, ({ seed, size, skew, level, strategy }) => {
      const content = contentOf(seed, size, skew);
      const data =
        level === 'fflate' ? deflateSync(content) : deflateRawSync(content, { level, strategy });
      const { bytes, consumed } = inflate(Buffer.concat([data, Buffer.from('trailer')]));
      expect(bytes.equals(content)).toBe(true);
      expect(consumed).toBe(data.length);
    }),
    fuzzing(120)
  );
});

test('refuses data that is cut short anywhere', () => {
  for (const level of [0, 6]) {
    const data = deflateRawSync(contentOf(1, 700, 20), { level });
    for (let length = 0; length < data.length; length++) {
      expect(() => inflate(data.subarray(0, length))).toThrow(/damaged or cut short/);
    }
  }
});

test('agrees with zlib on damaged data that zlib reads, and otherwise ends cleanly', () => {
  const cases = fc.tuple(fc.nat(), fc.nat(3000), fc.constantFrom(...strategies), damage);
  fc.assert(
    fc.property(cases, ([seed, size, strategy, changes]) => {
      const data = damaged(deflateRawSync(contentOf(seed, size, 20), { strategy }), changes);
      let found: Buffer | undefined;
      try {
        found = inflate(data).bytes;
      } catch (error) {
        if (!hasCode(error, 'invalid_compression')) throw error;
      }
      // zlib also refuses a code that leaves some bits unused. The checksum decides there.
      const expected = unlessDamaged(() => inflateNatively('raw', inflateRawSync, data, BOUNDS));
      if (expected) expect(found?.equals(expected)).toBe(true);
    }),
    fuzzing(1500)
  );
});
