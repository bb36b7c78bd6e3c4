import { isUtf8 } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { canonicalize } from '../../canonical/index.ts';
import type { DecodedDocument } from '../decoded.ts';
import { type DecodeLimits, type Payload, payloadTooLarge } from '../payload.ts';
import { decodeText } from '../text.ts';
import { rewriteJson5, sourceOffset } from './rewrite.ts';
import { errorAt } from './scanner.ts';

/** Quotes around short keys add this much. Escapes can add more, and then cost a second pass. */
const USUAL_GROWTH = 1.5;

/** Reads JSON5, and so JSONC, by respelling it as JSON for the kernel. */
export async function decodeJson5(payload: Payload): Promise<DecodedDocument> {
  const input = payload.bytes;
  const { maxBytes } = payload.limits;
  // Comments never reach the kernel's check. Decoding bad text throws the usual error for it.
  if (!isUtf8(input) || input[0] === 0 || input[1] === 0) decodeText(input, 'utf-8');
  let size = Math.min(Math.ceil(input.length * USUAL_GROWTH), maxBytes);
  for (;;) {
    const outcome = attempt(input, size, await payload.reserveKernel(size, input.length));
    if (typeof outcome !== 'number') return outcome;
    if (outcome > maxBytes) throw payloadTooLarge(`${maxBytes} bytes as JSON`, maxBytes);
    size = outcome;
  }
}

/** Gives the size of the JSON if that is over `size`. */
function attempt(input: Uint8Array, size: number, limits: DecodeLimits): DecodedDocument | number {
  const output = new Uint8Array(size);
  const { written, sawComment } = rewriteJson5(input, output);
  if (written > size) return written;
  const json = output.subarray(0, written);
  try {
    const value = canonicalize(json, limits);
    return {
      kind: 'document',
      format: 'json5',
      extension: 'json',
      stored: value,
      value,
      ...(sawComment && { loss: 'comments' }),
    };
  } catch (error) {
    if (!(error instanceof LakegateError) || error.column === undefined) throw error;
    const offset = sourceOffset(input, output, offsetOfColumn(json, error.column));
    throw errorAt(input, offset, error.code, error.message.replace(/ at line \d+, column \d+/, ''));
  }
}

function offsetOfColumn(line: Uint8Array, column: number): number {
  let characters = 0;
  return line.findIndex((byte) => (byte & 0xc0) !== 0x80 && ++characters === column);
}
