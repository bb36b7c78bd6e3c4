// A run that replaces the last is one file under one name, however many steps it takes to write.

import { LakegateError } from '../../../base/errors/error.ts';
import { BlocksLost } from '../../../lake/errors.ts';
import { FRAME_BYTES } from '../../../pipeline/redaction/index.ts';
import { receiveBatch } from '../../batches/intake.ts';
import { BLOCK_BYTES, blocksOf } from '../../uploads/blocks.ts';
import { KeptFile } from '../../uploads/kept.ts';
import { landFile } from '../../uploads/land.ts';
import { firstMember, readMember } from '../api/pieces.ts';
import { RECORDS_TYPE } from '../landed/files.ts';
import type { Staging } from '../record.ts';
import { decisionOn } from './replace-added.ts';
import { nextBatchId, type Step, senderOf } from './step.ts';

const PIECES_A_STEP = 128;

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
  const kept = KeptFile.of(runtime, delivery);
  run.staging ??= { size: 0, blocks: [], skip: 0 };
  const { staging } = run;
  await stageSome(step, pieces, staging, kept);
  if (pieces.length > 0) return false;

  const content = { size: staging.size, contentType: RECORDS_TYPE };
  const file = await kept.commit(staging.blocks, content).catch((error) => {
    if (!(error instanceof BlocksLost)) throw error;
    throw new LakegateError('parts_lost', 'The lake lost parts of the file. Run the pull again.');
  });
  const decision = await decisionOn(step, delivery);
  await receiveBatch(runtime, { ...delivery, ...file, decision });
  run.batches.push(id);
  run.staging = undefined;
  return true;
}

async function stageSome(
  step: Step,
  pieces: string[],
  staging: Staging,
  kept: KeptFile
): Promise<void> {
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
    const isLast = block.length < BLOCK_BYTES && sizes.length === pieces.length;
    kept.refuseIfOver(staging.size + block.length, 'Raise uploads.maxBytes.');
    staging.size += await kept.stageFrames(staging.blocks, block, staging.size, isLast);
  }
  staging.skip += staging.size - start;
  for (const size of sizes) {
    if (size > staging.skip) break;
    staging.skip -= size;
    pieces.shift();
  }
}
