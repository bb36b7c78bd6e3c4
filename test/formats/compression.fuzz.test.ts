import { crc32, deflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { inflate } from '../../src/formats/compression/index.ts';
import { containerOf } from '../../src/formats/compression/signature.ts';
import { extract, listEntries, soleEntry } from '../../src/formats/compression/zip.ts';
import { xxh64 } from '../../src/formats/compression/zstd.node.ts';
import { sourceAt, startOf } from '../../src/formats/content/open.ts';
import { rangesOf } from '../../src/formats/content/source.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { damage, damaged, fields, hasProgram, zip, zstd } from './archives.ts';

const LIMIT = 2 ** 20;
const NONE = Buffer.alloc(0);

const content = fc
  .tuple(fc.stringMatching(/^[a-e,\n]{0,40}$/), fc.constantFrom(1, 1, 30))
  .map(([text, times]) => text.repeat(times));

/** The text, or undefined for a refusal by name. Any other error fails the test. */
async function outcomeOf(read: () => Uint8Array | Promise<Uint8Array>) {
  try {
    return Buffer.from(await read()).toString('latin1');
  } catch (error) {
    if (!(error instanceof LakegateError)) throw error;
    expect(error.code).toMatch(/^((invalid|unsupported)_compression|payload_too_large)$/);
    return undefined;
  }
}

/** As a batch reads a file, going on from a stored place after every chunk. */
async function readAsBatch(bytes: Uint8Array) {
  const file = rangesOf(bytes);
  const chunks: Buffer[] = [];
  for (let { position } = await startOf(file); ; ) {
    const source = sourceAt(file, position);
    const chunk = await source.next();
    if (chunk === undefined) return Buffer.concat(chunks);
    chunks.push(Buffer.from(chunk));
    source.close?.();
    position = JSON.parse(JSON.stringify(source.position));
  }
}

/** Damage may take away or repeat whole parts. It never changes one. */
const isMadeOf = (found: string, parts: string[]) =>
  found === '' ||
  parts.some((part) => part && found.startsWith(part) && isMadeOf(found.slice(part.length), parts));

const gzipMember = fc
  .tuple(content, fc.nat(31), fc.constantFrom(0, 6))
  .map(([text, flags, level]) => {
    const header = Buffer.concat([
      Buffer.of(0x1f, 0x8b, 8, flags, 0, 0, 0, 0, 0, 3),
      flags & 4 ? Buffer.of(4, 0, 0x42, 0x43, 0, 0) : NONE,
      Buffer.from(`${flags & 8 ? 'a.csv\0' : ''}${flags & 16 ? '\0' : ''}`),
    ]);
    const check = flags & 2 ? fields([2, crc32(header) & 0xffff]) : NONE;
    const trailer = fields([4, crc32(text)], [4, text.length]);
    return {
      text,
      bytes: Buffer.concat([header, check, deflateRawSync(text, { level }), trailer]),
    };
  });

test('gzip: a batch reads what zlib reads, and nothing that damage has changed', async () => {
  const members = fc.array(gzipMember, { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(members, fc.nat(3), damage, async (all, zeros, changes) => {
      const texts = all.map(({ text }) => text);
      const whole = Buffer.concat([...all.map(({ bytes }) => bytes), Buffer.alloc(zeros)]);
      const bytes = damaged(whole, changes);
      fc.pre(containerOf(bytes) === 'gzip');
      const native = await outcomeOf(() => inflate('gzip', bytes, LIMIT));
      const batch = await outcomeOf(() => readAsBatch(bytes));
      if (changes.length === 0) expect(native).toBe(texts.join(''));
      if (native !== undefined) expect(batch).toBe(native);
      if (batch !== undefined) expect(isMadeOf(batch, texts)).toBe(true);
    }),
    fuzzing(600)
  );
});

/** Moves the directory's place and size into Zip64 records. */
function asZip64(archive: Buffer) {
  const end = archive.length - 22;
  const [size, start] = [archive.readUInt32LE(end + 12), archive.readUInt32LE(end + 16)];
  const wide = (value: number) => fields([4, value], [4, 0]);
  return Buffer.concat([
    archive.subarray(0, end),
    ...[
      fields([4, 0x06064b50]),
      wide(44),
      Buffer.alloc(20),
      wide(archive.readUInt16LE(end + 10)),
      wide(size),
      wide(start),
    ],
    ...[fields([4, 0x07064b50], [4, 0]), wide(end), fields([4, 1])],
    ...[archive.subarray(end, end + 12), Buffer.alloc(8, 0xff), Buffer.alloc(2)],
  ]);
}

test('zip: a request and a batch read the file as it was packed, or refuse it', async () => {
  const archives = fc.record({
    text: content,
    method: fc.constantFrom(0, 8),
    clutter: fc.constantFrom({}, { 'd/': '', '__MACOSX/._a': '' }),
    is64: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(archives, damage, async ({ text, method, clutter, is64 }, changes) => {
      const archive = zip({ ...clutter, 'a.csv': text }, { method });
      const bytes = damaged(is64 ? asZip64(archive) : archive, changes);
      fc.pre(containerOf(bytes) === 'zip');
      for (const read of [
        async () => extract(bytes, soleEntry(await listEntries(bytes)), LIMIT),
        () => readAsBatch(bytes),
      ]) {
        expect(changes.length > 0 ? [text, undefined] : [text]).toContain(await outcomeOf(read));
      }
    }),
    fuzzing(1000)
  );
});

const SKIPPABLE = { text: '', bytes: Buffer.from('5e2a4d1803000000010203', 'hex') };

/** Raw and run-length blocks under every form of header, which no compressor writes on demand. */
const zstdFrame = fc
  .record({
    blocks: fc.array(fc.tuple(content, fc.boolean()), { minLength: 1, maxLength: 3 }),
    sizeFlag: fc.nat(3),
    isSingle: fc.boolean(),
    idFlag: fc.nat(3),
  })
  .map(({ blocks, sizeFlag: wanted, isSingle, idFlag }) => {
    const texts = blocks.map(([text, isRun]) => (isRun ? 'r'.repeat(text.length) : text));
    const text = texts.join('');
    const sizeFlag = wanted < 2 ? Number(text.length > 255) : wanted;
    const size = Buffer.alloc(8);
    size.writeUInt32LE(text.length - (sizeFlag === 1 ? 256 : 0));
    const bytes = Buffer.concat([
      fields([4, 0xfd2fb528], [1, (sizeFlag << 6) | (isSingle ? 0x20 : 0) | 4 | idFlag]),
      isSingle ? NONE : Buffer.of(0x10),
      Buffer.alloc((1 << idFlag) >> 1),
      size.subarray(0, sizeFlag === 0 ? Number(isSingle) : 1 << sizeFlag),
      ...blocks.flatMap(([{ length }, isRun], index) => [
        fields([3, (length << 3) | (isRun ? 2 : 0) | Number(index === blocks.length - 1)]),
        Buffer.from(isRun ? 'r' : texts[index]),
      ]),
      fields([4, Number(xxh64(Buffer.from(text)) & 0xffffffffn)]),
    ]);
    return { text, bytes };
  });

async function checkZstd(frame: typeof zstdFrame) {
  const frames = fc.array(fc.oneof(frame, frame, fc.constant(SKIPPABLE)), {
    minLength: 1,
    maxLength: 3,
  });
  await fc.assert(
    fc.asyncProperty(frames, damage, async (all, changes) => {
      const texts = all.map(({ text }) => text);
      const bytes = damaged(Buffer.concat(all.map(({ bytes }) => bytes)), changes);
      const found = await outcomeOf(() => inflate('zstd', bytes, LIMIT));
      if (changes.length === 0) expect(found).toBe(texts.join(''));
      else if (found !== undefined) expect(isMadeOf(found, texts)).toBe(true);
    }),
    fuzzing(600)
  );
}

test('zstd: frames of every form are read as they were packed, or refused', () =>
  checkZstd(zstdFrame));

test.skipIf(!hasProgram('zstd'))("zstd: so are the compressor's own", () => {
  const texts = fc.sample(content, { seed: 1, numRuns: 12 });
  const packed = texts.map((text) => ({ text, bytes: zstd(text, `--stream-size=${text.length}`) }));
  return checkZstd(fc.constantFrom(...packed));
});
