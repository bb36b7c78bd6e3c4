import { LakegateError } from '../../base/errors/error.ts';
import { claim, withMemory } from '../../base/memory.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { FileHash } from '../batches/file-hash.ts';
import {
  type Batch,
  type Delivery,
  deliveryIn,
  newBatchId,
  type ReceivedFile,
  receiveBatch,
} from '../batches/intake.ts';
import { BLOCK_BYTES, blocksOf } from './blocks.ts';
import { KeptFile } from './kept.ts';
import { checkName } from './paths.ts';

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
  return receiveBatch(runtime, await storeFile(runtime, incoming, chunks));
}

/** As `landFile`, but leaves the batch to the caller. */
export async function storeFile(
  runtime: Runtime,
  incoming: IncomingFile,
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>
): Promise<ReceivedFile> {
  const { contentType, contentEncoding, id = newBatchId(runtime.now()) } = incoming;
  const file = KeptFile.of(
    runtime,
    deliveryIn({ ...incoming, id, name: checkName(incoming.name) })
  );
  file.refuseIfOver(incoming.size ?? 0);
  return withMemory(async () => {
    // One block fills while another, and the runtime's copy of it, is on its way.
    await claim(Math.min(incoming.size ?? BLOCK_BYTES, BLOCK_BYTES) * (file.seal ? 4 : 3));
    // A plain digest would let a reader try out the values that the seal hides.
    const hash = file.seal ? undefined : new FileHash();
    const staged: Promise<string>[] = [];
    let onlyBlock: Uint8Array | undefined;
    let size = 0;
    for await (const block of blocksOf(chunks, incoming.size)) {
      file.refuseIfOver(size + block.length);
      hash?.update(block);
      await staged.at(-1);
      if (size + block.length < BLOCK_BYTES) onlyBlock = block;
      else staged.push(awaitedLater(file.stage(block, size)));
      size += block.length;
    }
    if (size === 0) throw new LakegateError('empty_body', 'The file is empty.');
    // Not after the last write, which a slow lake can put behind that of a later file.
    const received = incoming.received ?? runtime.now().toISOString();
    const content = { size, contentType, contentEncoding, digest: hash?.digest() };
    const stored = await file.commit(onlyBlock ?? (await Promise.all(staged)), content);
    return { ...file.delivery, ...stored, received };
  });
}

/** For work that is awaited later, so that its failure is not unhandled meanwhile. */
function awaitedLater<Result>(work: Promise<Result>): Promise<Result> {
  work.catch(() => undefined);
  return work;
}
