import { LakegateError } from '../../base/errors/error.ts';
import { claim, withMemory } from '../../base/memory.ts';
import type { Metadata } from '../../lake/lake.ts';
import { redactorOf } from '../../pipeline/redaction/index.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { FileHash } from '../batches/file-hash.ts';
import {
  type Batch,
  type Delivery,
  deliveryIn,
  newBatchId,
  receiveBatch,
} from '../batches/intake.ts';
import { BLOCK_BYTES, blocksOf } from './blocks.ts';
import { keptOptions } from './kept.ts';
import { fileTooLarge, limitsOf } from './limits.ts';
import { checkName, keptPath } from './paths.ts';

export interface IncomingFile extends Omit<Delivery, 'id'> {
  /** A caller that may repeat itself brings the batch's id. The first file stored under it counts. */
  readonly id?: string;
  readonly contentType?: string | undefined;
  readonly contentEncoding?: string | undefined;
  /** If it is known beforehand. A file of another size is refused. */
  readonly size?: number | undefined;
  /** When its sender finished writing it, if that was before it is read here. */
  readonly received?: string | undefined;
}

/**
 * Streams bytes into `landing/` in flat memory, and starts their batch. When `chunks` throws, no
 * file and no batch is left. A chunk may be overwritten once the next is asked for.
 */
export async function landFile(
  runtime: Runtime,
  incoming: IncomingFile,
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>
): Promise<Batch> {
  const { lake, config } = runtime;
  const { stream, contentType, contentEncoding, id = newBatchId(runtime.now()) } = incoming;
  const delivery = deliveryIn({ ...incoming, id, name: checkName(incoming.name) });
  const { maxBytes } = limitsOf(config, stream);
  if ((incoming.size ?? 0) > maxBytes) throw fileTooLarge(maxBytes);
  const seal = redactorOf(runtime, stream)?.seal;
  const path = keptPath(delivery, seal !== undefined);

  let { received } = incoming;
  const store = async (): Promise<Metadata> => {
    // One block fills while another, and the runtime's copy of it, is on its way.
    await claim(Math.min(incoming.size ?? BLOCK_BYTES, BLOCK_BYTES) * (seal ? 4 : 3));
    const hash = new FileHash();
    const staged: Promise<string>[] = [];
    let onlyBlock: Uint8Array | undefined;
    let size = 0;
    for await (const block of blocksOf(chunks, incoming.size)) {
      if (size + block.length > maxBytes) throw fileTooLarge(maxBytes);
      if (!seal) hash.update(block);
      const bytes = seal?.close(block, size) ?? block;
      size += block.length;
      await staged.at(-1);
      if (size < BLOCK_BYTES) onlyBlock = bytes;
      else staged.push(unattended(lake.stageBlock(path, bytes)));
    }
    if (size === 0) throw new LakegateError('empty_body', 'The file is empty.');
    // Not after the last write, which a slow lake can put behind that of a later file.
    received ??= runtime.now().toISOString();
    // A plain digest would let a reader try out the values that the seal hides.
    const digest = seal ? undefined : hash.digest();
    const options = keptOptions(delivery, { size, contentType, contentEncoding, digest }, seal);
    const creation = await (onlyBlock
      ? lake.create(path, onlyBlock, options)
      : lake.commitBlocks(path, await Promise.all(staged), options));
    return creation.created ? options.metadata : creation.existing.metadata;
  };
  const stored = await withMemory(store);
  const file = { path, contentType, size: Number(stored.size), digest: stored.digest };
  return receiveBatch(runtime, { ...delivery, ...file, received });
}

/** For work that is awaited later, so that its failure is not unhandled meanwhile. */
function unattended<Result>(work: Promise<Result>): Promise<Result> {
  work.catch(() => undefined);
  return work;
}
