import { type FileHandle, open, stat } from 'node:fs/promises';
import { hasCode } from '../../../base/errors/error.ts';
import { canonicalizeRecord } from '../../../canonical/index.ts';
import { eachChild, endOfValue, kindAt } from '../../../canonical/walk.ts';
import { isRecords, type Side } from '../../../consumers/diff/document/compare.ts';
import { Output } from '../../../consumers/diff/document/output.ts';
import type { Batch } from '../../../sources/batches/batch.ts';
import { Feed } from '../../../sources/batches/readers/feed.ts';
import { firstCheckpoint } from '../../../sources/batches/readers/open.ts';
import type { LandedFile } from '../../../sources/batches/source/landed-file.ts';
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

/** Reads a file of any size as a batch would. False for one that a batch cannot read. */
async function* streamed(operand: Operand): AsyncGenerator<Uint8Array, boolean> {
  const { name, kind, context } = operand;
  if (kind !== 'file' || name === STDIN || context.contentEncoding) return false;
  const stats = await stat(name);
  if (!stats.isFile()) return false;
  const handle = await open(name);
  try {
    const file = rangesOf(handle, stats.size);
    const { contentType, schema } = context;
    const settings = { ...context.settings, mapping: undefined };
    const start = await firstCheckpoint(file, { name, contentType, settings, schema }).catch(
      (thrown) => {
        if (!hasCode(thrown, 'unsupported_media_type', 'unsupported_compression')) throw thrown;
      }
    );
    if (!start) return false;
    for (const feed = new Feed(file, start, Infinity); !feed.hasEnded; ) {
      const piece = await feed.next();
      if (piece?.rejected[0]) throw new OperandError(operand, piece.rejected[0]);
      if (piece) yield piece.records;
    }
    return true;
  } finally {
    await handle.close();
  }
}

/** The readers use no more of a landed file than this. */
function rangesOf(handle: FileHandle, size: number): LandedFile {
  const read = async (offset: number, length: number): Promise<Uint8Array> => {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  };
  return { size, read } as LandedFile;
}

/** The items of an array are its records, and any other document is one. */
function recordsOfSide(side: Side): Uint8Array {
  if (isRecords(side)) return side.value;
  const json = canonicalizeRecord(side.value);
  const records = new Output(Infinity);
  const add = (start: number): number => {
    const end = endOfValue(json, start);
    records.bytes(json.subarray(start, end));
    records.text('\n');
    return end;
  };
  if (kindAt(json) === 'array') eachChild(json, 0, add);
  else add(0);
  return records.finish();
}
