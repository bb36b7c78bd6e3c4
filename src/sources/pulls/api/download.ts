import { containerOf } from '../../../formats/compression/signature.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { landFile } from '../../uploads/land.ts';
import { badResponse } from '../steps/retry.ts';
import { nextBatchId, note, type Step, senderOf } from '../steps/step.ts';
import { type Answer, peek } from './exchange.ts';
import { MASKED_NOTE, type Mask } from './mask.ts';
import { maskedFile } from './masked-file.ts';
import { isEmpty, isList, LIST_BYTES, refuseWebPage } from './page.ts';
import { refuseUnfollowedLink } from './paging.ts';

const HEAD_BYTES = 1024;

/** A JSON list that is small enough is compared record by record, unless the stream has a rule for files. */
export async function isPage(step: Step, answer: Answer): Promise<boolean> {
  const { supersede, charset } = settingsOf(step.runtime.config, step.pull.stream);
  if (supersede !== undefined || charset !== undefined || isEmpty(answer)) return false;
  if (!isList(await peek(answer, HEAD_BYTES), answer.headers.get('content-type'))) return false;
  return (await peek(answer, LIST_BYTES + 1)).length <= LIST_BYTES;
}

/** Streams a whole answer into `landing/` as one file, whose batch finds its format. */
export async function download(
  { runtime, pull, run }: Step,
  answer: Answer,
  mask: Mask
): Promise<void> {
  if (isEmpty(answer)) return;
  refuseUnfollowedLink(pull, answer.headers);
  const head = await peek(answer, HEAD_BYTES);
  if (head.length === 0) throw badResponse('The source answered with an empty body.');
  refuseWebPage(head);
  const container = containerOf(head);
  if (run.dryRun) {
    note(run, `The answer is a file${container ? `, in ${container}` : ''}.`);
    return;
  }
  const id = nextBatchId(run);
  const extension = /(\.[a-z]\w{1,6}){1,2}$/i.exec(new URL(pull.url).pathname)?.[0] ?? '';
  // A whole export keeps its name, so that it replaces the last or is held. A stretch of time adds.
  const name = `${run.pull}${pull.incremental ? `-${id}` : ''}${extension}`;
  const nature = pull.incremental ? ({ adds: 'unlessDuplicate' } as const) : { isRefetched: true };
  const contentType =
    (!container && mask.hide(answer.headers.get('content-type') ?? '')) || undefined;
  const file = { id, stream: pull.stream, name, sender: senderOf(run), contentType, ...nature };
  const masked = maskedFile(answer.chunks, { head, name }, mask, () => note(run, MASKED_NOTE));
  const batch = await landFile(runtime, file, masked);
  run.batches.push(id);
  run.counts.files++;
  // The file has records that the digests of earlier runs do not know.
  run.landed = null;
  run.counts.bytes += batch.file?.size ?? 0;
}
