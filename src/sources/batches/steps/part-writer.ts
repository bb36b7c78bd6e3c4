import type { Chunk } from '../../../formats/chunk.ts';
import { digestOf } from '../../../lake/digest.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Batch } from '../batch.ts';
import { BufferPool } from '../buffer-pool.ts';
import { partPath } from '../manifest.ts';
import type { StagedPart } from '../record.ts';

/** A part ends with the chunk that brings it to this size. */
const PART_BYTES = 8 * 2 ** 20;
export const PARTS_A_STEP = 3;
export const PART_BUFFER_BYTES = PART_BYTES + 2 ** 20;

const pool = new BufferPool();

/** Gathers records into parts, and stages each under the path that it will have. */
export class PartWriter {
  readonly parts: StagedPart[];
  #buffer: Uint8Array;
  #size = 0;
  #rows = 0;

  constructor(
    private readonly lake: Lake,
    private readonly batch: Batch,
    earlier: readonly StagedPart[]
  ) {
    this.parts = [...earlier];
    this.#buffer = pool.take(0);
  }

  async add({ records, lines }: Chunk): Promise<void> {
    const size = this.#size + records.length;
    if (size > this.#buffer.length) {
      const held = this.#buffer.subarray(0, this.#size);
      this.#buffer = new Uint8Array(Math.max(size, PART_BUFFER_BYTES));
      this.#buffer.set(held);
    }
    this.#buffer.set(records, this.#size);
    this.#size = size;
    this.#rows += lines.length;
    if (size >= PART_BYTES) await this.#flush();
  }

  /** Stages what is left. Nothing may be added afterwards. */
  async end(): Promise<void> {
    await this.#flush();
    pool.give(this.#buffer);
  }

  async #flush(): Promise<void> {
    if (this.#size === 0) return;
    const bytes = this.#buffer.subarray(0, this.#size);
    const path = partPath(this.batch, this.parts.length);
    const block = await this.lake.stageBlock(path, bytes);
    this.parts.push({ path, size: bytes.length, rows: this.#rows, digest: digestOf(bytes), block });
    this.#size = 0;
    this.#rows = 0;
  }
}
