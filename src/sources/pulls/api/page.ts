import { errorCodes } from '../../../base/errors/codes.ts';
import { LakegateError } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';
import { WORKER_LIMITS } from '../../../canonical/index.ts';
import { kindAt, valueAt } from '../../../canonical/walk.ts';
import { type Decoding, decode } from '../../../formats/decode.ts';
import { declaredCharset } from '../../../formats/media-types.ts';
import { Payload } from '../../../formats/payload.ts';
import { sha256 } from '../../../lake/digest.ts';
import { isGraphql } from '../../../operations/config/settings/pull-body.ts';
import { redactorOf } from '../../../pipeline/redaction/index.ts';
import { badResponse } from '../steps/retry.ts';
import type { Step } from '../steps/step.ts';
import { type Answer, answerTooLarge, bodyOf } from './exchange.ts';
import { type Content, withFlawedItems, withFlawedLines } from './flawed.ts';
import { failureIn } from './graphql.ts';
import { likelyList, misconfigured } from './likely.ts';
import type { Mask } from './mask.ts';
import { itemsOf, ndjsonOf } from './records.ts';

/** The most of a download that is read as a page. A larger one streams, which takes less memory. */
export const LIST_BYTES = 4 * MIB;
const LIMITS = { ...WORKER_LIMITS, maxBytes: 8 * MIB, maxOutputBytes: 40 * MIB };

export interface Page extends Content {
  readonly answer: Answer;
  readonly body: Uint8Array;
}

export const decodedOf = ({ json, records }: Content): Uint8Array =>
  json.length > 0 ? json : ndjsonOf(records);

export const isEmpty = ({ status }: Answer): boolean => status === 204 || status === 404;

const LINES_TYPE = /ndjson|jsonl/i;

/** Whether a body begins as a JSON array of records, or as the NDJSON that it is said to be. */
export function isList(head: Uint8Array, contentType: string | null | undefined): boolean {
  const text = new TextDecoder().decode(head.subarray(0, 1024));
  return /^\s*\[\s*[{\]]/.test(text) || (LINES_TYPE.test(contentType ?? '') && /^\s*\{/.test(text));
}

export function refuseWebPage(head: Uint8Array): void {
  const text = new TextDecoder().decode(head.subarray(0, 1024));
  if (/^\s*<([!?]|[a-z][\w:-]*[\s>/])/i.test(text)) {
    throw badResponse('The source answered with HTML or XML, such as an error or a login page.');
  }
}

export async function readPage(step: Step, answer: Answer): Promise<Page> {
  const nothing = new Uint8Array();
  if (isEmpty(answer)) return { answer, body: nothing, json: nothing, records: [] };
  const body = await bodyOf(answer, LIMITS.maxBytes);
  refuseWebPage(body);
  const contentType = answer.headers.get('content-type') ?? '';
  try {
    return { answer, body, ...(await contentOf(step, body, contentType)) };
  } catch (error) {
    if (!isOfPage(error)) throw error;
    if (error.code === 'payload_too_large') throw answerTooLarge(LIMITS.maxBytes);
    // A reader's own message may quote the page.
    const place = error.line ? `, at line ${error.line}, column ${error.column ?? 1}` : '';
    throw badResponse(`The page cannot be read as JSON. ${errorCodes[error.code][1]}${place}.`);
  }
}

/** The records of a list that has landed as a file. Undefined if that is no such list. */
export async function recordsInList(
  step: Step,
  body: Uint8Array,
  contentType = ''
): Promise<Uint8Array[] | undefined> {
  if (!isList(body, contentType) || step.pull.records) return undefined;
  try {
    return [...(await contentOf(step, body, contentType)).records];
  } catch (error) {
    if (!isOfPage(error)) throw error;
    return undefined;
  }
}

const isOfPage = (error: unknown): error is LakegateError =>
  error instanceof LakegateError && !/^(pull_|overloaded$)/.test(error.code);

/** The bytes decide the format and the compression, since a Content-Type is often wrong. */
async function contentOf(step: Step, body: Uint8Array, contentType: string): Promise<Content> {
  const charset = declaredCharset(contentType);
  const isLine = LINES_TYPE.test(contentType);
  const { findSchema } = step.runtime;
  const read = (format?: 'ndjson'): Promise<Decoding> =>
    decode(body, { settings: { charset, format }, findSchema, limits: LIMITS });
  let page: Decoding;
  try {
    page = await read();
  } catch (error) {
    if (!isOfPage(error) || error.code === 'payload_too_large') throw error;
    if (!isLine) {
      const payload = new Payload(body, LIMITS);
      return (await withFlawedItems(payload, charset, step.pull)) ?? Promise.reject(error);
    }
    // A flawed first line hides that there are lines.
    page = await read('ndjson');
  }
  if (page.kind === 'records' && page.format === 'ndjson') {
    return { json: new Uint8Array(), records: withFlawedLines(page) };
  }
  if (page.format !== 'json') throw badResponse('The page is not JSON.');
  return { json: page.value, records: isLine ? [page.value] : recordsOf(step, page.value) };
}

function recordsOf({ pull, run }: Step, json: Uint8Array): Uint8Array[] {
  // The errors say more than that the records are missing.
  if (isGraphql(pull) && failureIn(json)) return [];
  const value = valueAt(json, pull.records ?? '');
  if (value === undefined || kindAt(value) === 'null') {
    const likely = value ? undefined : likelyList(json, pull.records ?? '', pull.emptyIfMissing);
    if (likely !== undefined) {
      const message = `The page has nothing at records, "${pull.records}", but a list at "${likely}".`;
      if (!pull.emptyIfMissing || run.counts.records === 0) throw misconfigured(message);
    }
    // An error that comes with status 200 looks like this too.
    if (pull.emptyIfMissing) return [];
    throw badResponse(
      `The page has nothing at "${pull.records ?? ''}". If empty pages look so, set emptyIfMissing.`
    );
  }
  if (kindAt(value) === 'object' && pull.records !== undefined) return [value];
  if (kindAt(value) !== 'array') {
    throw badResponse('The page is not a list. Point `records` at its list, as in /items.');
  }
  return itemsOf(value);
}

/** Keeps a page as it came. One that echoes a secret is kept decoded, with a mark in its place. */
export async function keepOriginal(step: Step, page: Page, mask: Mask): Promise<void> {
  const { runtime, pull, run } = step;
  if (page.body.length === 0) return;
  const decoded = decodedOf(page);
  const hidden = mask.hideIn(decoded);
  const bytes = hidden === decoded ? page.body : hidden;
  const seal = redactorOf(runtime, pull.stream)?.seal;
  // A page that is asked for again after a crash may have changed, and then both are kept.
  const digest = (seal?.fingerprint(bytes) ?? sha256(bytes)).slice(0, 16);
  const name = `${String(run.counts.pages + 1).padStart(7, '0')}-${digest}${seal ? '.sealed' : ''}`;
  const metadata = { pull: run.pull, ...(hidden !== decoded && { masked: 'true' }) };
  await runtime.lake.create(
    `landing/${pull.stream}/pages/${run.id}/${name}`,
    seal?.close(bytes) ?? bytes,
    { contentType: 'application/octet-stream', metadata: { ...metadata, ...seal?.metadata } }
  );
}
