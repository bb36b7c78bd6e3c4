import type { Hold } from '../batch.ts';
import type { LoggedBatch } from '../record.ts';

const ADD_OR_REPLACE =
  "To decide for good, set the stream's supersede: false adds every file, same-name replaces the last of the same name, and true also one of an earlier date.";
const REPLACE_OR_KEEP =
  "To decide for good, set the stream's supersede: same-name keeps the files of other dates.";

/** They name no file and no value, since they go out in notices and to whoever sent the file. */
const MESSAGES: Record<Hold['reason'], (batch?: string) => string> = {
  same_name: (batch) =>
    `Batch ${batch} came under the same dated name. This file may correct it, or hold late rows. ${ADD_OR_REPLACE}`,
  named_as_correction: (batch) =>
    `The name says that this file corrects batch ${batch}. Its sender can say so with corrects. ${ADD_OR_REPLACE}`,
  shared_rows: (batch) =>
    `Batch ${batch} has many of this file's rows, which adding it would double. ${ADD_OR_REPLACE}`,
  same_ids: (batch) =>
    `Batch ${batch} came under the same name with the same ids, so this file may correct it. ${ADD_OR_REPLACE}`,
  doubtful_date: (batch) =>
    `The name differs from that of batch ${batch} only in digits that may be a date or another number. ${REPLACE_OR_KEEP} With true, spell dates as 2027-01-31.`,
  other_date: (batch) =>
    `With supersede: true this file would replace batch ${batch}, which has another date and other rows, and which an earlier release would have kept. ${REPLACE_OR_KEEP}`,
  unknown_columns: (batch) =>
    `The header shares no column name with the stream's recent files, so the file may have none. If so, set csv.headerLine to 0 and name csv.columns, then ${batch ? `make it replace batch ${batch}, as it would have` : 'add the batch'}. Setting csv.headerLine decides for good.`,
};

/** `sharing` are the batches that have rows of the file. Replacing removes only one of them. */
export function hold(
  reason: Hold['reason'],
  resembles: LoggedBatch | undefined,
  sharing: readonly LoggedBatch[] = []
): Hold {
  const others = sharing.map(({ id }) => id).filter((id) => id !== resembles?.id);
  const rest = ` Its rows are also in ${others.join(', ')}, which replacing would leave.`;
  const message = MESSAGES[reason](resembles?.id) + (others.length > 0 ? rest : '');
  return { reason, message, resembles: resembles?.id };
}
