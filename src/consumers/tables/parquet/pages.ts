import { constants, crc32, deflateRawSync, gzipSync } from 'node:zlib';
import type { PageHeader } from 'hyparquet/src/types.js';
import { ByteWriter } from 'hyparquet-writer';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';

/** Native gzip is faster than Snappy in JavaScript, and makes files a third smaller. */
export type Codec = 'GZIP' | 'UNCOMPRESSED';

export type PageKind = Omit<PageHeader, 'uncompressed_page_size' | 'compressed_page_size'>;

/** A page with its header. */
export interface Page {
  readonly size: number;
  readonly uncompressedSize: number;
  parts(): Iterable<Uint8Array>;
}

/** The lowest at which zlib looks for long matches. At 3, webhooks take nearly twice the space. */
const LEVEL = 4;

/** RFC 1952: deflate, with no name and no time. */
const GZIP_HEADER = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff);
const LAST_EMPTY_BLOCK = 0x03;

/** It keeps no view of `content`. */
export function pageOf(kind: PageKind, content: Uint8Array, codec: Codec): Page {
  // zlib's result can be a view of a larger buffer.
  const body = new Uint8Array(codec === 'GZIP' ? gzipSync(content, { level: LEVEL }) : content);
  return withHeader(kind, content.length, body.length, () => [body]);
}

/**
 * A gzip page that is too large to hold beside its record and the file. So it is compressed once to
 * learn its size, and again straight into the file.
 */
export function largePageOf(kind: PageKind, slices: () => Iterable<Uint8Array>): Page {
  let contentSize = 0;
  let size = 0;
  for (const slice of slices()) contentSize += slice.length;
  for (const part of gzipped(slices())) size += part.length;
  return withHeader(kind, contentSize, size, () => gzipped(slices()));
}

function withHeader(kind: PageKind, contentSize: number, size: number, body: Page['parts']): Page {
  const header = new ByteWriter(32);
  writePageHeader(header, {
    ...kind,
    uncompressed_page_size: contentSize,
    compressed_page_size: size,
  });
  return {
    size: header.index + size,
    uncompressedSize: header.index + contentSize,
    *parts() {
      yield header.getBytes();
      yield* body();
    },
  };
}

/** One gzip member, since some readers stop after the first. */
function* gzipped(slices: Iterable<Uint8Array>): Generator<Uint8Array> {
  let checksum = 0;
  let size = 0;
  yield GZIP_HEADER;
  for (const slice of slices) {
    checksum = crc32(slice, checksum);
    size += slice.length;
    yield deflateRawSync(slice, { level: LEVEL, finishFlush: constants.Z_SYNC_FLUSH });
  }
  const end = new ByteWriter(10);
  end.appendBytes(Uint8Array.of(LAST_EMPTY_BLOCK, 0));
  end.appendUint32(checksum);
  end.appendUint32(size);
  yield end.getBytes();
}
