import { PassThrough } from 'node:stream';
import { sha256 } from '../../../lake/digest.ts';
import { receiveBatch } from '../../batches/intake.ts';
import { BLOCK_BYTES, blocksOf } from '../../uploads/blocks.ts';
import { KeptFile } from '../../uploads/kept.ts';
import { checkName } from '../../uploads/paths.ts';
import type { RemoteFile, Transfer } from '../record.ts';
import { sourceFailed } from '../steps/retry.ts';
import { progressed, type Step, senderOf } from '../steps/step.ts';
import { modifiedOf } from './listing.ts';
import { replyCodeOf, type Session, withSession } from './session.ts';

const STEP = { bytes: 32 * BLOCK_BYTES, ms: 40_000 };
const NOT_IMPLEMENTED = [500, 502, 504];

/** Takes a file some way further, and hands it to its batch once it is whole and has not changed. */
export async function transferSome(
  step: Step,
  file: RemoteFile,
  transfer: Transfer
): Promise<'unfinished' | 'changed' | 'landed'> {
  const { runtime, pull, run } = step;
  // By name, so that a late runner's file cannot take the id of the next one.
  const id = `${run.id}-${sha256(file.name).slice(0, 16)}`;
  const delivery = { id, stream: pull.stream, name: checkName(file.name), sender: senderOf(run) };
  const kept = KeptFile.of(runtime, delivery);
  kept.refuseIfOver(file.size);

  // A runner that was killed may have come as far as the commit.
  if (!(await kept.isStored())) {
    const outcome = await withSession(step, async (session) => {
      if (await hasChanged(session, file, transfer)) return 'changed';
      if (transfer.offset < file.size) await receive(step, session, file, transfer, kept);
      if (transfer.offset < file.size) return 'unfinished';
      const isWhole = transfer.offset === file.size && !(await hasChanged(session, file, transfer));
      return isWhole ? undefined : 'changed';
    });
    if (outcome) return outcome;
    await kept.commit(transfer.blocks, file);
  }
  await receiveBatch(runtime, { ...delivery, path: kept.path, size: file.size });
  run.batches.push(id);
  return 'landed';
}

async function hasChanged(
  session: Session,
  file: RemoteFile,
  transfer: Transfer
): Promise<boolean> {
  const size = await session
    .ask('SIZE', () => session.client.size(file.name))
    .catch((error) =>
      NOT_IMPLEMENTED.includes(replyCodeOf(error)) ? file.size : Promise.reject(error)
    );
  const modified = await modifiedOf(session, file.name);
  transfer.modified ??= modified;
  return size !== file.size || modified !== transfer.modified;
}

async function receive(
  { runtime, run }: Step,
  { client, ask }: Session,
  file: RemoteFile,
  transfer: Transfer,
  kept: KeptFile
): Promise<void> {
  if (transfer.cannotResume) Object.assign(transfer, { offset: 0, blocks: [] });
  const start = transfer.offset;
  const deadline = +runtime.now() + STEP.ms;
  const pipe = new PassThrough({ highWaterMark: 2 ** 18 });
  let fault: unknown;
  const download = ask('the download', () => client.downloadTo(pipe, file.name, start))
    .catch((error) => {
      fault = error;
    })
    .finally(() => pipe.end());
  // What came before a break is good, so a break ends the chunks as the end of the file does.
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* pipe;
    } catch {
      fault ??= sourceFailed('The download broke off.');
    }
  }

  for await (const block of blocksOf(chunks())) {
    const isLast = transfer.offset + block.length >= file.size;
    const length = await kept.stageFrames(transfer.blocks, block, transfer.offset, isLast);
    if (length === 0) break;
    transfer.offset += length;
    if (transfer.offset > file.size) return;
    if (transfer.cannotResume) continue;
    progressed(run);
    const isSpent = transfer.offset - start >= STEP.bytes || +runtime.now() > deadline;
    if (isSpent && !isLast) return;
  }
  await download;
  if (start > 0 && NOT_IMPLEMENTED.includes(replyCodeOf(fault))) transfer.cannotResume = true;
  else if (fault) throw fault;
  else if (transfer.offset < file.size) throw sourceFailed('The download ended early.');
}
