import { randomBytes } from 'node:crypto';

const SECRET = /^lgk_(\d{1,12})_[0-9a-f]{48}$/;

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
