// A run that replaces the last is one file under one name, however many steps it takes to write.

import { LakegateError } from '../../../base/errors/error.ts';
import { BlocksLost } from '../../../lake/errors.ts';
import { FRAME_BYTES, redactorOf } from '../../../pipeline/redaction/index.ts';
import { receiveBatch } from '../../batches/intake.ts';
import { BLOCK_BYTES, blocksOf } from '../../uploads/blocks.ts';
import { keptOptions } from '../../uploads/kept.ts';
import { landFile } from '../../uploads/land.ts';
import { fileTooLarge, limitsOf } from '../../uploads/limits.ts';
import { keptPath } from '../../uploads/paths.ts';
import { firstMember, readMember } from '../api/pieces.ts';
import { RECORDS_TYPE } from '../landed/files.ts';
import { announceReplacement } from './replace-added.ts';
import { nextBatchId, type Step, senderOf } from './step.ts';

const PIECES_A_STEP = 128;

/** What the lake holds of the file, in blocks that are not committed yet. */
export interface Staging {
  size: number;
  readonly blocks: string[];
  /** So many bytes of the first piece that is left are staged already. */
  skip: number;
}

/** Takes some of `pieces` into the file. True once that has been handed to its batch. */
export async function landSnapshot(step: Step, pieces: string[]): Promise<boolean> {
  const { runtime, pull, run } = step;
  const id = nextBatchId(run);
  const delivery = {
    id,
    stream: pull.stream,
    name: `${run.pull}.ndjson.gz`,
    sender: senderOf(run),
  };
  if (pieces.length === 0) {
    // With no parameters to ask for, the source has not said that it is empty.
    if (pull.parameters && run.inputs?.length === 0) return true;
    await landFile(runtime, { ...delivery, contentType: 'application/json' }, [Buffer.from('[]')]);
    run.batches.push(id);
    return true;
  }
  const seal = redactorOf(runtime, pull.stream)?.seal;
  const path = keptPath(delivery, seal !== undefined);
  run.staging ??= { size: 0, blocks: [], skip: 0 };
  const { staging } = run;
  await stageSome(step, pieces, staging, (block) =>
    runtime.lake.stageBlock(path, seal?.close(block, staging.size) ?? block)
  );
  if (pieces.length > 0) return false;

  const file = { path, size: staging.size, contentType: RECORDS_TYPE };
  await runtime.lake
    .commitBlocks(path, staging.blocks, keptOptions(delivery, file, seal))
    .catch((error) => {
      if (!(error instanceof BlocksLost)) throw error;
      throw new LakegateError('parts_lost', 'The lake lost parts of the file. Run the pull again.');
    });
  await announceReplacement(step, delivery);
  await receiveBatch(runtime, { ...delivery, ...file });
  run.batches.push(id);
  run.staging = undefined;
  return true;
}

async function stageSome(
  step: Step,
  pieces: string[],
  staging: Staging,
  stage: (block: Uint8Array) => Promise<string>
): Promise<void> {
  const { maxBytes } = limitsOf(step.runtime.config, step.pull.stream);
  const start = staging.size;
  const sizes: number[] = [];
  async function* members(): AsyncGenerator<Uint8Array> {
    let size = -staging.skip;
    for (const piece of pieces) {
      if (sizes.length >= PIECES_A_STEP && size >= FRAME_BYTES) return;
      const { bytes } = await readMember(step, piece);
      const isFirst = start === staging.skip && sizes.length === 0;
      const member = isFirst ? Buffer.concat([firstMember(nextBatchId(step.run)), bytes]) : bytes;
      yield member.subarray(sizes.length === 0 ? staging.skip : 0);
      sizes.push(member.length);
      size += member.length;
    }
  }
  for await (const block of blocksOf(members())) {
    // A sealed file can go on only from the end of a frame.
    const isLast = block.length < BLOCK_BYTES && sizes.length === pieces.length;
    const length = isLast ? block.length : block.length - (block.length % FRAME_BYTES);
    if (staging.size + length > maxBytes) throw fileTooLarge(maxBytes, 'Raise uploads.maxBytes.');
    if (length > 0) staging.blocks.push(await stage(block.subarray(0, length)));
    staging.size += length;
  }
  staging.skip += staging.size - start;
  for (const size of sizes) {
    if (size > staging.skip) break;
    staging.skip -= size;
    pieces.shift();
  }
}
