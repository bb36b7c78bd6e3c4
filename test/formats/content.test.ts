import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { Zip, ZipDeflate, ZipPassThrough } from 'fflate';
import { describe, expect, test } from 'vitest';
import { inspect } from '../../src/formats/content/inspect.ts';
import { sourceAt, startOf } from '../../src/formats/content/open.ts';
import { rangesOf } from '../../src/formats/content/source.ts';
import { zip } from './archives.ts';

const TEXT = Buffer.from(
  Array.from({ length: 40_000 }, (_, n) => `${n},${((n * 2654435761) >>> 0).toString(36)}\n`).join(
    ''
  )
);
const brotli = (bytes: Uint8Array) =>
  brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 3 } });

/** `stops` has each chunk read by a new source, from the position of the last as JSON. */
async function chunksOf(bytes: Uint8Array, coding: string | undefined, stops: boolean) {
  const file = rangesOf(bytes);
  const chunks: [string, number][] = [];
  let source = sourceAt(file, (await startOf(file, '', coding)).position);
  for (let chunk = await source.next(); chunk; chunk = await source.next()) {
    chunks.push([Buffer.from(chunk).toString('latin1'), source.offset]);
    if (!stops) continue;
    source.close?.();
    source = sourceAt(file, JSON.parse(JSON.stringify(source.position)));
  }
  return chunks;
}

/** What `inspect` shows of each file. */
async function inspected(bytes: Buffer, coding?: string) {
  const [files, passed]: [string[], Uint8Array[]] = [[], []];
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += 7001) yield bytes.subarray(at, at + 7001);
  }
  const newLook = () => {
    const index = files.push('') - 1;
    return (content: Uint8Array) => {
      files[index] += Buffer.from(content).toString('latin1');
    };
  };
  for await (const chunk of inspect(chunks(), coding, newLook)) passed.push(chunk);
  expect(Buffer.concat(passed).equals(bytes)).toBe(true);
  return files;
}

describe.each<[string, Buffer, string?]>([
  ['Brotli', brotli(TEXT), 'br'],
  ['Deflate', deflateSync(TEXT)],
  ['bare Deflate', deflateRawSync(TEXT), 'deflate'],
  ['gzip in gzip', gzipSync(gzipSync(TEXT))],
  ['zip in Brotli', brotli(zip({ 'a.csv': TEXT })), 'br'],
  ['Deflate in a stored zip in gzip', gzipSync(zip({ a: deflateSync(TEXT) }, { method: 0 }))],
])('%s', (_, packed, coding) => {
  test('gives the same chunks wherever it is stopped', async () => {
    const chunks = await chunksOf(packed, coding, false);
    expect(chunks.map(([text]) => text).join('') === TEXT.toString()).toBe(true);
    expect(chunks.length).toBeGreaterThan(3);
    expect(JSON.stringify(await chunksOf(packed, coding, true)) === JSON.stringify(chunks)).toBe(
      true
    );
  });

  test('is refused when it is cut short, or followed by other bytes', async () => {
    const cuts = [1, 2, 9, 70_000].map((cut) => packed.subarray(0, -cut));
    for (const bytes of [...cuts, Buffer.concat([packed, Buffer.from('\0x')])]) {
      const refusal = { code: 'invalid_compression' };
      await expect(chunksOf(bytes, coding, false)).rejects.toMatchObject(refusal);
      await expect(inspected(bytes, coding)).rejects.toMatchObject(refusal);
    }
  });

  test('is inspected as it streams', async () => {
    const files = await inspected(packed, coding);
    expect(files.map((text) => text === TEXT.toString())).toEqual([true]);
  });
});

test.each([2 ** 17 - 1, 2 ** 18 - 2, 0])(
  'content of %d bytes may end with a chunk',
  async (size) => {
    const content = TEXT.subarray(0, size);
    for (const [packed, coding] of [[brotli(content), 'br'], [deflateSync(content)]] as const) {
      const chunks = await chunksOf(packed, coding, true);
      expect(chunks.map(([text]) => text).join('') === content.toString()).toBe(true);
    }
  }
);

test('each file of an archive that was written as a stream is inspected', async () => {
  const parts: Uint8Array[] = [];
  const archive = new Zip((_, part) => parts.push(part));
  for (const [entry, content] of [
    [new ZipPassThrough('folder/'), ''],
    [new ZipDeflate('folder/a'), 'first'],
    [new ZipPassThrough('folder/b.gz'), gzipSync('second')],
  ] as const) {
    archive.add(entry);
    entry.push(Buffer.from(content), true);
  }
  archive.end();
  expect(await inspected(Buffer.concat(parts))).toEqual(['', 'first', 'second']);
});

test.each([
  ['an encrypted archive', zip({ a: 'x' }, { flags: 1 })],
  ['an unknown method', zip({ a: 'x' }, { method: 12 })],
  ['four layers', gzipSync(gzipSync(gzipSync(gzipSync('x'))))],
])('%s cannot be inspected', async (_, bytes) => {
  await expect(inspected(bytes)).rejects.toMatchObject({ code: 'unsupported_compression' });
});
