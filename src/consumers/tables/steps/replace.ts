// Replaces each live file that a rule affects by a staged one, a bounded part in each step, so that
// one commit can swap them all. Corrections, erasure, widening and rebuilds differ only in the rule.

import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { Claim, withScratch } from '../../../base/memory.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import { PIECE_BYTES } from '../../records/read.ts';
import type { Schema } from '../columns/schema.ts';
import type { AddFile } from '../delta/actions.ts';
import { type Counts, inLake, sumOf, weightOf, weightOfFile, writingBytes } from '../files.ts';
import { readOrigins, readRows } from '../parquet/read.ts';
import type { Row, RowOrigin } from '../row.ts';
import { FILE_WEIGHT, ROWS_SCANNED } from '../sizes.ts';
import type { Group, Replacement } from '../state.ts';
import { BLOBS_RESTORED, restored, withoutSuperseded } from './restore.ts';
import { entriesOf, noFiles, stage } from './staged.ts';
import type { Step } from './step.ts';

/** So many take about as long as rewriting one full file, which is an effort of 1. */
export const FILES_AT_ONCE = 40;

export interface Removal {
  /** By the file's entry in the log. */
  rowsIn(file: AddFile): 'none' | 'maybe' | 'all';
  /** Why this row leaves, if it does. */
  reasonFor(row: RowOrigin): string | undefined;
  /** Set where the records tell: why a row changes, and what takes its place, if anything does. */
  edit?: ((row: Row) => { reason: string; row: Row | undefined } | undefined) | undefined;
}

export const rowsFor = ({ edit }: Removal): typeof readOrigins => (edit ? readRows : readOrigins);

/** For a row that `rowsFor` has given. */
export const isAffected = ({ reasonFor, edit }: Removal, row: RowOrigin): boolean =>
  reasonFor(row) !== undefined || edit?.(row as Row) !== undefined;

export interface Rule {
  /** With none, every file is affected. */
  readonly removal?: Removal;
  readonly eventTime: string | undefined;
  /** `needsRewrite` says that what has been staged so far is of no use with it. */
  schemaFor(rows: readonly Row[]): { schema: Schema; needsRewrite: boolean };
  /** For a rebuild: a file that has been deleted counts as empty. */
  readonly allowsLoss?: boolean;
  /** For a rebuild after another engine has changed the rows. */
  readonly restores?: boolean;
  /** Work that new rows wait for may itself wait for memory. Other work tries again later. */
  readonly isUrgent?: boolean;
}

export interface Swap {
  readonly add: readonly AddFile[];
  readonly remove: readonly string[];
  readonly dropped: Counts;
}

export interface Replaced {
  readonly replacement: Replacement;
  /** Set when no affected file is left. */
  readonly swap?: Swap;
  readonly lacksMemory?: boolean;
}

export const noReplacement = (): Replacement => ({
  staged: noFiles(),
  groups: [],
  unaffected: [],
  repeated: [],
});

export const sourcesOf = ({ groups, open }: Replacement): string[] =>
  [...groups, ...(open ? [open] : [])].flatMap(({ sources }) => sources);

/** All that has been staged must be written again. Other files come first, as they may widen too. */
export const startedOver = (replacement: Replacement): Replacement => ({
  ...noReplacement(),
  repeated: [...new Set([...replacement.repeated, ...sourcesOf(replacement)])],
});

export async function replaceSome(
  step: Step,
  before: Replacement,
  rule: Rule,
  effort = 1
): Promise<Replaced> {
  const replacer = new Replacer(step, rule, ofLiveFiles(before, step.files));
  for (let left = replacer.left(); left.length > 0; left = replacer.left()) {
    if (replacer.effort > effort - 0.5) return { replacement: replacer.replacement };
    if (!(await replacer.take(left)))
      return { replacement: replacer.replacement, lacksMemory: true };
  }
  const { replacement } = replacer;
  const { staged, groups } = replacement;
  const add = await entriesOf(
    step,
    staged,
    groups.flatMap(({ outputs }) => outputs)
  );
  if (add === undefined) return { replacement: noReplacement() };
  const dropped = sumOf(groups.map((group) => group.dropped));
  return { replacement, swap: { add, remove: sourcesOf(replacement), dropped } };
}

