import { containerOf } from '../../formats/compression/signature.ts';
import { landFile } from '../../uploads/land.ts';
import { badResponse } from '../steps/setback.ts';
import { nextBatchId, note, type Step, senderOf } from '../steps/step.ts';
import type { Answer } from './exchange.ts';
import { MASKED_NOTE, type Mask } from './mask.ts';
import { maskedFile } from './masked-file.ts';
import { isEmpty, refuseWebPage } from './page.ts';
import { refuseUnfollowedLink } from './paging.ts';

const HEAD_BYTES = 1024;

/** Streams a whole answer into `landing/` as one file, whose batch finds its format. */
export async function download(
  { runtime, pull, run }: Step,
  answer: Answer,
  mask: Mask
): Promise<void> {
  if (isEmpty(answer)) return;
  refuseUnfollowedLink(pull, answer.headers);
  let head = Buffer.alloc(0);
  while (head.length < HEAD_BYTES) {
    const { done, value } = await answer.chunks.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  if (head.length === 0) throw badResponse('The source answered with an empty body.');
  refuseWebPage(head);
  const container = containerOf(head);
  if (run.dryRun) {
    note(run, `The answer is a file${container ? `, in ${container}` : ''}.`);
    return;
  }
  async function* chunks(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* answer.chunks;
  }
  const id = nextBatchId(run);
  const extension = /(\.[a-z]\w{1,6}){1,2}$/i.exec(new URL(pull.url).pathname)?.[0] ?? '';
  // A whole export keeps its name, so that it replaces the last or is held. A stretch of time adds.
  const name = `${run.pull}${pull.incremental ? `-${id}` : ''}${extension}`;
  const adds = pull.incremental && ('unlessDuplicate' as const);
  const contentType =
    (!container && mask.hide(answer.headers.get('content-type') ?? '')) || undefined;
  const file = { id, stream: pull.stream, name, sender: senderOf(run), contentType, adds };
  const masked = maskedFile(chunks(), head, mask, () => note(run, MASKED_NOTE));
  const batch = await landFile(runtime, file, masked);
  run.batches.push(id);
  run.counts.files++;
  run.counts.bytes += batch.file?.size ?? 0;
}
