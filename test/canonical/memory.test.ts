import { afterEach, describe, expect, it, vi } from 'vitest';
import {
  canonicalize,
  canonicalizeLines,
  canonicalizeRecord,
  indented,
  isCompact,
  WORKER_LIMITS,
  workingBytes,
} from '../../src/canonical/index.ts';
import { documentOf, oracleRecord, refusalOf, textOf } from './support/oracle.ts';
import { Random } from './support/random.ts';

const MiB = 2 ** 20;

/** As the gateway does it. */
function land(input: Uint8Array | string, options: object) {
  const value = canonicalize(input, { ...options, mayStayCompact: true } as object);
  if (isCompact(value)) Array.from(indented(value));
}

/** A list of `item` that comes as near to 25 MiB as it can. */
function largest(item: string, depth = 1) {
  const count = Math.floor((25 * MiB - 2 * depth - item.length) / (item.length + 1));
  return '['.repeat(depth) + `${item},`.repeat(count) + item + ']'.repeat(depth);
}

afterEach(() => vi.restoreAllMocks());

describe('a result', () => {
  it('has a buffer of its own, which no later call changes', () => {
    const first = canonicalize('{"a":1}');
    canonicalize('["something longer"]');
    expect(textOf(new Uint8Array(first.buffer))).toBe('{\n  "a": 1\n}\n');
  });

  it('that was written in place stays as it is, and so does its input', () => {
    const text = '{"b":1, "a":2}\n'.repeat(600_000);
    const input = Buffer.from(text);
    const { records, lines } = canonicalizeLines(input);
    canonicalizeLines(Buffer.from(text.replaceAll('1', '3')));
    expect(textOf(records) === '{"a":2,"b":1}\n'.repeat(600_000)).toBe(true);
    expect(lines.every((line, index) => line === index + 1)).toBe(true);
    expect(textOf(input) === text).toBe(true);
  });
});

it('holds the output to its limit, to the byte', () => {
  const list = (count: number) => `[${'{"b":[[1]],"a":2},'.repeat(count)}0]`;
  for (const text of ['[[1],[2]]', list(40_000), list(500_000)]) {
    const { length } = canonicalize(text);
    const rewrite = (maxOutputBytes: number) => canonicalize(text, { maxOutputBytes });
    expect(rewrite(length).length).toBe(length);
    expect(refusalOf(() => rewrite(length - 1))?.code).toBe('output_too_large');
    const compact = (maxOutputBytes: number) => refusalOf(() => land(text, { maxOutputBytes }));
    expect([compact(length), compact(length - 1)?.code]).toEqual([undefined, 'output_too_large']);
  }
});

it('limits how far a small input may grow, yet lets it nest to the full depth', () => {
  const nest = (core: string) => `${'{"":'.repeat(255)}[${core}]${'}'.repeat(255)}`;
  expect(canonicalize(nest('0'), WORKER_LIMITS).length).toBeGreaterThan(130_000);
  const swollen = nest(`${'0,'.repeat(20_000)}0`);
  expect(refusalOf(() => canonicalize(swollen, WORKER_LIMITS))?.code).toBe('output_too_large');
  expect(canonicalize(swollen).length).toBeGreaterThan(10_000_000);
  expect(workingBytes(12_000)).toBeLessThan(600_000);
});

it('sorts an object that is larger than the free space', () => {
  // 1e79 grows sixteenfold, so under an exact limit the output dwarfs the space left beside it.
  for (let seed = 0; seed < 40; seed++) {
    const random = new Random(seed);
    const members = random.several(3 + random.below(200), (index) => {
      const count = index < 3 ? 3000 : random.below(random.pick([2, 40, 400]));
      return `"k${random.below(1e9)}":[${random.several(count, () => `${random.below(1e3)}e76`)}]`;
    });
    const text = `{${seed % 2 ? '"a":0,' : ''}${random.shuffled(members)}}`;
    const record = oracleRecord(text);
    expect(textOf(canonicalizeRecord(text, { maxOutputBytes: record.length })) === record).toBe(
      true
    );
    const document = documentOf(text);
    expect(textOf(canonicalize(text, { maxOutputBytes: document.length })) === document).toBe(true);
  }
});

describe('the worst inputs of 25 MiB', () => {
  const tinyKeys = () =>
    Array.from(
      { length: 2_800_000 },
      (_, index) => `"${((index * 7919) % 2_800_000).toString(36)}":0`
    );

  const oneKey = () => `{${'"ab":0,'.repeat(3_000_000)}"":0}`;

  it.each([
    ['zeros', () => largest('0'), land, 56, undefined],
    ['empty arrays', () => largest('[]'), land, 56, undefined],
    ['small objects', () => largest('{"y":1,"x":2}'), land, 56, undefined],
    ['millions of keys', () => `{${tinyKeys().slice(0, 2_400_000)}}`, land, 80, undefined],
    ['one key, repeated', oneKey, land, 82, 'duplicate_key'],
    ['deep nesting', () => largest('0', 256), land, 56, 'output_too_large'],
    ['1e79', () => largest('1e79'), land, 56, 'output_too_large'],
    ['short lines', () => '[0]\n'.repeat(6 * MiB), canonicalizeLines, 80, undefined],
  ])('take no more than they have claimed: %s', (_, make, rewrite, mostMb, code) => {
    const input = Buffer.from(make());
    let claimed = workingBytes(input.length);
    const claimExcess = (bytes: number) => {
      claimed = workingBytes(input.length) + bytes;
    };
    const { Memory } = WebAssembly;
    // biome-ignore lint/complexity/useArrowFunction: it stands in for a constructor.
    const allocate = vi.spyOn(WebAssembly, 'Memory').mockImplementation(function (size) {
      expect(input.length + size.initial * 65_536).toBeLessThanOrEqual(claimed);
      return new Memory(size);
    });
    const options = { ...WORKER_LIMITS, claimExcess };
    expect(refusalOf(() => rewrite(input, options))?.code).toBe(code);
    expect(allocate).toHaveBeenCalled();
    expect(claimed / 1e6).toBeLessThan(mostMb);
  });
});
