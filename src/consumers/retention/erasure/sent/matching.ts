import { hasCode, unlessRefused } from '../../../../base/errors/error.ts';
import { bufferOf, linesOf } from '../../../../canonical/bytes.ts';
import type { Chunk } from '../../../../formats/chunk.ts';
import { TEXT_COLUMN } from '../../../../formats/csv/cells/convert.ts';
import type { CsvPlan } from '../../../../formats/csv/plan/plan.ts';
import { Output } from '../../../../formats/csv/read/output.ts';
import { readCsv } from '../../../../formats/records/csv.ts';
import { Mapper } from '../../../../pipeline/mapping/mapper.ts';
import { isRefusal } from '../../../../pipeline/refusal.ts';
import type { Rules } from '../../../../pipeline/steps.ts';
import { mappedReader } from '../../../../pipeline/subjects/fields.ts';
import { readingSettings } from '../../../../sources/batches/steps/work.ts';
import { mayBeInText } from './search.ts';
import { finderOf, isQuotedIn, type Task } from './task.ts';

/** A fault of the bytes, which no later attempt will mend. */
export const isUnreadable = (thrown: unknown): boolean =>
  (isRefusal(thrown) || hasCode(thrown, 'empty_body')) &&
  !hasCode(thrown, 'landed_file_changed', 'cannot_unseal');

export function unlessUnreadable(thrown: unknown): undefined {
  if (!isUnreadable(thrown)) throw thrown;
  return undefined;
}

/** The stream's rules, and then none, for what was sent under other settings or broke these. */
export async function readingsOf(task: Task, kind: 'file' | 'request'): Promise<Rules[]> {
  const { runtime, stream } = task;
  const { contracts } = runtime;
  const settings = readingSettings(runtime, stream);
  const contract = await contracts.of(stream, settings.contract, {}).catch(unlessUnreadable);
  const isMapped = kind === 'file' ? settings.mapping : settings.mapping?.requests;
  const mapper = isMapped ? new Mapper(settings, undefined) : undefined;
  const plain = { settings, contracts };
  return mapper || contract ? [{ ...plain, mapper, contract }, plain] : [plain];
}

export interface Matching {
  readonly rules: Rules;
  /** What was refused may have any shape, so a record without the field is searched as text. */
  readonly isRefused?: boolean | undefined;
  /** Of a table, whose rejected rows are then read again as text alone. */
  readonly plan?: CsvPlan | undefined;
  /** Tells the stream's records in a feed of mixed types. */
  readonly belongs?: ((record: Uint8Array) => boolean) | undefined;
}

/** By line. Bytes replace a record that is a list, of which other people's items stay. */
export type Edits = ReadonlyMap<number, Uint8Array | 'remove'>;

/** For the subjects' records, and for rejected ones whose text names a subject. */
export function editsIn(task: Task, chunk: Chunk, matching: Matching): Edits {
  const { edit, pointers } = task;
  const {
    rules: { settings, mapper },
    isRefused,
    belongs,
    plan,
  } = matching;
  // A table's reader has mapped the row already.
  const rowForm = mapper ? 'mapped-row' : 'sent-row';
  const form = chunk.isTable ? rowForm : 'sent';
  const fields = pointers.map((pointer) => mappedReader(settings, pointer, form, false));
  const namesItems = pointers.some((pointer) => pointer.startsWith('/*/'));
  const editOf = (json: Uint8Array): Uint8Array | 'remove' | undefined => {
    const edited = edit.record(json, form);
    if (edited) return edited;
    const isMatch =
      (namesItems && edit.record(Buffer.concat([OPEN, json, CLOSE]), form) === 'remove') ||
      (isRefused && fields.every((read) => read(json).length === 0) && isQuotedIn(task, json));
    return isMatch ? 'remove' : undefined;
  };
  const edits = new Map<number, Uint8Array | 'remove'>();
  for (const [at, json] of linesOf(chunk.records).entries()) {
    const edited = editOf(json);
    if (edited && (belongs?.(json) ?? true)) edits.set(chunk.lines[at] as number, edited);
  }
  for (const { line, bytes, text } of chunk.rejected) {
    const sent = bytes ?? Buffer.from(text ?? '');
    const row = plan && rowOf(plan, sent);
    const isMatch = row
      ? editsIn(task, row, { rules: { ...matching.rules, mapper: undefined }, isRefused: true })
          .size > 0
      : mayBeInText(finderOf(task), sent);
    if (isMatch) edits.set(line, 'remove');
  }
  return edits;
}

const lenientPlans = new WeakMap<CsvPlan, CsvPlan>();

/** A row with all its cells as text, whatever the mapping and the contract made of it. */
export function rowOf(given: CsvPlan, text: Uint8Array): Chunk | undefined {
  const plan = lenientPlans.get(given) ?? {
    ...given,
    ...{
      fields: undefined,
      trailer: false as const,
      controlHeader: undefined,
      otherTables: undefined,
    },
    columns: given.columns.map((column) => ({ ...column, ...TEXT_COLUMN })),
  };
  lenientPlans.set(given, plan);
  const cursor = { kind: 'csv', plan, line: 1 } as const;
  const row = unlessRefused(() => readCsv(cursor, bufferOf(text), true, new Output()));
  return row?.lines.length === 1 && row.rejected.length === 0 ? row : undefined;
}

const [OPEN, CLOSE] = [Buffer.from('['), Buffer.from(']')];

export const removedBy = (edits: Edits): number[] =>
  [...edits].flatMap(([line, edited]) => (edited === 'remove' ? line : []));
