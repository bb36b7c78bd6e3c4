// Takes the subjects' records out of a body that is held whole, so that it decodes to the others.

import { claim, withScratch } from '../../../../base/memory.ts';
import { LINE_FEED } from '../../../../canonical/ascii.ts';
import { bufferOf, linesOf } from '../../../../canonical/bytes.ts';
import { canonicalize, canonicalizeRecord } from '../../../../canonical/index.ts';
import { kindAt, valueAt } from '../../../../canonical/walk.ts';
import { type Chunk, chunkOf, itemsOf } from '../../../../formats/chunk.ts';
import type { Archived } from '../../../../formats/content/archive.ts';
import { type Ranges, rangesOf } from '../../../../formats/content/source.ts';
import { readPin } from '../../../../formats/csv/plan/pin.ts';
import { type Decoding, decode } from '../../../../formats/decode.ts';
import {
  type DecodedDocument,
  type DecodedRecords,
  isTabular,
} from '../../../../formats/decoded.ts';
import { declaredCharset, formats } from '../../../../formats/media-types.ts';
import { WORKER_DECODE_LIMITS } from '../../../../formats/payload.ts';
import { Positions, windowsOf } from '../../../../pipeline/events/read.ts';
import type { KeptEvents } from '../../../../pipeline/events/rules.ts';
import { fileContext } from '../../../../pipeline/records.ts';
import type { Rules } from '../../../../pipeline/steps.ts';
import type { Payload } from '../../../../pipeline/submission.ts';
import { archivedIn, IN_ARCHIVE } from './archives.ts';
import { blanked, onTheirLines } from './lines.ts';
import { editsIn, type Matching, readingsOf, removedBy, unlessUnreadable } from './matching.ts';
import { mayBeInText, searchWhole } from './search.ts';
import {
  type Finding,
  finderOf,
  IN_HEADER,
  isQuotedIn,
  left,
  mayBeQuotedIn,
  ONE_SHEET,
  type Task,
} from './task.ts';

export interface Sent extends Payload, Omit<Matching, 'rules'> {
  /** A pulled page is mapped as a file is. */
  readonly kind?: 'file' | undefined;
  /** Where in a document its records are. */
  readonly list?: string | undefined;
  readonly events?: KeptEvents | undefined;
}

export interface Edited extends Omit<Finding, 'apply'> {
  /** Set when it is rewritten. It is in UTF-8, and not compressed. */
  readonly rest?: { readonly body: Uint8Array; readonly contentType: string } | undefined;
  readonly lines?: readonly number[] | undefined;
}

export const UNREADABLE = 'It cannot be read as records, so all that it holds is lost with it.';
export const CLOSED =
  'It is encrypted, damaged, too large or refused by its reader, so not all of it could be searched. Check it yourself.';

/** Undefined if it holds nothing of the subjects. */
export async function editPayload(task: Task, sent: Sent): Promise<Edited | undefined> {
  const files = await archivedIn(rangesOf(sent.body), '', sent.contentEncoding);
  let stays: Edited | undefined;
  for (const file of files) {
    const edited = await editArchived(task, file);
    if (edited && edited.outcome !== 'left') return IN_ARCHIVE;
    stays ??= edited;
  }
  return files.length > 0 ? stays : editFile(task, sent);
}

async function editArchived(task: Task, file: Archived): Promise<Edited | undefined> {
  const { name, size } = file;
  if (isQuotedIn(task, name)) return IN_ARCHIVE;
  const read = async (content: Ranges): Promise<Edited | undefined> => {
    if (size > WORKER_DECODE_LIMITS.maxBytes) {
      return (await searchWhole({ mayBeIn: (bytes) => isQuotedIn(task, bytes) }, content, {})) ===
        true
        ? IN_ARCHIVE
        : left(CLOSED);
    }
    await claim(size);
    const body = await content.read(0, size);
    const edited = await editFile(task, { body, kind: 'file', isRefused: true });
    return edited && { outcome: edited.outcome, reason: edited.reason };
  };
  return withScratch(() => file.use(read)).catch(
    (thrown) => unlessUnreadable(thrown) ?? left(CLOSED)
  );
}

