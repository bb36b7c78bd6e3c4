import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { inflateNatively } from '../../src/formats/compression/native.ts';

test('data of exactly the limit inflates at any size, and one byte more does not', () => {
  for (let size = 3; size < 1_500_000; size = Math.ceil(size * 1.07)) {
    const bytes = gzipSync(new Uint8Array(size), { level: 1 });
    const inflate = (maxBytes: number) =>
      inflateNatively('gzip', gunzipSync, bytes, { maxBytes, expectedBytes: size });
    expect(inflate(size).length).toBe(size);
    expect(() => inflate(size - 1)).toThrow(expect.objectContaining({ code: 'payload_too_large' }));
  }
});
