import { decompressPage, readDataPage } from 'hyparquet/src/datapage.js';
import { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import { getMaxRepetitionLevel } from 'hyparquet/src/schema.js';
import { readVarInt } from 'hyparquet/src/thrift.js';
import type {
  ColumnDecoder,
  CompressionCodec,
  DecodedArray,
  Encoding,
  PageHeader,
} from 'hyparquet/src/types.js';
import { compressors } from './pages.ts';
import type { Leaf } from './schema.ts';

export interface SplitPage {
  /** Each is empty where the column has only one such level. */
  readonly repetitions: Uint8Array;
  readonly definitions: Uint8Array;
  /** The values, inflated and still encoded, and how many they are. */
  readonly bytes: Uint8Array;
  readonly count: number;
}

const MAX_MINIBLOCKS = 2 ** 16;

const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView =>
  new DataView(buffer, byteOffset, length);

/** Parts the levels of a page of any kind from its values. Throws if it is damaged. */
export function splitPage(
  page: Uint8Array,
  header: PageHeader,
  codec: CompressionCodec,
  leaf: Leaf
): SplitPage {
  const { data_page_header: first, data_page_header_v2: second } = header;
  const size = header.uncompressed_page_size;
  let rest = second ? page : decompressPage(page, size, codec, compressors);
  const entries = (first ?? second ?? header.dictionary_page_header)?.num_values ?? 0;
  const levels = (most: number, stated?: number, encoding: Encoding = 'RLE'): Uint8Array => {
    const hasLevels = most > 0 && !!(first ?? second);
    if (hasLevels && encoding !== 'RLE') throw new RangeError('Levels are not in runs');
    const start = first && hasLevels ? 4 : 0;
    const end = start + (start > 0 ? viewOf(rest).getUint32(0, true) : (stated ?? 0));
    const into = new Uint8Array(hasLevels ? entries : 0);
    readRuns(rest.subarray(start, end), 32 - Math.clz32(most), into);
    rest = rest.subarray(end);
    return into;
  };
  const repetitions = levels(
    getMaxRepetitionLevel(leaf.schemaPath),
    second?.repetition_levels_byte_length,
    first?.repetition_level_encoding
  );
  const definitions = levels(
    leaf.definition,
    second?.definition_levels_byte_length,
    first?.definition_level_encoding
  );
  let count = entries;
  for (const level of definitions) if (level !== leaf.definition) count--;
  // A page of nulls may have no bytes after its levels, which no codec reads.
  if (second && second.is_compressed !== false && count > 0) {
    rest = decompressPage(rest, size - (page.length - rest.length), codec, compressors);
  }
  return { repetitions, definitions, bytes: rest, count };
}

/** The places of a page's values in a dictionary of `size`. */
export function indexesOf(
  { bytes, count }: SplitPage,
  size: number
): Uint8Array | Uint16Array | Uint32Array {
  const width = bytes[0] ?? 0;
  const indexes = new (width <= 8 ? Uint8Array : width <= 16 ? Uint16Array : Uint32Array)(count);
  if (width > 0) readRuns(bytes.subarray(1), width, indexes);
  for (const index of indexes) if (index >= size) throw new RangeError('No such entry');
  return indexes;
}

export function valuesOf(
  { bytes, count }: SplitPage,
  encoding: Encoding,
  element: Leaf['element']
): DecodedArray {
  if (count === 0) return [];
  if (encoding === 'RLE' && element.type === 'BOOLEAN') {
    const flags = new Uint8Array(count);
    readRuns(bytes.subarray(4), 1, flags);
    return flags;
  }
  const isFit =
    encoding === 'DELTA_BINARY_PACKED'
      ? /^INT/.test(`${element.type}`)
      : !encoding.startsWith('DELTA') || /BYTE_ARRAY/.test(`${element.type}`);
  if (encoding === 'RLE' || !isFit) throw new RangeError('The encoding is for another type');
  if (encoding.startsWith('DELTA')) checkDeltas(bytes, count, encoding);
  if (
    encoding === 'BYTE_STREAM_SPLIT' &&
    element.type === 'FIXED_LEN_BYTE_ARRAY' &&
    count * (element.type_length ?? 0) > bytes.length
  ) {
    throw new RangeError('The values pass the end of their page');
  }
  // The library reads to the end of the buffer, so what follows the page would pass for values.
  const isAtEnd = bytes.byteOffset + bytes.length === bytes.buffer.byteLength;
  const page = isAtEnd ? bytes : new Uint8Array(bytes);
  // With no path, the library expects no levels.
  const decoder = { type: element.type, element, schemaPath: [] } as unknown as ColumnDecoder;
  const levels = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' } as const;
  return readDataPage(page, { num_values: count, encoding, ...levels }, decoder).dataPage;
}

/** With a negative size in their header, the library would read the same block for ever. */
function checkDeltas(bytes: Uint8Array, count: number, encoding: Encoding): void {
  const view = viewOf(bytes);
  const checkAt = (offset: number): void => {
    const header = { view, offset };
    const [values, parts] = [readVarInt(header), readVarInt(header)];
    if (!(parts > 0 && parts <= MAX_MINIBLOCKS && values > 0 && values % parts === 0)) {
      throw new RangeError('A block of deltas has no size');
    }
  };
  checkAt(0);
  if (encoding !== 'DELTA_BYTE_ARRAY') return;
  // The lengths of the suffixes follow those of the prefixes.
  const reader = { view, offset: 0 };
  deltaBinaryUnpack(reader, count, new Int32Array(count));
  checkAt(reader.offset);
}

/** The library trusts the length of a run, so a damaged one could take all memory or time. */
function readRuns(
  bytes: Uint8Array,
  width: number,
  into: Uint8Array | Uint16Array | Uint32Array
): void {
  const reader = { view: viewOf(bytes), offset: 0 };
  for (let seen = 0; seen < into.length; ) {
    const header = readVarInt(reader);
    const isPacked = header & 1;
    seen += (header >>> 1) * (isPacked ? 8 : 1);
    reader.offset += isPacked ? (header >>> 1) * width : (width + 7) >> 3;
    if (seen > into.length + 1024) throw new RangeError('A run passes the end of its page');
  }
  readRleBitPackedHybrid({ ...reader, offset: 0 }, width, into as Uint32Array, bytes.length);
}
