// The records of a run wait here, as gzip members, until its last page has come. So a run that
// fails publishes nothing, and the next can ask for the same stretch again.

import { gunzipSync, gzipSync } from 'node:zlib';
import { gzipSync as gzipWithName } from 'fflate';
import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import type { Lake, Metadata } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import { digestsOf, scopeOf } from '../landed/digests.ts';
import type { ActiveRun } from '../record.ts';
import { readSealed, writeSealed } from '../sealed.ts';
import { folderOf, readState } from '../state.ts';
import type { RunStep } from '../steps/step.ts';

/** A piece holds about this much, or one page that is larger. */
export const PIECE_BYTES = 2 * 2 ** 20;

/** Records that came for one set of parameters. */
export interface Slice {
  readonly lines: Uint8Array;
  readonly scope?: string;
  readonly count?: number;
}

interface Piece {
  readonly lines: Uint8Array;
  /** The scope of the first so many lines, of the next, and so on. */
  readonly scopes: [scope: string, count: number][];
}

const piecesOf = (run: ActiveRun): string => `${folderOf(run.pull)}pieces/`;

export const piecePath = (run: ActiveRun, piece: string): string =>
  `${piecesOf(run)}${run.id}.${piece}`;

export const memberOf = (lines: Uint8Array): Uint8Array => gzipSync(lines, { level: 1 });

/** With its batch's id inside, a file is no duplicate of an earlier one that has the same records. */
export const firstMember = (id: string): Uint8Array =>
  gzipWithName(new Uint8Array(), { filename: `${id}.ndjson`, mtime: 0 });

/** Each runner writes under names of its own, and only the winner's are listed in the run. */
export async function storePiece(step: RunStep, slices: readonly Slice[]): Promise<string> {
  const piece = crypto.randomUUID().slice(-12);
  const scopes = JSON.stringify(
    slices.flatMap(({ scope, count }) => (scope ? [[scope, count]] : []))
  );
  const member = memberOf(Buffer.concat(slices.map(({ lines }) => lines)));
  await writeSealed(step, piecePath(step.run, piece), member, { scopes });
  return piece;
}

export async function readMember(
  step: RunStep,
  piece: string
): Promise<{ bytes: Uint8Array; metadata: Metadata }> {
  const blob = await readSealed(step, piecePath(step.run, piece));
  if (blob === undefined) throw new LakegateError('part_changed', 'Fetched records are gone.');
  return blob;
}

export async function readPiece(step: RunStep, piece: string): Promise<Piece> {
  const { bytes, metadata } = await readMember(step, piece);
  const scopes = metadata.scopes
    ? JSON.parse(metadata.scopes)
    : [[scopeOf([]), Number.POSITIVE_INFINITY]];
  return { lines: gunzipSync(bytes), scopes };
}

/** Removes a run's pieces and the digests that it outdated, and what late runners of earlier runs have left. */
export async function removeScratch(lake: Lake, run: ActiveRun): Promise<void> {
  const { landed, covered = '' } = await readState(lake, run.pull);
  const names = [...(landed?.recent ?? []), ...(landed?.older ?? [])].map(({ name }) => name);
  const kept = new Set([...names, covered].map((name) => digestsOf(run.pull) + name));
  for (const folder of run.ftp ? [] : [piecesOf(run), digestsOf(run.pull)]) {
    const isDue = (path: string): boolean => path < `${folder}${run.id}.~` && !kept.has(path);
    const blobs = everyItem((cursor) => lake.list(folder, { cursor }));
    await pMap(blobs, ({ path }) => (isDue(path) ? lake.remove(path) : undefined), {
      concurrency: 6,
    });
  }
}
