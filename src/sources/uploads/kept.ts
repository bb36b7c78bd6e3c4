import type { Metadata } from '../../lake/lake.ts';
import { FRAME_BYTES, redactorOf, type Seal } from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { Delivery, StoredFile } from '../batches/intake.ts';
import { fileTooLarge, limitsOf } from './limits.ts';
import { keptPath } from './paths.ts';

type Content = Omit<StoredFile, 'path'> & { readonly contentEncoding?: string | undefined };

/** A file on its way into `files/`, whichever way it came. It is sealed if its stream asks for that. */
export class KeptFile {
  readonly path: string;

  static of(runtime: Runtime, delivery: Delivery): KeptFile {
    return new KeptFile(runtime, delivery, redactorOf(runtime, delivery.stream)?.seal);
  }

  constructor(
    private readonly runtime: Runtime,
    readonly delivery: Delivery,
    readonly seal: Seal | undefined
  ) {
    this.path = keptPath(delivery, seal !== undefined);
  }

  refuseIfOver(size: number, remedy?: string): void {
    const { maxBytes } = limitsOf(this.runtime.config, this.delivery.stream);
    if (size > maxBytes) throw fileTooLarge(maxBytes, remedy);
  }

  async isStored(): Promise<boolean> {
    return (await this.runtime.lake.head(this.path)) !== undefined;
  }

  /** Uploads the bytes at `offset` as a block that no reader sees yet, and gives its id. */
  stage(bytes: Uint8Array, offset: number): Promise<string> {
    return this.runtime.lake.stageBlock(this.path, this.seal?.close(bytes, offset) ?? bytes);
  }

  /**
   * For a file that a later step goes on with, which a sealed one can only at the end of a frame.
   * Adds whole frames to `blocks`, or all of the file's last bytes, and gives how many bytes it took.
   */
  async stageFrames(
    blocks: string[],
    bytes: Uint8Array,
    offset: number,
    isLast: boolean
  ): Promise<number> {
    const length = isLast ? bytes.length : bytes.length - (bytes.length % FRAME_BYTES);
    if (length > 0) blocks.push(await this.stage(bytes.subarray(0, length), offset));
    return length;
  }

  /** Stores staged blocks, or a small file's bytes. The first file that is stored here counts. */
  async commit(body: readonly string[] | Uint8Array, content: Content): Promise<StoredFile> {
    const { path, seal } = this;
    const { lake } = this.runtime;
    const metadata = this.#metadataOf(content);
    const options = { contentType: 'application/octet-stream', metadata };
    const creation = await (body instanceof Uint8Array
      ? lake.create(path, seal?.close(body, 0) ?? body, options)
      : lake.commitBlocks(path, body, options));
    const { size, digest } = creation.created ? metadata : creation.existing.metadata;
    return { path, contentType: content.contentType, size: Number(size), digest };
  }

  #metadataOf({ size, contentType, contentEncoding, digest }: Content): Metadata {
    const { id, name, sender } = this.delivery;
    return {
      batch: id,
      name: [...name].slice(-255).join(''),
      key: sender,
      size: String(size),
      ...(contentType && { content_type: contentType.slice(0, 256) }),
      ...(contentEncoding && { content_encoding: contentEncoding.slice(0, 256) }),
      ...(digest && { digest }),
      ...this.seal?.metadata,
    };
  }
}
