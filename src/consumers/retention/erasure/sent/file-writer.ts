import { gzipSync } from 'node:zlib';
import { MIB } from '../../../../base/units.ts';
import type { Lake, Metadata } from '../../../../lake/lake.ts';
import { FRAME_BYTES, type Seal } from '../../../../pipeline/redaction/index.ts';
import type { Item } from './task.ts';

const MEMBER_BYTES = MIB;
const BLOCK_BYTES = 4 * MIB;

export interface Written {
  readonly blocks: readonly string[];
  readonly size: number;
  /** In base64: what is less than a seal's frame, and waits for the next step. */
  readonly tail: string;
}

/** Stages a file's next version over several steps. No reader sees it until it is committed. */
export class FileWriter {
  readonly #blocks: string[];
  #size: number;
  #content: Uint8Array[] = [];
  #packed: Uint8Array[];

  constructor(
    private readonly lake: Lake,
    private readonly file: Item,
    private readonly options: { readonly seal: Seal | undefined; readonly isGzip: boolean },
    { blocks, size, tail }: Written = { blocks: [], size: 0, tail: '' }
  ) {
    this.#blocks = [...blocks];
    this.#size = size;
    this.#packed = [Buffer.from(tail, 'base64')];
  }

  async add(bytes: Uint8Array): Promise<void> {
    this.#content.push(new Uint8Array(bytes));
    if (sizeOf(this.#content) >= MEMBER_BYTES) this.#pack();
    if (sizeOf(this.#packed) >= BLOCK_BYTES) await this.#stage(false);
  }

  async pause(): Promise<Written> {
    await this.#stage(false);
    const tail = Buffer.concat(this.#packed).toString('base64');
    return { blocks: this.#blocks, size: this.#size, tail };
  }

  /** False if the file has changed, or the staged blocks have lapsed. */
  async commit(given: Metadata): Promise<boolean> {
    await this.#stage(true);
    const { path, etag, contentType } = this.file;
    const metadata = { ...given, size: String(this.#size), ...this.options.seal?.metadata };
    return this.lake.replaceBlocks(path, this.#blocks, { contentType, metadata }, etag);
  }

  #pack(): void {
    const content = Buffer.concat(this.#content);
    this.#content = [];
    if (content.length > 0) this.#packed.push(this.options.isGzip ? gzipSync(content) : content);
  }

  async #stage(isLast: boolean): Promise<void> {
    this.#pack();
    const packed = Buffer.concat(this.#packed);
    const length = isLast ? packed.length : packed.length - (packed.length % FRAME_BYTES);
    this.#packed = [new Uint8Array(packed.subarray(length))];
    if (length === 0) return;
    const plain = packed.subarray(0, length);
    const block = this.options.seal?.close(plain, this.#size) ?? plain;
    this.#blocks.push(await this.lake.stageBlock(this.file.path, block));
    this.#size += length;
  }
}

const sizeOf = (pieces: readonly Uint8Array[]): number =>
  pieces.reduce((size, { length }) => size + length, 0);
