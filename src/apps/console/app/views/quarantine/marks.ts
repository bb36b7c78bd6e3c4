import type { Entry } from '../../../../../pipeline/quarantine/entry.ts';
import type { Mark } from '../../text/pages.ts';
import { offsetOf } from '../../text/pages.ts';
import { locate } from '../../text/pointer.ts';

/** A violation has a `pointer`. A rejected record has a `code`, and may have violations. */
interface Cause {
  readonly message: string;
  readonly pointer?: string;
  readonly code?: string;
  readonly line?: number;
  readonly column?: number;
  readonly violations?: readonly Cause[];
}

export interface Reason {
  readonly place: string;
  readonly message: string;
  /** Absent where the place cannot be found in the text. */
  readonly mark?: Mark;
}

const LINE = /[^\r\n]+/g;
/** A quoted cell may span lines. */
const CSV_ROW = /(?:[^"\r\n]+|"[^"]*"|")+/g;

/** Each reason for an entry's refusal, at its place in `text` if that is at hand. */
export function reasonsOf(entry: Entry, text: string | null | undefined): Reason[] {
  const causes = byDocument((entry.causes.length > 0 ? entry.causes : [entry]) as Cause[]);
  const starts = text ? startsOf(entry, causes, text) : [];
  return causes.flatMap((cause, index) => {
    const { line, column } = cause;
    const start = starts[index];
    const marks = text && start !== undefined ? marksOf(cause, text.slice(start)) : [];
    return (cause.violations ?? [cause]).map(({ message, pointer }, at): Reason => {
      const place = [line && `line ${line}`, column && `column ${column}`, pointer].filter(Boolean);
      const mark = marks[at];
      const note = pointer ? `${pointer} ${message}` : message;
      return {
        place: place.join(', ') || 'the whole payload',
        message,
        mark: mark && { ...mark, offset: mark.offset + (start ?? 0), note },
      };
    });
  });
}

/** Joins the violations of each document, so that it is read once for all of them. */
function byDocument(causes: readonly Cause[]): readonly Cause[] {
  if (causes[0]?.pointer === undefined) return causes;
  return Array.from(new Set(causes.map(({ line }) => line)), (line) => ({
    line,
    message: '',
    violations: causes.filter((cause) => cause.line === line),
  }));
}

/** Where the line, record or document of each cause starts. */
function startsOf(
  { message, contentType }: Entry,
  causes: readonly Cause[],
  text: string
): (number | undefined)[] {
  const kept = Number(/^Records rejected: (\d+)/.exec(message)?.[1]);
  if (!kept)
    return causes.map(({ line, violations }) =>
      line || violations ? offsetOf(text, line ?? 1) : undefined
    );
  // The entry ends with the rejected records alone, so their lines as sent say nothing here.
  const isCsv = contentType?.startsWith('text/');
  const records = Array.from(text.matchAll(isCsv ? CSV_ROW : LINE), ({ index }) => index);
  return records.length >= kept ? records.slice(-kept) : [];
}

/** `text` starts where the cause's line, record or document does. */
function marksOf({ column, code, violations }: Cause, text: string): (Mark | undefined)[] {
  const line = /^[^\r\n]*/.exec(text)?.[0] ?? '';
  const own = column
    ? { offset: offsetOf(line, 1, column), length: 1 }
    : { offset: 0, length: line.length };
  if (violations === undefined) return [own];
  const pointers = violations.map(({ pointer = '' }) => pointer);
  if (code === undefined) return locate(text, pointers);
  const inside = /^\s*[[{]/.test(line) ? locate(line, pointers) : [];
  return pointers.map((_, index) => inside[index] ?? own);
}
