// What a commit changes besides the rows when it passes journal events, whether they enter or wait.

import { joined, type Range, rangesFrom } from '../ranges.ts';
import { MAX_UNAPPLIED } from '../sizes.ts';
import type { Notes, TableChange, Unreadable } from '../table.ts';
import { reportUnreadable } from '../unreadable.ts';
import type { Entry } from './gather.ts';
import type { Step } from './step.ts';

export interface Passage {
  /** The offset after the last of the events. */
  readonly to: number;
  readonly waiting?: readonly (Entry & { readonly supersedes?: readonly string[] })[];
  readonly unreadable?: readonly Unreadable[];
  /** A correction that enters, and the batches whose rows it removes. */
  readonly applied?: readonly string[];
  /** A correction that is itself superseded, and leaves these removals to its successor. */
  readonly skipped?: { readonly batch: string; readonly supersedes: readonly string[] };
}

/** Whether the notes have room to leave these removals to a successor. None is ever forgotten. */
export const canDefer = ({ unapplied }: Notes, supersedes: readonly string[]): boolean =>
  Object.keys(unapplied).length < MAX_UNAPPLIED ||
  supersedes.some((id) => Object.hasOwn(unapplied, id));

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
  const defer = (batch: string, supersedes: readonly string[]): void => {
    // Those that never entered have no rows, so a chain of corrections keeps a short list.
    const withRows = supersedes.filter((id) => !unapplied.delete(id));
    unapplied.set(batch, withRows);
  };
  if (skipped) defer(skipped.batch, skipped.supersedes);
  for (const { event, range, supersedes = [] } of waiting) {
    if (event.kind !== 'batch.done' || range[0] < position) continue;
    if (supersedes.length > 0 || unapplied.size < MAX_UNAPPLIED) defer(event.subject, supersedes);
  }
  return {
    position: Math.max(position, to),
    notes: {
      settings: { eventTime: step.eventTime },
      waiting: ranges,
      isRepairing: notes.isRepairing && ranges.length > 0,
      unapplied: Object.fromEntries(unapplied),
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