async function editFile(task: Task, sent: Sent): Promise<Edited | undefined> {
  const readings = await readingsOf(task, sent.kind ?? 'request');
  for (const rules of readings) {
    const editing = sent.events ? editEvents(task, sent, rules) : editBody(task, sent, rules);
    const result = await editing.then((edited) => ({ edited }), unlessUnreadable);
    if (result) return result.edited;
  }
  const charset = declaredCharset(sent.contentType) ?? readings[0]?.settings.charset;
  const labels = { coding: sent.contentEncoding, charset };
  const isFound = await searchWhole(finderOf(task), rangesOf(sent.body), labels);
  if (isFound === 'unknown') return left(CLOSED);
  return isFound ? { outcome: 'removed', reason: UNREADABLE } : undefined;
}

const cannotBe = (format: string): string => `It cannot be written again as ${format}.`;

function outcomeOf(
  lines: readonly number[],
  count: number,
  rest: () => Edited['rest'] | string
): Edited {
  const counts = { others: count - lines.length, lines };
  const made = counts.others > 0 ? rest() : undefined;
  if (typeof made === 'object') return { outcome: 'rewritten', ...counts, rest: made };
  return { outcome: 'removed', ...counts, reason: made };
}

async function editBody(task: Task, sent: Sent, rules: Rules): Promise<Edited | undefined> {
  const { contentType, contentEncoding } = sent;
  const { findSchema } = task.runtime;
  // The bytes of a page decide its format, whatever the stream says of its files.
  const { xml, xlsx } = rules.settings;
  const settings = sent.kind === 'file' ? { xml, xlsx } : rules.settings;
  const context = { ...fileContext(rules), settings, contentType, contentEncoding, findSchema };
  const decoded = await decode(sent.body, context);
  const matching = { ...sent, rules };
  return decoded.kind === 'records'
    ? editRecords(task, decoded, matching)
    : editDocument(task, decoded, matching);
}

async function editRecords(
  task: Task,
  decoded: DecodedRecords & Decoding,
  matching: Sent & Matching
): Promise<Edited | undefined> {
  const unread = decoded.rejected.map(({ line }) => line).sort((a, b) => a - b);
  const all = [...decoded.lines, ...unread].sort((a, b) => a - b);
  const edits = editsIn(task, chunkOf(decoded), matching);
  const found = removedBy(edits);
  const erased = new Set([...found, ...(await amongRejected(task, decoded, unread, matching))]);
  if (edits.size > found.length) {
    // Only JSON has lists for records, and its excerpt keeps the order of its lines.
    const kept = all.filter((line) => !erased.has(line));
    const { body, contentType } = decoded.excerpt(kept);
    if (decoded.format !== 'ndjson')
      return outcomeOf([], all.length, () => cannotBe(decoded.format));
    const rest = blanked(body, 0, (at) => edits.get(kept[at] as number));
    return outcomeOf([...erased], all.length, () => ({ body: rest, contentType }));
  }
  const isWorkbook = decoded.format === 'xlsx';
  if (decoded.format === 'xml') return editXml(task, decoded, all, erased, matching);
  if (erased.size === 0 && isWorkbook) {
    // She may be on another sheet, or in a note.
    if (!(await isInBody(task, matching))) return undefined;
  } else if (erased.size === 0 && isTabular(decoded.format)) {
    if (mayBeQuotedIn(task, decoded.excerpt([]).body)) return left(IN_HEADER);
    // An excerpt of all rows lacks the comments and the tables that are skipped.
    const isAround =
      !mayBeQuotedIn(task, decoded.excerpt(all).body) && (await isInBody(task, matching));
    if (!isAround) return undefined;
  } else if (erased.size === 0) return undefined;
  const edited = outcomeOf([...erased], all.length, () =>
    decoded.excerpt(all.filter((line) => !erased.has(line)))
  );
  return isWorkbook ? { ...edited, reason: ONE_SHEET } : edited;
}