/** A correction or another engine's OPTIMIZE may have replaced a file since it was read. */
function ofLiveFiles(replacement: Replacement, files: ReadonlyMap<string, AddFile>): Replacement {
  const { groups, unaffected, repeated, open } = replacement;
  const isLive = (path: string): boolean => files.has(path);
  return {
    ...replacement,
    groups: groups.filter(({ sources }) => sources.every(isLive)),
    unaffected: unaffected.filter(isLive),
    repeated: repeated.filter(isLive),
    open: open?.sources.every(isLive) ? open : undefined,
  };
}

/** As many of these files, from the first on, as one file can hold the rows of. */
export function thatFit(files: readonly AddFile[]): AddFile[] {
  const taken: AddFile[] = [];
  let weight = 0;
  for (const file of files) {
    const more = weightOfFile(file) ?? Infinity;
    if (taken.length > 0 && weight + more > FILE_WEIGHT) continue;
    weight += more;
    if (taken.push(file) === FILES_AT_ONCE) break;
  }
  return taken;
}

/** Says which file it is, where the reader says only that a blob has changed. */
export function missing(step: Step, file: AddFile, thrown: unknown): unknown {
  if (!(thrown instanceof BlobChanged)) return thrown;
  const { path } = inLake(step.stream, file);
  const message = `${path} is in the table, but has been deleted or overwritten. Restore it, or run "lakegate rebuild ${step.stream}".`;
  return new LakegateError('state_unreadable', message);
}

/** All rows of some of Lakegate's own files, in the order of `_sequence`. */
export async function rowsOf(
  step: Step,
  files: readonly AddFile[],
  allowsLoss = false
): Promise<Row[]> {
  const read = async (file: AddFile): Promise<Row[]> => {
    const chunks: Row[][] = [];
    try {
      for await (const rows of readRows(step.lake, inLake(step.stream, file))) chunks.push(rows);
    } catch (thrown) {
      if (!allowsLoss || !(thrown instanceof BlobChanged)) throw missing(step, file, thrown);
    }
    return chunks.flat();
  };
  const all = await pMap(files, read, { concurrency: CONNECTIONS });
  return all.flat().sort((a, b) => a.sequence - b.sequence);
}

export const weightOfFiles = (files: readonly AddFile[]): number =>
  files.reduce((sum, file) => sum + (weightOfFile(file) ?? FILE_WEIGHT), 0);

/** Holds memory for rows of this weight while `work` runs. False if it is not urgent and none is free. */
export function withRoomFor(
  weight: number,
  work: () => Promise<void>,
  isUrgent = false
): Promise<boolean> {
  return withScratch(async () => {
    const claim = new Claim();
    if (isUrgent) await claim.growTo(writingBytes(weight));
    else if (!claim.tryGrowTo(writingBytes(weight))) return false;
    await work();
    return true;
  });
}

class Replacer {
  effort = 0;

  constructor(
    readonly step: Step,
    readonly rule: Rule,
    public replacement: Replacement
  ) {}

  /** In the order in which to take them. */
  left(): AddFile[] {
    const { groups, unaffected, repeated, open } = this.replacement;
    const done = new Set([...groups.flatMap(({ sources }) => sources), ...unaffected]);
    const last = new Set(repeated);
    const rank = ({ path }: AddFile): number => (path === open?.sources[0] ? -1 : +last.has(path));
    const left: AddFile[] = [];
    const whole: Group[] = [];
    for (const file of this.step.files.values()) {
      const rows = done.has(file.path) ? 'none' : (this.rule.removal?.rowsIn(file) ?? 'maybe');
      if (rows === 'maybe') left.push(file);
      if (rows === 'all') whole.push({ sources: [file.path], outputs: [], dropped: {} });
    }
    this.#change({ groups: [...groups, ...whole] });
    return left.sort((a, b) => rank(a) - rank(b));
  }

