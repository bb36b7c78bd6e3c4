// A file that may double or damage what the stream has waits for a person. This says which do, and why.

import { HOUR_MS } from '../../../base/units.ts';
import type { StreamSettings } from '../../../operations/config/schema.ts';
import { cronOf, type DueSettings } from '../../../operations/config/settings/batches.ts';
import { type Hold, isLive } from '../batch.ts';
import type { LoggedBatch } from '../record.ts';
import { type EarlierFile, type EarlierFiles, filedAs } from './earlier.ts';
import { extendsName, type FileName, hasLaterDate } from './file-name.ts';
import { hold } from './hold-messages.ts';
import { haveSameIds, shareAColumn, sharedRows } from './likeness.ts';

/** Long enough for a night's file to be mended by noon, and shorter than two deliveries a day. */
const USUAL_WINDOW_MS = 10 * HOUR_MS;
/** Files of one name need less in common than others. */
const SHARED_ROWS = { sameName: 0.1, otherName: 0.5 };
const NAMESAKES_COMPARED = 4;

/** Whether a CSV file's first row may have been taken for its header. */
export function hasUnknownColumns(
  { sample }: LoggedBatch,
  { recent }: EarlierFiles,
  { csv }: StreamSettings
): boolean {
  if (csv?.headerLine !== undefined || csv?.columns) return false;
  const answers = recent.filter(isLive).map((other) => shareAColumn(sample, other.sample));
  return answers.includes(false) && !answers.includes(true);
}

export interface Suspect {
  /** The delivery whose name and sender count. */
  readonly file: LoggedBatch;
  /** The batch that has read its rows. */
  readonly content: LoggedBatch;
  readonly series: string;
  readonly earlier: EarlierFiles;
  readonly settings: StreamSettings;
}

/** For a file that replaces nothing: the hold, if it looks like a correction. */
export async function holdAsCorrection(suspect: Suspect): Promise<Hold | undefined> {
  const { content, earlier, settings } = suspect;
  if (settings.supersede === false || content.rows.accepted === 0) return undefined;
  const own = filedAs(suspect.file);
  const sharing = sharingRows(suspect);
  const alike = namesakesOf(own, earlier.named);
  // The last from its sender, and from anyone, since keys get replaced.
  for (const namesake of new Set([
    alike.findLast((it) => it.sender === own.sender),
    alike.at(-1),
  ])) {
    const other = namesake && (await rivalFor(suspect, namesake));
    const reason = other && reasonAgainst(suspect, namesake, other);
    if (!reason) continue;
    // Otherwise a decision to replace would put yesterday's correction in place of today's snapshot.
    if (areInOrderOfDate(namesake, filedAs(other))) {
      return hold(reason, await earlier.batchOf(namesake));
    }
    // The last of a name may be a few late rows, and the file that is corrected an earlier one.
    const files = alike.filter((it) => it.sender === namesake.sender).slice(-NAMESAKES_COMPARED);
    const rivals = await Promise.all(files.reverse().map((it) => rivalFor(suspect, it)));
    return hold(reason, likeliestOf(content, [other, ...rivals]), sharing);
  }
  return sharing[0] && hold('shared_rows', likeliestOf(content, sharing), sharing);
}

/** An erased or empty batch has no rows to double. */
const isRival = ({ series }: Suspect, other: LoggedBatch): boolean =>
  other.series !== series && other.outputs.length > 0;

async function rivalFor(suspect: Suspect, file: EarlierFile): Promise<LoggedBatch | undefined> {
  const current = await suspect.earlier.currentOf(file);
  // A duplicate has no rows to replace, as when a replacement key has sent the file again.
  const other = current && ((await suspect.earlier.namesakeRepeatedBy(current)) ?? current);
  return other && isRival(suspect, other) ? other : undefined;
}