/** An excerpt keeps the entities, the elements around the records, and the comments in them. */
async function editXml(
  task: Task,
  decoded: DecodedRecords,
  all: readonly number[],
  erased: ReadonlySet<number>,
  sent: Sent
): Promise<Edited | undefined> {
  const kept = linesOf(decoded.value).filter((_, at) => !erased.has(decoded.lines[at] as number));
  const isInOthers = kept.some((json) => mayBeQuotedIn(task, json));
  if (erased.size === 0 && (isInOthers || !(await isInBody(task, sent)))) return undefined;
  return outcomeOf([...erased], all.length, () => {
    const rest = decoded.excerpt(all.filter((line) => !erased.has(line)));
    return !isInOthers && isQuotedIn(task, rest.body) ? 'Its markup holds a subject.' : rest;
  });
}

/** Which of the records that the reader has rejected are the subjects'. */
async function amongRejected(
  task: Task,
  decoded: DecodedRecords,
  lines: readonly number[],
  { rules }: Matching
): Promise<number[]> {
  if (lines.length === 0) return [];
  const found: number[] = [];
  let unread = lines;
  const isTable = isTabular(decoded.format);
  if (isTable) {
    // With no mapping and no contract, every cell is text.
    const { body, contentType } = decoded.excerpt(lines);
    const context = { contentType, settings: rules.settings, findSchema: task.runtime.findSchema };
    const plain = await decode(body, context).then(chunkOf, unlessUnreadable);
    const own = plain ? [...plain.lines, ...plain.rejected.map(({ line }) => line)] : [];
    if (plain && own.length === lines.length) {
      const lineOf = new Map(
        own.sort((a, b) => a - b).map((line, at) => [line, lines[at] as number])
      );
      const edits = editsIn(task, plain, {
        rules: { ...rules, mapper: undefined },
        isRefused: true,
      });
      for (const line of edits.keys()) found.push(lineOf.get(line) as number);
      unread = plain.rejected.map(({ line }) => lineOf.get(line) as number);
    }
  }
  const rowsOn = (some: readonly number[]): Uint8Array => withoutPin(decoded.excerpt(some).body);
  const headLength = isTable ? rowsOn([]).length : 0;
  // Each excerpt costs a pass over the body, so they are searched by halves.
  const among = (some: readonly number[]): number[] => {
    if (some.length === 0 || !mayBeInText(finderOf(task), rowsOn(some).subarray(headLength)))
      return [];
    const half = some.length >> 1;
    return half === 0 ? [...some] : [...among(some.slice(0, half)), ...among(some.slice(half))];
  };
  return [...found, ...among(unread)];
}

function withoutPin(body: Uint8Array): Uint8Array {
  const end = body.indexOf(LINE_FEED) + 1;
  return readPin(bufferOf(body).toString('utf8', 0, end)) ? body.subarray(end) : body;
}

const isInBody = async (task: Task, sent: Sent): Promise<boolean> =>
  (await searchWhole({ mayBeIn: (bytes) => isQuotedIn(task, bytes) }, rangesOf(sent.body), {
    coding: sent.contentEncoding,
    charset: declaredCharset(sent.contentType),
  })) === true;