  /** Works on the first of them. False when that has to wait for memory. */
  async take(left: readonly AddFile[]): Promise<boolean> {
    const { removal, isUrgent } = this.rule;
    const file = left[0] as AddFile;
    if (removal && !this.replacement.open?.isAffected) {
      // The pages of the other columns are small beside the records'.
      const weight = Math.min(weightOfFiles([file]), PIECE_BYTES);
      return withRoomFor(weight, () => this.#scan(file, removal), isUrgent);
    }
    const files = removal ? [file] : thatFit(left);
    const weight = weightOfFiles(files);
    this.effort += Math.max(weight / FILE_WEIGHT, files.length / FILES_AT_ONCE);
    const isOurs = weightOfFile(file) !== undefined;
    const rewrite = () => (isOurs ? this.#rewriteOwn(files) : this.#rewriteForeign(file));
    return withRoomFor(weight, rewrite, isUrgent);
  }

  async #scan(file: AddFile, removal: Removal): Promise<void> {
    const { lake, stream } = this.step;
    const group = { sources: [file.path], outputs: [], dropped: {} };
    const from = this.replacement.open?.rows ?? 0;
    let rows = from;
    try {
      for await (const origins of rowsFor(removal)(lake, inLake(stream, file), from)) {
        if (origins.some((row) => isAffected(removal, row))) {
          return this.#change({ open: { ...group, rows: 0, isAffected: true } });
        }
        rows += origins.length;
        this.effort += origins.length / ROWS_SCANNED;
        if (rows - from >= ROWS_SCANNED) {
          return this.#change({ open: { ...group, rows, isAffected: false } });
        }
      }
    } catch (thrown) {
      throw missing(this.step, file, thrown);
    }
    this.effort += 1 / FILES_AT_ONCE;
    this.#change({ open: undefined, unaffected: [...this.replacement.unaffected, file.path] });
  }

  async #rewriteOwn(files: readonly AddFile[]): Promise<void> {
    const rows = await rowsOf(this.step, files, this.rule.allowsLoss);
    const sources = files.map(({ path }) => path);
    this.#close(await this.#write({ sources, outputs: [], dropped: {} }, rows));
  }

  /** It can be of any size, so it is read a full file's weight at a time. */
  async #rewriteForeign(file: AddFile): Promise<void> {
    const { lake, stream } = this.step;
    const { open } = this.replacement;
    const from = open?.rows ?? 0;
    const { restores = false } = this.rule;
    const rows: Row[] = [];
    const blobs = new Set<string>();
    let weight = 0;
    let isCut = false;
    try {
      for await (const chunk of readRows(lake, inLake(stream, file), from, restores)) {
        for (const row of chunk) {
          weight += weightOf([row]);
          if (restores) blobs.add(row.path);
          isCut = rows.length > 0 && (weight > FILE_WEIGHT || blobs.size > BLOBS_RESTORED);
          if (isCut) break;
          rows.push(row);
        }
        if (isCut) break;
      }
    } catch (thrown) {
      if (!this.rule.allowsLoss || !(thrown instanceof BlobChanged)) {
        throw missing(this.step, file, thrown);
      }
    }
    const begun = open ?? { sources: [file.path], outputs: [], dropped: {} };
    const group = await this.#write(begun, restores ? await restored(this.step, rows) : rows);
    if (!group || !isCut) this.#close(group);
    else this.#change({ open: { ...group, rows: from + rows.length, isAffected: true } });
  }

  /** Undefined when the group's earlier files are of no use any more. */
  async #write(group: Group, read: readonly Row[]): Promise<Group | undefined> {
    const { removal, eventTime, restores } = this.rule;
    const all = restores ? await withoutSuperseded(this.step, read) : read;
    const dropped = new Map(Object.entries(group.dropped));
    const rows = all.flatMap((row) => {
      const leaves = removal?.reasonFor(row);
      const edited = leaves === undefined ? removal?.edit?.(row) : undefined;
      const reason = leaves ?? edited?.reason;
      if (reason !== undefined) dropped.set(reason, (dropped.get(reason) ?? 0) + 1);
      return reason === undefined ? row : (edited?.row ?? []);
    });
    const outputs = [...group.outputs];
    if (rows.length > 0) {
      const { schema, needsRewrite } = this.rule.schemaFor(rows);
      if (needsRewrite) this.replacement = startedOver(this.replacement);
      if (needsRewrite && outputs.length > 0) return undefined;
      const staged = await stage(this.step, this.replacement.staged, rows, schema, eventTime);
      this.#change({ staged });
      outputs.push(staged.names.at(-1) as string);
    }
    return { sources: group.sources, outputs, dropped: Object.fromEntries(dropped) };
  }

  #close(group: Group | undefined): void {
    if (group) this.#change({ groups: [...this.replacement.groups, group], open: undefined });
  }

  #change(change: Partial<Replacement>): void {
    this.replacement = { ...this.replacement, ...change };
  }
}
