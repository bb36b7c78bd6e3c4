import { expect, it } from 'vitest';
import { canonicalize, canonicalizeRecord } from '../../src/canonical/index.ts';
import vectors from './fixtures/form-1.json';

it.each(vectors)('gives the golden bytes in workerd: $name', ({ input, document }) => {
  expect(new TextDecoder().decode(canonicalize(input))).toBe(document);
});

it('works in place on a large input, and gives a result that a response can carry', async () => {
  const output = canonicalizeRecord(`[${'0, '.repeat(4_500_000)}1]`);
  expect(output.buffer.byteLength).toBeLessThan(1.25 * 13_500_000);
  expect(await new Response(output).json()).toHaveLength(4_500_001);
});

it.each([200_000, 800_000])('copies a list of %i out, so that its kernel can go', (count) => {
  const output = canonicalize(`[${'"abc",'.repeat(count)}0]`);
  const text = new TextDecoder().decode(output);
  canonicalize(`[${'"xyz",'.repeat(count)}0]`);
  expect(output.buffer.byteLength).toBe(output.length);
  expect(new TextDecoder().decode(output) === text).toBe(true);
});

it("keeps to a Worker's limits unless told otherwise", () => {
  const swollen = `${'['.repeat(200)}${'0,'.repeat(10_000)}0${']'.repeat(200)}`;
  expect(() => canonicalize(swollen)).toThrow(
    expect.objectContaining({ code: 'output_too_large' })
  );
  expect(canonicalize(swollen, {}).length).toBeGreaterThan(4_000_000);
});