async function editDocument(
  task: Task,
  decoded: DecodedDocument & Decoding,
  matching: Sent & Matching
): Promise<Edited | undefined> {
  const { format, value, documentLines, tags } = decoded;
  const whole = documentLines ? value : canonicalizeRecord(value);
  const list = documentLines ? whole : (valueAt(whole, matching.list ?? '') ?? whole);
  const chunk: Chunk = documentLines ? chunkOf(decoded) : itemsOf(list);
  const from = list.byteOffset - whole.byteOffset;
  const [before, after] = [whole.subarray(0, from), whole.subarray(from + list.length)];
  const edits = editsIn(task, chunk, matching);
  const count = chunk.lines.length;
  // A list of plain values is one record.
  if (
    kindAt(whole) === 'array' &&
    !documentLines &&
    !matching.belongs &&
    task.edit.record(whole, 'sent') === 'remove'
  ) {
    return { outcome: 'removed', others: 0 };
  }
  const isAround = list !== whole && isQuotedIn(task, Buffer.concat([before, after]));
  const isInComment =
    format !== 'json' && !mayBeQuotedIn(task, value) && (await isInBody(task, matching));
  if (edits.size === 0 && !isAround && !isInComment) return undefined;
  return outcomeOf(removedBy(edits), count, () => {
    const [start, end] = [withoutQuotes(task, before), withoutQuotes(task, after)];
    if (isQuotedIn(task, Buffer.concat([start, end]))) return 'A name in it holds a subject.';
    if (tags || format === 'confluent') return cannotBe(format);
    const kept = linesOf(chunk.records)
      .map((json, at) => edits.get(chunk.lines[at] as number) ?? json)
      .filter((json) => json !== 'remove');
    // JSON is also JSON5 and YAML.
    const contentType = `${formats[format === 'xml' ? 'json' : format].types[0]}; charset=utf-8`;
    if (documentLines) return { body: joined(kept, '---\n', '\n---\n', '\n'), contentType };
    const items = kindAt(list) === 'array' ? joined(kept, '[', ',', ']') : list;
    return {
      body: new Uint8Array(canonicalize(Buffer.concat([start, items, end]))),
      contentType,
    };
  });
}

/** A member's name, a string or a number, in compact JSON. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.e+-]*/gi;

/** What surrounds a page's list can repeat a record, as a cursor does. Such values become null. */
function withoutQuotes(task: Task, json: Uint8Array): Buffer {
  const text = bufferOf(json)
    .toString('latin1')
    .replace(TOKEN, (token) =>
      !token.endsWith(':') && isQuotedIn(task, Buffer.from(token, 'latin1')) ? 'null' : token
    );
  return Buffer.from(text, 'latin1');
}

function joined(
  records: readonly Uint8Array[],
  open: string,
  between: string,
  end: string
): Buffer {
  const pieces = records.flatMap((record, at) => [Buffer.from(at ? between : open), record]);
  return Buffer.concat([...pieces, Buffer.from(end)]);
}

/** Gives an excerpt, with each event on the line of its position, which its id may come from. */
async function editEvents(task: Task, sent: Sent, rules: Rules): Promise<Edited | undefined> {
  const { isExcerpt = false, firstPosition } = sent.events ?? {};
  const events = { ...sent, stream: task.stream, sender: '', isExcerpt, firstPosition };
  const positions = new Positions(isExcerpt);
  const [erased, pieces]: [number[], Uint8Array[]] = [[], []];
  let [next, count, isChanged] = [1, 0, false];
  for await (const window of windowsOf(events, rules.settings, task.runtime.findSchema)) {
    const chunk = positions.of(window);
    const edits = editsIn(task, chunk, { ...sent, rules: { ...rules, mapper: undefined } });
    isChanged ||= edits.size > 0;
    const end = 1 + Math.max(next - 1, chunk.lines.at(-1) ?? 0, chunk.rejected.at(-1)?.line ?? 0);
    pieces.push(onTheirLines(chunk, edits, next, end));
    for (const line of removedBy(edits)) erased.push(line);
    count += chunk.lines.length + chunk.rejected.length;
    next = end;
  }
  if (!isChanged) return undefined;
  const contentType = 'application/x-ndjson';
  return outcomeOf(erased, count, () => ({ body: Buffer.concat(pieces), contentType }));
}
