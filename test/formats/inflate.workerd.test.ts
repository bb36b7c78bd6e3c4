import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { inflate } from '../../src/formats/compression/index.ts';

const TEXT = Array.from({ length: 40 }, (_, n) => `{"n":${n * 7919}}\n`).join('');
const DAMAGED = expect.objectContaining({ code: 'invalid_compression' });

describe.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', brotliCompressSync],
] as const)("%s in workerd's own zlib", (codec, pack) => {
  const packed = pack(TEXT);
  const read = (...parts: Uint8Array[]) =>
    Buffer.from(inflate(codec, Buffer.concat(parts), TEXT.length)).toString();

  test('is read up to the limit, padded or not', () => {
    expect([read(packed), read(packed, Buffer.alloc(20))]).toEqual([TEXT, TEXT]);
    expect(() => read(pack(`${TEXT} `))).toThrow(`${TEXT.length} bytes`);
  });

  test('is refused when cut anywhere, or followed by other bytes', () => {
    for (let end = 1; end < packed.length; end++) {
      expect(() => read(packed.subarray(0, end)), `cut at ${end}`).toThrow(DAMAGED);
    }
    for (const rest of ['x', '\0x', '\0x\0\0\0\0\0\0\0\0\0', '\x1f']) {
      expect(() => read(packed, Buffer.from(rest))).toThrow(DAMAGED);
    }
    expect(() => read(packed, Buffer.alloc(1), packed)).toThrow('other bytes');
  });
});

test('every gzip member is read in workerd', () => {
  const members = Buffer.concat(['a', '', 'b'].map((text) => gzipSync(text)));
  expect(Buffer.from(inflate('gzip', members, 2)).toString()).toBe('ab');
});
