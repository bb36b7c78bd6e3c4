// What a commit changes besides the rows when it passes journal events, whether they enter or wait.

import { joined, type Range, rangesFrom } from '../ranges.ts';
import type { TableChange, Unreadable } from '../table.ts';
import { reportUnreadable } from '../unreadable.ts';
import { type Entry, supersededBy } from './gather.ts';
import type { Step } from './step.ts';

/** A record of notes stays small. The oldest are of corrections that were long since overtaken. */
const MAX_UNAPPLIED = 1000;

export interface Passage {
  /** The offset after the last of the events. */
  readonly to: number;
  readonly waiting?: readonly Entry[];
  readonly unreadable?: readonly Unreadable[];
  /** A correction that enters, and the batches whose rows it removes. */
  readonly applied?: readonly string[];
  /** A correction that is itself superseded, and leaves these removals to its successor. */
  readonly skipped?: { readonly batch: string; readonly supersedes: readonly string[] };
}

export async function passing(
  step: Step,
  { to, waiting = [], unreadable = [], applied = [], skipped }: Passage
): Promise<Pick<TableChange, 'position' | 'notes'>> {
  const { lake, stream, table } = step;
  const { notes, position } = table;
  const stillWaiting = to > position ? notes.waiting : rangesFrom(notes.waiting, to);
  const ranges = joined([...stillWaiting, ...waiting.map(({ range }): Range => range)]);

  const unapplied = new Map(Object.entries(notes.unapplied));
  for (const batch of applied) unapplied.delete(batch);
  if (skipped) {
    const { batch, supersedes } = skipped;
    // Those that never entered have no rows, so a chain of corrections keeps a short list.
    const withRows = supersedes.flatMap((id) => notes.unapplied[id] ?? id);
    for (const id of supersedes) unapplied.delete(id);
    unapplied.set(batch, [...new Set(withRows)]);
  }
  for (const { event, range } of waiting) {
    const supersedes = supersededBy(event).flatMap((id) => [id, ...(notes.unapplied[id] ?? [])]);
    if (event.kind === 'batch.done' && range[0] >= position)
      unapplied.set(event.subject, supersedes);
  }
  return {
    position: Math.max(position, to),
    notes: {
      settings: { eventTime: step.eventTime },
      waiting: ranges,
      isRepairing: notes.isRepairing && ranges.length > 0,
      unapplied: Object.fromEntries([...unapplied].slice(-MAX_UNAPPLIED)),
      ...(await reportUnreadable(lake, stream, notes, unreadable)),
    },
  };
}

/** Commits the passing of events that bring no rows now, unless that would change nothing. */
export async function passWithoutRows(step: Step, passage: Passage): Promise<void> {
  const change = await passing(step, passage);
  const { position, notes } = step.table;
  const isSame = JSON.stringify({ ...notes, ...change.notes }) === JSON.stringify(notes);
  if (isSame && change.position === position) return;
  await step.commit({ operation: 'WRITE', dataChange: true, ...change });
}
