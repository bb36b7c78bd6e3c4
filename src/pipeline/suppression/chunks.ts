import { LINE_FEED } from '../../canonical/ascii.ts';
import { linesOf } from '../../canonical/bytes.ts';
import type { Chunk } from '../../formats/chunk.ts';
import type { RejectedRecord } from '../../formats/decoded.ts';
import type { Mapper } from '../mapping/mapper.ts';
import { type RecordForm, recordsInList } from '../subjects/fields.ts';
import { listOf, type Suppressor } from './suppressor.ts';

const NEW_LINE = Uint8Array.of(LINE_FEED);

export interface Screening {
  readonly suppressor: Suppressor;
  /** That of the chunk's records. */
  readonly form: RecordForm;
  /** A mapping may convert a value into the one that is suppressed. */
  readonly mapper?: Mapper | undefined;
}

export interface Screened<Given extends Chunk> {
  readonly chunk: Given;
  /** Records, and items of records that are lists. */
  readonly count: number;
  /** Whether a list has lost some of its items, so that its line as sent cannot be kept. */
  readonly isEdited?: boolean;
}

export const ndjsonOf = (records: readonly Uint8Array[]): Uint8Array =>
  Buffer.concat(records.flatMap((record) => [record, NEW_LINE]));

/** Takes suppressed records out of a chunk of records, and out of its rejected ones that have a text. */
export async function screenChunk<Given extends Chunk>(
  given: Given,
  { suppressor, form, mapper }: Screening
): Promise<Screened<Given>> {
  const mapped = new Map<number | undefined, Uint8Array>();
  if (mapper) {
    const { records, lines } = await mapper.map({ ...given, rejected: [] });
    for (const [index, record] of linesOf(records).entries()) mapped.set(lines[index], record);
  }
  const [records, lines]: [Uint8Array[], number[]] = [[], []];
  const edited = new Map<number, Uint8Array>();
  let count = 0;
  for (const [index, record] of linesOf(given.records).entries()) {
    const line = given.lines[index] as number;
    const items = recordsInList(record);
    const stored = mapped.get(line);
    const isTheirs = (json: Uint8Array): boolean =>
      suppressor.isTheirs(json, form, items !== undefined) ||
      (stored !== undefined && suppressor.isTheirs(stored, 'stored'));
    const own = items ?? [record];
    const kept = own.filter((json) => !isTheirs(json));
    count += own.length - kept.length;
    if (kept.length === 0) continue;
    if (kept.length < own.length) edited.set(line, listOf(kept));
    records.push(edited.get(line) ?? record);
    lines.push(line);
  }
  const isOthers = ({ bytes, text }: RejectedRecord): boolean =>
    !suppressor.mayBeIn(bytes ?? Buffer.from(text ?? ''));
  const rejected = given.rejected.filter(isOthers);
  count += given.rejected.length - rejected.length;
  if (count === 0) return { chunk: given, count };
  const chunk = { ...given, records: ndjsonOf(records), lines: Uint32Array.from(lines), rejected };
  return { chunk, count, isEdited: edited.size > 0 };
}
