// Finds the rows of old dates that may leave a table, one file's at a time. No Worker could hold every
// key, so the other files are read past that file's keys, and two bits a row keep what they showed.

import * as z from 'zod';
import { DAY_MS } from '../../../base/units.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { isNewer } from '../../records/versions.ts';
import { type AddFile, parseStatistics } from '../delta/actions.ts';
import { totalRows } from '../delta/statistics.ts';
import { inLake, lastSequenceIn, mayHoldKey } from '../files.ts';
import { readVersions } from '../parquet/read.ts';
import type { RowVersion } from '../row.ts';
import { ROWS_SCANNED } from '../sizes.ts';
import { schemaOf, type Table } from '../table.ts';

/** More than one of Lakegate's own files has. */
const ROWS_AT_ONCE = 50_000;
/** What opening a file costs, in rows. */
const ROWS_A_FILE = 5000;
/** The memory for so many rows and their keys' versions. */
export const SEARCH_WEIGHT = 8 * 2 ** 20;

/** Past the files up to `after`, and so many rows into the next if that is still `within`. */
const placeSchema = z.object({ after: z.string(), within: z.string(), rows: z.int().min(0) });

export const searchSchema = z.object({
  /** The first date that stays, in days since 1970. */
  before: z.int(),
  /** Of the rows that are being judged. */
  place: placeSchema,
  open: z
    .object({
      /** From `markOf`. */
      mark: z.string(),
      compared: placeSchema,
      /** The verdict then stands, however many rows come while it is carried out. */
      isOver: z.boolean(),
      /** A bit for each row, in Base64: a newer version exists, and an older one may stay. */
      replaced: z.string(),
      needed: z.string(),
    })
    .optional(),
});

export type Search = z.infer<typeof searchSchema>;
type Place = Search['place'];

export interface Found {
  /** Where to go on. Unset when every file is judged. */
  readonly search: Search | undefined;
  /** Set once a file's rows are judged. */
  readonly verdict?: { file: AddFile; leaving: RowVersion[]; staying: number; judged: Search };
}

const START: Place = { after: '', within: '', rows: 0 };

export const newSearch = (before: number): Search => ({ before, place: START });

/** A merged file sorts no earlier than its sources, so no row slips behind a place. */
const orderOf = (file: AddFile): string =>
  `${String(lastSequenceIn(file)).padStart(16, '0')} ${file.path}`;

function filesFrom({ snapshot }: Table, { after }: Place): AddFile[] {
  const placed = [...snapshot.files.values()].map((file) => ({ file, order: orderOf(file) }));
  const later = placed.filter(({ order }) => order > after);
  return later.sort((a, b) => (a.order < b.order ? -1 : 1)).map(({ file }) => file);
}

const skipIn = ({ path }: AddFile, { within, rows }: Place): number => (path === within ? rows : 0);

/** Changes when the table loses a row, which may be the one that replaced another. */
const markOf = ({ sequence, snapshot, notes }: Table, { path }: AddFile): string =>
  `${path} ${sequence - totalRows(snapshot.files.values())} ${notes.rewrites} ${notes.erasures}`;

const mayBeOld = ({ stats }: AddFile, before: number): boolean =>
  !(Date.parse(String(parseStatistics(stats).minValues?.date)) >= before * DAY_MS);

