import { crc32 } from 'node:zlib';
import type { Entry, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-reader.js';
import { LakegateError } from '../../base/errors/error.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { lazy } from '../lazy.ts';
import { damaged, tooLarge, unsupported } from './errors.ts';
import { type Codec, inflate } from './index.ts';
import { hasMark } from './signature.ts';

export interface ZipEntry {
  readonly name: string;
  /** Undefined for an entry that is stored as it is. */
  readonly codec: Codec | undefined;
  readonly crc: number;
  readonly size: number;
  readonly storedSize: number;
  /** Where its local header is in the archive. */
  readonly offset: number;
}

export const LOCAL_HEADER_BYTES = 30;
const CENTRAL_HEADER_BYTES = 46;
/** With the longest comment. */
const END_RECORD_BYTES = 22 + 0xffff;

const STORED = 0;
export const codecOfMethod: Readonly<Record<number, Codec>> = { 8: 'deflate-raw', 93: 'zstd' };

/** Folders, and what macOS and Windows put beside a user's file. */
const CLUTTER = /[/\\]$|^__MACOSX\/|(^|[/\\])(\._[^/\\]*|\.DS_Store|Thumbs\.db|desktop\.ini)$/;
const OFFICE_PART = /^(\[Content_Types\]\.xml|_rels\/\.rels|mimetype|xl\/.*\.xml|docProps\/.*)$/;

const zipJs = lazy(() => import('@zip.js/zip.js/lib/zip-core-reader.js'));

/** More than a directory of 1 MiB can list. */
const MAX_ENTRIES = 25_000;

/** All that an archive holds. `base` is the offset of `archive`, if that is only its end. */
export async function listEntries(archive: Uint8Array, base = 0): Promise<ZipEntry[]> {
  const entries: ZipEntry[] = [];
  for await (const entry of entriesOf(archive, base)) {
    const { filename: name, compressionMethod: method } = entry;
    if (!isClutter(name)) refuseUnreadableEntry(entry.encrypted, method);
    const sizes = { size: entry.uncompressedSize, storedSize: entry.compressedSize };
    const codec = codecOfMethod[method];
    entries.push({ name, codec, crc: entry.crc32 ?? 0, ...sizes, offset: entry.offset });
    if (entries.length > MAX_ENTRIES) throw unsupported('The zip archive holds too many files.');
  }
  return entries;
}

export const isClutter = (name: string): boolean => CLUTTER.test(name);

export const isWorkbook = (entries: readonly ZipEntry[]): boolean =>
  entries.some(({ name }) => /^\/?xl[/\\]workbook\.xml$/i.test(name));

/** The entries of an archive that is no workbook, without its clutter. */
export function dataEntries(entries: readonly ZipEntry[]): ZipEntry[] {
  if (entries.some(({ name }) => OFFICE_PART.test(name))) throw otherOfficeDocument();
  const files = entries.filter(({ name }) => !isClutter(name));
  if (files.length === 0) throw unsupported('The zip archive holds no file.');
  return files;
}

export function soleEntry(entries: readonly ZipEntry[]): ZipEntry {
  const [sole, other] = dataEntries(entries);
  if (other) throw new SeveralFiles();
  return sole as ZipEntry;
}

/** A batch takes this as the sign to make a batch for each file. */
export class SeveralFiles extends LakegateError {
  constructor() {
    const message =
      'The zip archive holds several files. Upload it as a file, or send each by itself.';
    super('unsupported_compression', message);
  }
}

/** Throws if the first entry already shows that the archive cannot be read. */
export function refuseByFirstEntry(head: Uint8Array): void {
  if (head.length < LOCAL_HEADER_BYTES || !hasMark(head, 'PK\x03\x04')) return;
  const local = bufferOf(head);
  const name = local.toString(
    'utf8',
    LOCAL_HEADER_BYTES,
    LOCAL_HEADER_BYTES + local.readUInt16LE(26)
  );
  if (head.length < LOCAL_HEADER_BYTES + local.readUInt16LE(26) || isClutter(name)) return;
  refuseUnreadableEntry((local.readUInt16LE(6) & 1) === 1, local.readUInt16LE(8));
  if (name === 'mimetype') throw otherOfficeDocument();
}

function refuseUnreadableEntry(isEncrypted: boolean, method: number): void {
  if (isEncrypted) throw unsupported('The zip archive is encrypted. Send it with no password.');
  if (method !== STORED && !(method in codecOfMethod)) {
    throw unsupported(`The zip archive uses compression method ${method}. Use Deflate.`);
  }
}

const otherOfficeDocument = (): LakegateError =>
  unsupported('This is an office document such as .ods, .xlsb or .docx. Save it as CSV or .xlsx.');

/** Where an entry's data begins, given the bytes from its local header on. */
export function dataOffsetOf(entry: ZipEntry, bytes: Uint8Array): number {
  if (bytes.length < LOCAL_HEADER_BYTES || !hasMark(bytes, 'PK\x03\x04')) {
    throw damaged('zip', 'an entry is missing');
  }
  const local = bufferOf(bytes);
  return entry.offset + LOCAL_HEADER_BYTES + local.readUInt16LE(26) + local.readUInt16LE(28);
}

export function extract(archive: Uint8Array, entry: ZipEntry, maxBytes: number): Uint8Array {
  const start = dataOffsetOf(entry, archive.subarray(entry.offset));
  const data = archive.subarray(start, start + entry.storedSize);
  if (entry.size > maxBytes) throw tooLarge(maxBytes);
  const content = entry.codec ? inflate(entry.codec, data, maxBytes) : data;
  if (content.length !== entry.size || crc32(content) !== entry.crc) {
    throw damaged('zip', 'the checksum does not match');
  }
  return content;
}

/** Lists an archive by its central directory, which a cut-off archive lacks. */
async function* entriesOf(archive: Uint8Array, base: number): AsyncGenerator<Entry> {
  const { ERR_EOCDR_NOT_FOUND, ZipReader } = await zipJs();
  const reader = {
    size: base + archive.length,
    async readUint8Array(offset: number, length: number): Promise<Uint8Array> {
      if (offset < base) throw damaged('zip', 'its directory is missing');
      return archive.subarray(offset - base, offset - base + length);
    },
  };
  const zip = new ZipReader(reader as Reader<unknown>, {
    // No name ever becomes a path.
    filenameValidation: 'tolerant',
    extractAppendedData: true,
    maxAppendedDataSize: archive.length - (base > 0 ? END_RECORD_BYTES : 0),
  });
  let listedBytes = 0;
  try {
    for await (const entry of zip.getEntriesGenerator()) {
      const { rawFilename, rawExtraField, rawComment } = entry;
      listedBytes +=
        CENTRAL_HEADER_BYTES + rawFilename.length + rawExtraField.length + rawComment.length;
      yield entry;
    }
  } catch (error) {
    if (error instanceof LakegateError) throw error;
    const isMissing = (error as Error).message === ERR_EOCDR_NOT_FOUND;
    throw damaged('zip', `its directory is ${isMissing ? 'missing' : 'broken'}`, error);
  }
  refuseUnlisted(zip, archive.subarray((zip.directoryOffset ?? 0) + listedBytes - base));
}

/**
 * Refuses an archive that may hold more than was listed. zip.js has a strict mode for this, but that
 * also refuses what `zip` makes of its standard input.
 */
function refuseUnlisted(zip: ZipReader<unknown>, afterEntries: Uint8Array): void {
  // Two archives, one after the other, would otherwise be read as the second.
  const hasPrefix = zip.warnings?.some(({ reason }) => reason.startsWith('prepended'));
  if (hasPrefix || zip.appendedData?.some((byte) => byte !== 0)) {
    throw damaged('zip', 'other bytes stand before or after the archive');
  }
  // A damaged count or length would hide entries.
  if (!hasMark(afterEntries, 'PK\x05\x06') && !hasMark(afterEntries, 'PK\x06\x06')) {
    throw damaged('zip', 'its directory is broken');
  }
}
