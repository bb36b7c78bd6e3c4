import { type ArchivedFile, type Batch, isHeld, NO_ROWS } from '../../sources/batches/batch.ts';

type Standing = Pick<
  Batch,
  'state' | 'withdraws' | 'withdrawn' | 'supersededBy' | 'duplicateOf' | 'erased'
>;

export function lineOf(batch: Standing & Pick<Batch, 'id' | 'rows' | 'name' | 'files'>): string {
  const { id, rows, name } = batch;
  const counts = batch.files
    ? `${batch.files.length} files`
    : `${rows.accepted} accepted, ${rows.rejected} rejected${suppressedIn(rows)}`;
  return `${id}  ${standingOf(batch).padEnd(10)}  ${counts}  ${name}`;
}

export const suppressedIn = ({ suppressed }: Batch['rows']): string =>
  suppressed ? `, ${suppressed} suppressed` : '';

function standingOf(batch: Standing): string {
  const { state, withdraws, withdrawn, supersededBy, duplicateOf, erased } = batch;
  if (erased?.records === 'all') return 'erased';
  if (withdraws && state === 'done') return 'withdrawal';
  if (withdrawn) return 'withdrawn';
  return supersededBy ? 'superseded' : duplicateOf ? 'duplicate' : state;
}

export function notesOn(batch: Batch): string[] {
  const { decision, withdrawn } = batch;
  const notes = {
    stream: batch.stream,
    file: batch.withdraws ? undefined : (batch.file?.path ?? 'not received'),
    progress: batch.progress === undefined ? undefined : `${Math.floor(batch.progress * 100)}%`,
    contract: batch.contract,
    manifest: batch.manifest,
    decision: decision && `${decision.action}, by ${decision.by}`,
    'duplicate of': batch.duplicateOf,
    supersedes: batch.supersedes?.join(', '),
    'superseded by': withdrawn ? undefined : batch.supersededBy,
    'withdrawn by': withdrawn && `${withdrawn.by}, at ${withdrawn.time}`,
    restores: batch.restores,
    'restored by': batch.restoredBy,
    'replay of': batch.restores ? undefined : batch.replayOf,
    'replayed by': batch.replayedBy,
    archive: batch.archive,
    erased: batch.erased && `${batch.erased.records} of its records, at ${batch.erased.time}`,
    'held up': batch.retrying?.message,
    error: batch.error && `${batch.error.message} (${batch.error.code})`,
  };
  const lines = Object.entries(notes).flatMap(([name, note]) => (note ? `${name}: ${note}` : []));
  return [...lines, ...linesOnFiles(batch), ...adviceOnRevival(batch), ...adviceOnHold(batch)];
}

/** What has become of each file of a zip archive. */
export function linesOnFiles({ files = [], skipped = [] }: Batch): string[] {
  const lines = files.flatMap(({ batch: id = 'no batch', rows = NO_ROWS, ...file }) => [
    lineOf({ id, rows, ...file }),
    ...(file.error ? [`  ${file.error.message} (${file.error.code})`] : []),
    ...(isHeld(file) ? [`  To see why, and to decide: lakegate batch show ${id}`] : []),
  ]);
  return skipped.length > 0 ? [...lines, `Skipped: ${skipped.join(', ')}`] : lines;
}

/** The batch itself or, for a zip archive, also those of its files. */
export const outcomesOf = (batch: Batch): ArchivedFile[] => [batch, ...(batch.files ?? [])];

export function adviceOnRevival({ revives, supersedes }: Batch): string[] {
  if (!revives || !supersedes) return [];
  return [
    'The superseded rows stay, since their file also came in another delivery. To remove them:',
    `  lakegate batch withdraw ${revives}`,
  ];
}

/** Why the batch is held, and the commands that end that. */
export function adviceOnHold({ id, held }: Batch): string[] {
  if (held === undefined) return [];
  return [
    held.message,
    'Nothing is published until you run one of these:',
    `  lakegate batch add ${id}`,
    ...(held.resembles ? [`  lakegate batch replace ${id}`] : []),
    `  lakegate batch discard ${id}`,
  ];
}
