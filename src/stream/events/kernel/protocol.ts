// What the hashing of lines and its host must agree on. Both compile this file.

import { TABLE_BYTES } from '../../../canonical/kernel/protocol.ts';

/** The words of a fingerprint, of which the first are the id's and the rest the value's. */
export const WORDS = 6;
export const ID_WORDS = 4;

export const STRETCH_BYTES = 32 * 1024;
/** So many lines are hashed in one call at most. */
export const MAX_LINES = 1024;
export const HASH_BYTES = 16;
export const KEY_BYTES = 16;

// The areas of the input, in order.
export const KEY = TABLE_BYTES;
export const HASHES = KEY + KEY_BYTES;
export const STRETCH = HASHES + MAX_LINES * HASH_BYTES;
export const INPUT_END = STRETCH + STRETCH_BYTES;
