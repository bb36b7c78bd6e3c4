import { crc32 } from 'node:zlib';

/** Sums of these are the same in any order of rows, and differ if a row is changed or moved. */
export const withRow = (sum: number, json: Uint8Array, ordinal: number): number =>
  (sum + crc32(json, ordinal)) % 2 ** 32;
