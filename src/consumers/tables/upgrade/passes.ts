// The passes over a stream's old files, a bounded step at a time.

import { isDeepStrictEqual } from 'node:util';
import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { Claim } from '../../../base/memory.ts';
import { sha256 } from '../../../lake/digest.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import type { BlobInfo, Lake } from '../../../lake/lake.ts';
import { resumeListing } from '../../../lake/pages.ts';
import type { Stream } from '../../../lake/stream.ts';
import { batchOfPart } from '../../records/read.ts';
import { toDelta } from '../columns/delta-schema.ts';
import { evolve } from '../columns/evolve.ts';
import { tableFolder } from '../delta/actions.ts';
import { weightOf, writingBytes } from '../files.ts';
import { readRows } from '../parquet/read.ts';
import type { Row } from '../row.ts';
import { FILE_WEIGHT } from '../sizes.ts';
import { noFiles, stage } from '../steps/staged.ts';
import type { Step } from '../steps/step.ts';
import { parseSchema } from '../table.ts';
import { curatedFolder, isOldFile, type Move, type Pass } from './state.ts';

const FILES_A_STEP = 200;

const FIRST_PASS: Pass = { done: 0, digest: '' };

/** The table's vacuum removes the files that were staged. */
export const fromTheStart = (): Pick<Move, 'phase' | 'pass' | 'staged' | 'rows'> => ({
  phase: 'write',
  pass: FIRST_PASS,
  staged: noFiles(),
  rows: 0,
});

/** An id that lands again has the same path and another time. */
export const landingKey = ({ path, received }: Pick<Row, 'path' | 'received'>): string =>
  `${Date.parse(received)} ${path}`;

/** Gives `take` the page's next files until it refuses one. `isOver` when it has had the last. */
async function advance(
  lake: Lake,
  stream: Stream,
  from: Pass,
  take: (file: BlobInfo) => Promise<boolean>
): Promise<{ pass: Pass; isOver: boolean }> {
  const options = { cursor: from.page, limit: FILES_A_STEP };
  const { items, cursor } = await resumeListing(lake, curatedFolder(stream), options);
  let { done, digest } = from;
  for (const file of items.filter(isOldFile).slice(done)) {
    if (!(await take(file))) return { pass: { page: from.page, done, digest }, isOver: false };
    digest = sha256(`${digest} ${file.path} ${file.etag}`);
    done++;
  }
  return { pass: { page: cursor, done: 0, digest }, isOver: cursor === undefined };
}

/** A file that was missed, read twice or changed meanwhile gives another digest. */
export async function checkStep({ lake, stream }: Step, move: Move): Promise<Partial<Move>> {
  const { pass, isOver } = await advance(lake, stream, move.pass, async () => true);
  if (!isOver) return { pass };
  return pass.digest === move.written ? { phase: 'commit' } : fromTheStart();
}

/** Reads as many whole old files as fill one new one, and stages that unless it is a survey. */
export async function readStep(step: Step, move: Move): Promise<Partial<Move>> {
  const { lake, stream } = step;
  const hints = await step.wantedHints();
  const skipped = new Set(move.skipped);
  const held = new Claim();
  const rows: Row[] = [];
  let weight = 0;
  const take = async (file: BlobInfo): Promise<boolean> => {
    const before = rows.length;
    const isFirst = weight === 0;
    for await (const chunk of oldRows(lake, file)) {
      weight += weightOf(chunk);
      if (weight > FILE_WEIGHT && !isFirst) {
        rows.length = before;
        return false;
      }
      await held.growTo(writingBytes(weight));
      for (const row of chunk) {
        if (skipped.has(batchOfPart(row.path) ?? landingKey(row))) continue;
        rows.push({ ...row, sequence: move.rows + rows.length + 1 });
      }
    }
    return true;
  };
  const { pass, isOver } = await advance(lake, stream, move.pass, take);

  const evolved = evolve(parseSchema(move.schema), rows, hints);
  const schema = toDelta(evolved.schema);
  if (move.phase === 'survey' || (evolved.needsRewrite && move.rows > 0)) {
    return { ...fromTheStart(), schema, ...(!isOver && { phase: 'survey', pass }) };
  }
  let { staged } = move;
  if (rows.length > 0) {
    staged = await stage(step, staged, rows, evolved.schema, move.eventTime);
    await verify(lake, `${tableFolder(stream)}${staged.names.at(-1)}`, rows);
  }
  const progress = { schema, staged, rows: move.rows + rows.length, pass };
  return isOver
    ? { ...progress, phase: 'check', pass: FIRST_PASS, written: pass.digest }
    : progress;
}

/** The library's own errors do not name the file, and may quote it. */
export async function* oldRows(lake: Lake, file: BlobInfo): AsyncGenerator<Row[]> {
  try {
    yield* readRows(lake, file);
  } catch (thrown) {
    if (hasCode(thrown, 'lake_unavailable', 'lake_denied', 'overloaded')) throw thrown;
    const message = `${file.path} cannot be read. Restore it, or delete it if its rows can be spared.`;
    throw new LakegateError('state_unreadable', message);
  }
}

/** Reads the new file back from the lake. */
async function verify(lake: Lake, path: string, rows: readonly Row[]): Promise<void> {
  const file = await lake.head(path);
  if (file === undefined) throw new BlobChanged();
  let count = 0;
  let isSame = true;
  for await (const chunk of readRows(lake, file)) {
    for (const row of chunk) isSame &&= isSameRow(row, rows[count++]);
  }
  if (isSame && count === rows.length) return;
  throw new LakegateError('lake_unavailable', `${path} lacks rows that were written to it.`);
}

function isSameRow({ json, ...origin }: Row, other: Row | undefined): boolean {
  const { json: otherJson, ...otherOrigin } = other ?? { json: new Uint8Array() };
  return Buffer.compare(json, otherJson) === 0 && isDeepStrictEqual(origin, otherOrigin);
}
