import { bufferOf } from '../../../../canonical/bytes.ts';
import type { BlobInfo } from '../../../../lake/lake.ts';
import type { Stream } from '../../../../lake/stream.ts';
import type { Seal } from '../../../../pipeline/redaction/index.ts';
import type { Runtime } from '../../../../pipeline/runtime.ts';
import type { Edit } from '../edit.ts';

/** An erasure, as the places that keep what was sent need to know it. */
export interface Task {
  readonly runtime: Runtime;
  readonly stream: Stream;
  readonly erasure: string;
  readonly edit: Edit;
  /** What was received after this time, in milliseconds, is left alone. */
  readonly upTo: number;
  /** The fields that name the people. */
  readonly pointers: readonly string[];
  /** Set when sensitive fields are applied late. A replay would hash a hash, so copies are sealed. */
  readonly seal?: Seal | undefined;
  /** Set when it takes suppressed records out of one file, or out of the pages under this prefix. */
  readonly only?: string | undefined;
  /** Raised when the item that is examined keeps text which may or may not be a subject's. */
  readonly doubt: { isRaised: boolean };
}

/** A blob in the lake, or an object in the spool. */
export type Item = BlobInfo;

export interface Finding {
  /** `left`: it may hold a subject, and nothing can be done about that here. */
  readonly outcome: 'rewritten' | 'removed' | 'left';
  /** How many records of other people it holds, where that is known. */
  readonly others?: number | undefined;
  /** Why it is left or cannot be rewritten, or what else a rewrite loses. */
  readonly reason?: string | undefined;
  /** False if it has changed meanwhile, or needs another step. It is then examined again. */
  readonly apply?: (() => Promise<boolean>) | undefined;
}

/** Undefined for an item that holds nothing of the subjects. */
export type Examine = (task: Task, item: Item) => Promise<Finding | 'unfinished' | undefined>;

export const ERASED_MESSAGE = 'The reason has been erased, since it could quote a record.';

export const left = (reason: string): Finding => ({ outcome: 'left', reason });

/** Whether text that has no fields may go as a subject's. A mere likeness raises the task's doubt. */
export function isNamedIn({ edit, doubt }: Task, bytes: Uint8Array): boolean {
  if (!edit.mayBeIn(bytes)) return false;
  const isSure = edit.isSurelyIn?.(bytes) ?? true;
  doubt.isRaised ||= !isSure;
  return isSure;
}

export const finderOf = (task: Task): Pick<Edit, 'mayBeIn'> => ({
  mayBeIn: (bytes) => isNamedIn(task, bytes),
});

const SHORT_NUMBER = /(?<![\w@+-]|\d\.)\d{1,8}(?![\w@-]|\.\w)/g;

/**
 * For text that is not a record's field: a title, a reason, a comment. A short number there is a
 * line or an amount far more often than it is someone's id.
 */
export function mayBeQuotedIn({ edit }: Task, text: string | Uint8Array | undefined): boolean {
  const bytes = typeof text === 'string' ? Buffer.from(text) : text;
  if (bytes === undefined || !edit.mayBeIn(bytes)) return false;
  const words = bufferOf(bytes).toString('latin1').replace(SHORT_NUMBER, '');
  return edit.mayBeIn(Buffer.from(words, 'latin1'));
}

/** For such text that would be lost, where `mayBeQuotedIn` only hides a name or a reason, or warns. */
export const isQuotedIn = (task: Task, text: string | Uint8Array | undefined): boolean =>
  mayBeQuotedIn(task, text) &&
  isNamedIn(task, typeof text === 'string' ? Buffer.from(text) : (text as Uint8Array));

export const ONE_SHEET = 'Only the sheet that is read stays, as text. Any other is lost.';

export const IN_HEADER =
  'A title or the header holds a subject. If that is a record, erase it by its id.';

export const isLater = ({ upTo }: Task, time: string | Date | undefined): boolean =>
  time !== undefined && new Date(time).getTime() > upTo;
