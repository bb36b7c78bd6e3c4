import { randomBytes } from 'node:crypto';
import { bufferOf } from '../../canonical/bytes.ts';

const SECRET = /^lgk_(\d{1,12})_[0-9a-f]{48}$/;

const SECRET_START = /^(lgk_\d{1,12}_)[0-9a-f]{8,48}/;
const MAX_LENGTH = 65;
const ASTERISK = 0x2a;

/**
 * A secret names the entry of the log that holds its hash. So an isolate can tell one that it has
 * not read of yet from one that is revoked or made up, and asks the lake only about the first.
 */
export function newSecret(sequence: number): string {
  return `lgk_${sequence}_${randomBytes(24).toString('hex')}`;
}

/** Undefined for a text that no stored key can be. */
export function sequenceOf(secret: string): number | undefined {
  const digits = SECRET.exec(secret)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Overwrites the random part of each secret in a text with asterisks, also of one cut short. */
export function maskSecrets(bytes: Uint8Array): void {
  const text = bufferOf(bytes);
  for (let at = text.indexOf('lgk_'); at >= 0; at = text.indexOf('lgk_', at + 1)) {
    const [whole, prefix = ''] =
      SECRET_START.exec(text.toString('latin1', at, at + MAX_LENGTH)) ?? [];
    if (whole) bytes.fill(ASTERISK, at + prefix.length, at + whole.length);
  }
}