/** One bounded step. Throws `BlobChanged` if a file is gone. */
export async function searchSome(
  lake: Lake,
  stream: Stream,
  table: Table,
  search: Search
): Promise<Found> {
  const { before, place } = search;
  const file = filesFrom(table, place).find((each) => mayBeOld(each, before));
  if (file === undefined) return { search: undefined };
  const isKeyed = schemaOf(table).keyed !== undefined;
  const read = (each: AddFile, from: Place): AsyncGenerator<RowVersion[]> =>
    readVersions(lake, inLake(stream, each), skipIn(each, from), isKeyed);

  const own: RowVersion[] = [];
  const end = await take(file, place, read, ROWS_AT_ONCE, (row) => own.push(row));
  const old = own.filter(({ days }) => days < before);
  const keys = new Map(old.flatMap(({ key }) => (key === undefined ? [] : [[key, new Rivals()]])));

  const mark = markOf(table, file);
  const open = search.open?.mark === mark ? search.open : undefined;
  let compared = open?.compared ?? START;
  const names = [...keys.keys()];
  const later = open?.isOver ? [] : filesFrom(table, compared);
  const others = later.filter((each) => mayHoldKey(each, names));
  let left = ROWS_SCANNED;
  let isOver = true;
  for (const other of others) {
    isOver = left > 0;
    if (!isOver) break;
    compared = await take(other, compared, read, left, (row) => {
      left--;
      if (row.key !== undefined) keys.get(row.key)?.add(row, row.days >= before);
    });
    left -= ROWS_A_FILE;
    isOver = compared.within === '';
  }

  const replaced = new Bits(old.length, open?.replaced);
  const needed = new Bits(old.length, open?.needed);
  for (const [index, row] of old.entries()) {
    const rivals = row.key === undefined ? undefined : keys.get(row.key);
    if (rivals?.replaces(row) ?? true) replaced.set(index);
    if (rivals?.needs(row)) needed.set(index);
  }
  const bits = { replaced: replaced.text, needed: needed.text };
  const judged = { before, place, open: { mark, compared, isOver, ...bits } };
  if (!isOver) return { search: judged };
  const leaving = old.filter((_, index) => replaced.has(index) && !needed.has(index));
  const verdict = { file, leaving, staying: old.length - leaving.length, judged };
  return { search: { before, place: end }, verdict };
}

/** Visits at most so many of a file's rows, and gives the place after them. */
async function take(
  file: AddFile,
  from: Place,
  read: (file: AddFile, from: Place) => AsyncGenerator<RowVersion[]>,
  most: number,
  visit: (row: RowVersion) => void
): Promise<Place> {
  let count = 0;
  for await (const rows of read(file, from)) {
    for (const row of rows) {
      if (count++ === most) return { ...from, within: file.path, rows: skipIn(file, from) + most };
      visit(row);
    }
  }
  return { ...START, after: orderOf(file) };
}

/** Of two that both have a rank, or neither. */
const beats = (a: RowVersion, b: RowVersion): boolean =>
  a.sortKey === b.sortKey ? isNewer(a, b) : (a.sortKey ?? '') > (b.sortKey ?? '');

const kindOf = ({ sortKey }: RowVersion): 'ranked' | 'unranked' =>
  sortKey === undefined ? 'unranked' : 'ranked';

type ByKind = Partial<Record<ReturnType<typeof kindOf>, RowVersion>>;

/** Of one key's versions, the newest, and the oldest whose dates stay. */
class Rivals {
  readonly #newest: ByKind = {};
  readonly #oldestKept: ByKind = {};

  add(row: RowVersion, isKept: boolean): void {
    const kind = kindOf(row);
    const [newest, oldest] = [this.#newest[kind], this.#oldestKept[kind]];
    if (!newest || beats(row, newest)) this.#newest[kind] = row;
    if (isKept && (!oldest || beats(oldest, row))) this.#oldestKept[kind] = row;
  }

  /** The newest of both kinds stay, since a delete with no rank stands on the highest rank before it. */
  replaces(row: RowVersion): boolean {
    const newest = this.#newest[kindOf(row)];
    return newest !== undefined && beats(newest, row);
  }

  /** Whether it may hide a version that stays, which a correction would otherwise bring back. */
  needs(row: RowVersion): boolean {
    const { ranked, unranked } = this.#oldestKept;
    if (ranked && (row.sortKey === undefined || beats(row, ranked))) return true;
    return unranked !== undefined && isNewer(row, unranked);
  }
}

class Bits {
  readonly #bytes: Buffer;

  constructor(count: number, text = '') {
    this.#bytes = Buffer.alloc(Math.ceil(count / 8));
    this.#bytes.write(text, 'base64');
  }

  get text(): string {
    return this.#bytes.toString('base64');
  }

  has(index: number): boolean {
    return ((this.#bytes[index >> 3] as number) & (1 << (index & 7))) !== 0;
  }

  set(index: number): void {
    this.#bytes[index >> 3] = (this.#bytes[index >> 3] as number) | (1 << (index & 7));
  }
}
