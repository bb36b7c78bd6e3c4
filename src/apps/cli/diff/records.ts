import { type FileHandle, open, stat } from 'node:fs/promises';
import { hasCode } from '../../../base/errors/error.ts';
import { isRecords, type Side } from '../../../consumers/diff/document/compare.ts';
import { itemsOf } from '../../../formats/chunk.ts';
import { containerOf } from '../../../formats/compression/signature.ts';
import type { Ranges } from '../../../formats/content/source.ts';
import { firstCheckpoint } from '../../../formats/records/open.ts';
import { RecordReader } from '../../../formats/records/reader.ts';
import type { Batch } from '../../../sources/batches/batch.ts';
import { STDIN } from '../fmt/file.ts';
import { failureOf, type Operand, OperandError, readSide } from './operand.ts';

/** An operand's canonical records, some at a time. */
export async function* recordsOf(operand: Operand): AsyncGenerator<Uint8Array> {
  try {
    if (operand.kind === 'batch') yield* partsOf(operand);
    else if (!(yield* streamed(operand))) yield recordsOfSide(await readSide(operand));
  } catch (thrown) {
    throw failureOf(operand, thrown);
  }
}

async function* partsOf({ name, gateway }: Operand): AsyncGenerator<Uint8Array> {
  const { state, manifest, outputs } = await gateway().json<Batch>('GET', `/batches/${name}`);
  if (!manifest) throw new Error(`The batch is ${state}, and has no published rows.`);
  for (const path of outputs) yield gateway().object(path);
}

/** Reads a file of any size as a batch would. False for one that must be read whole. */
async function* streamed(operand: Operand): AsyncGenerator<Uint8Array, boolean> {
  const { name, kind, context } = operand;
  if (kind !== 'file' || name === STDIN || context.contentEncoding) return false;
  const stats = await stat(name);
  if (!stats.isFile()) return false;
  const handle = await open(name);
  try {
    const file = rangesOf(handle, stats.size);
    // Node 20 reads zstd only whole, and a file should compare alike on every Node.
    if (containerOf(await file.read(0, 4)) === 'zstd') return false;
    const { contentType, settings, schema, findSchema } = context;
    const start = await firstCheckpoint(file, { name, contentType, settings, schema }).catch(
      (thrown) => {
        if (!hasCode(thrown, 'unsupported_compression')) throw thrown;
      }
    );
    // A document may be larger here than in a Worker.
    if (!start || start.cursor.kind === 'document') return false;
    const reader = new RecordReader(file, start, { maxBytes: Infinity, findSchema });
    while (!reader.hasEnded) {
      const window = await reader.next();
      if (window?.rejected[0]) throw new OperandError(operand, window.rejected[0]);
      if (window) yield window.records;
    }
    return true;
  } finally {
    await handle.close();
  }
}

function rangesOf(handle: FileHandle, size: number): Ranges {
  const read = async (offset: number, length: number): Promise<Uint8Array> => {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  };
  return { size, read };
}

const recordsOfSide = (side: Side): Uint8Array =>
  isRecords(side) ? side.value : itemsOf(side.value).records;
