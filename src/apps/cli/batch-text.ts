import type { Batch } from '../../sources/batches/batch.ts';

export function lineOf(batch: Batch): string {
  const { id, rows, name } = batch;
  const suppressed = rows.suppressed ? `, ${rows.suppressed} suppressed` : '';
  const counts = `${rows.accepted} accepted, ${rows.rejected} rejected${suppressed}`;
  return `${id}  ${standingOf(batch).padEnd(10)}  ${counts}  ${name}`;
}

function standingOf(batch: Batch): string {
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
    erased: batch.erased && `${batch.erased.records} of its records, at ${batch.erased.time}`,
    'held up': batch.retrying?.message,
    error: batch.error && `${batch.error.message} (${batch.error.code})`,
  };
  const lines = Object.entries(notes).flatMap(([name, note]) => (note ? `${name}: ${note}` : []));
  return [...lines, ...adviceOnRevival(batch), ...adviceOnHold(batch)];
}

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
