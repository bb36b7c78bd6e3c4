import { createHash, type Hash } from 'node:crypto';
import { sha256 } from '../../lake/digest.ts';

/** What one step hashes. Stored digests depend on it. */
export const STRETCH_BYTES = 256 * 2 ** 20;

/**
 * The SHA-256 of a file or, past one stretch, of the list of its stretches' hashes. The state of a
 * hash cannot be stored, but that list can, so a large file is hashed over several steps.
 */
export class FileHash {
  readonly stretches: string[];
  #hash: Hash = createHash('sha256');
  #filled = 0;

  constructor(earlier: readonly string[] = []) {
    this.stretches = [...earlier];
  }

  /** No chunk may reach across the end of a stretch. */
  update(chunk: Uint8Array): void {
    this.#hash.update(chunk);
    this.#filled += chunk.length;
    if (this.#filled === STRETCH_BYTES) this.#endStretch();
  }

  digest(): string {
    if (this.#filled > 0 || this.stretches.length === 0) this.#endStretch();
    const { stretches } = this;
    if (stretches.length === 1) return `sha256:${stretches[0]}`;
    return `sha256-256m:${sha256(stretches.join(''))}`;
  }

  #endStretch(): void {
    this.stretches.push(this.#hash.digest('hex'));
    this.#hash = createHash('sha256');
    this.#filled = 0;
  }
}