/** The recent batches, of any name, whose rows count against the file. */
function sharingRows(suspect: Suspect): LoggedBatch[] {
  const { file, content, earlier, settings } = suspect;
  const own = filedAs(file);
  return earlier.recent.filter((batch) => {
    if (!isLive(batch) || !isRival(suspect, batch)) return false;
    if (sharedRows(content.sample, batch.sample) < SHARED_ROWS.otherName) return false;
    const other = filedAs(batch);
    if (own.parsed.saysCorrected && !other.parsed.saysCorrected) return true;
    return !settings.key && !areInOrderOfDate(own, other);
  });
}

/** The batch that has the most of the file's rows or ids, or else the first. */
function likeliestOf(
  { sample, rows }: LoggedBatch,
  batches: readonly (LoggedBatch | undefined)[]
): LoggedBatch | undefined {
  const likeness = (other: LoggedBatch): number =>
    (sharedRows(sample, other.sample) + Number(haveSameIds(sample, other.sample))) *
    Math.min(rows.accepted, other.rows.accepted);
  return batches.filter((it) => it !== undefined).sort((a, b) => likeness(b) - likeness(a))[0];
}

function namesakesOf({ parsed }: EarlierFile, files: readonly EarlierFile[]): EarlierFile[] {
  const isOwnFeed = files.some((other) => other.parsed.undated === parsed.undated);
  // A correction may leave the date out, or add its own.
  const isCorrected = (other: FileName): boolean =>
    parsed.date ? !isOwnFeed && extendsName(parsed, other) : parsed.stem === other.stem;
  return files.filter(
    ({ parsed: other }) =>
      other.original === parsed.original || (parsed.saysCorrected && isCorrected(other))
  );
}

function reasonAgainst(
  { file, content, earlier, settings }: Suspect,
  namesake: EarlierFile,
  other: LoggedBatch
): Hold['reason'] | undefined {
  const own = filedAs(file);
  const [first, second] = inOrderOfArrival(own, namesake);
  const isOwn = namesake.sender === own.sender;
  const isRenamed = first.parsed.exact !== second.parsed.exact;
  if (second.parsed.saysCorrected && isRenamed) return 'named_as_correction';
  // `new_orders` beside `orders` is a feed of its own once one of its files has been added.
  const isOwnFeed =
    isRenamed && earlier.named.some(({ parsed }) => parsed.undated === own.parsed.undated);
  // Under `supersede` each name is a whole table, so a second version of one would double it.
  if (settings.supersede && isRenamed && isOwn && !isOwnFeed) return 'named_as_correction';
  if (own.parsed.hasSureDate && isOwn && !isOwnFeed) return 'same_name';

  const sharesRows = sharedRows(content.sample, other.sample) >= SHARED_ROWS.sameName;
  const takesVersions = settings.key && !own.parsed.hasSureDate;
  if (sharesRows && (!takesVersions || file.isRefetched)) return 'shared_rows';
  if (takesVersions) return undefined;
  // Partners that share a stream may call their files alike, and number their rows alike.
  const isPartner = !isOwn && earlier.named.some(({ sender }) => sender === own.sender);
  const gap = Date.parse(second.received) - Date.parse(first.received);
  const isSameDelivery = own.parsed.hasSureDate || gap < windowOf(settings.due, first.received);
  if (isPartner || !isSameDelivery) return undefined;
  return haveSameIds(content.sample, other.sample) ? 'same_ids' : undefined;
}

/** Batches are read side by side, so the one that came first may be the second to be judged. */
const inOrderOfArrival = (a: EarlierFile, b: EarlierFile): [EarlierFile, EarlierFile] =>
  a.received < b.received ? [a, b] : [b, a];

/** Then they are two days' files of a feed, whatever they share. */
function areInOrderOfDate(a: EarlierFile, b: EarlierFile): boolean {
  const [first, second] = inOrderOfArrival(a, b);
  return hasLaterDate(second.parsed, first.parsed);
}

/** Half of the shortest time between two deliveries. */
function windowOf(due: DueSettings | undefined, since: string): number {
  const times = due ? cronOf(due).nextRuns(8, new Date(since)).map(Number) : [];
  const gaps = times.slice(1).map((time, index) => time - (times[index] as number));
  return gaps.length > 0 ? Math.min(...gaps) / 2 : USUAL_WINDOW_MS;
}
