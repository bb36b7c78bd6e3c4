export type Container = 'gzip' | 'zip' | 'zstd' | 'deflate';

/** Archives that are recognised only so that they can be refused by name. */
export type ForeignContainer = 'tar' | 'bzip2' | 'xz' | 'lz4' | '7z' | 'rar';

const TAR_MARK_OFFSET = 257;

/** Whether `bytes` hold `mark`, one character a byte, at `offset`. */
export function hasMark(bytes: Uint8Array, mark: string, offset = 0): boolean {
  for (let index = 0; index < mark.length; index++) {
    if (bytes[offset + index] !== mark.charCodeAt(index)) return false;
  }
  return true;
}

export function containerOf(bytes: Uint8Array): Container | ForeignContainer | undefined {
  if (hasMark(bytes, '\x1f\x8b')) return 'gzip';
  if (hasMark(bytes, 'PK\x03\x04') || hasMark(bytes, 'PK\x05\x06')) return 'zip';
  if (hasMark(bytes, '\x28\xb5\x2f\xfd')) return 'zstd';
  // pzstd starts with a skippable frame.
  if (hasMark(bytes, '\x2a\x4d\x18', 1) && (bytes[0] as number) >> 4 === 5) return 'zstd';
  if (bytes[0] === 0x78 && [0x01, 0x9c, 0xda].includes(bytes[1] as number)) return 'deflate';
  if (hasMark(bytes, 'BZh') && hasMark(bytes, '1AY&SY', 4)) return 'bzip2';
  if (hasMark(bytes, '\xfd7zXZ\0')) return 'xz';
  if (hasMark(bytes, '\x04\x22\x4d\x18')) return 'lz4';
  if (hasMark(bytes, '7z\xbc\xaf')) return '7z';
  if (hasMark(bytes, 'Rar!\x1a\x07')) return 'rar';
  const isTar =
    hasMark(bytes, 'ustar\x0000', TAR_MARK_OFFSET) || hasMark(bytes, 'ustar  \0', TAR_MARK_OFFSET);
  return isTar ? 'tar' : undefined;
}

export function hasZlibHeader([method = 0, flags = 0]: Uint8Array): boolean {
  return (method & 0x8f) === 8 && (method * 256 + flags) % 31 === 0;
}
