import LinkHeader from 'http-link-header';
import { LakegateError } from '../../../base/errors/error.ts';
import { minified } from '../../../canonical/minify.ts';
import { kindAt, textOf, valueAt } from '../../../canonical/walk.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Paging } from '../../../operations/config/settings/pull-api.ts';
import { isInBody } from '../../../operations/config/settings/pull-body.ts';
import type { Pull } from '../../../operations/config/settings/pulls.ts';
import { isSnapshot } from '../start.ts';
import { badResponse } from '../steps/retry.ts';
import { note, type Step } from '../steps/step.ts';
import { likelyFlag, misconfigured, signOfMore } from './likely.ts';
import type { Mask } from './mask.ts';
import type { Page } from './page.ts';
import { ndjsonOf, scalarAt } from './records.ts';
import { setQuery } from './source.ts';

/** A page in its list. `at` and `next` are links, cursors or numbers; the first page has no `at`. */
export interface Window {
  readonly at?: string | undefined;
  readonly next?: string | undefined;
  readonly records: readonly Uint8Array[];
}

const REMEMBERED_PAGES = 1000;

export const pagingOf = ({ paging }: Pull): Paging | undefined =>
  paging?.type === 'none' ? undefined : paging;

/** Whether a record that a run misses is lost: the cursor passes it, or its row is removed. */
const mustBeWhole = ({ runtime, pull }: Step): boolean =>
  pull.incremental !== undefined || isSnapshot(runtime.config, pull);

export function addressOf(first: URL, paging: Paging | undefined, at: string | undefined): string {
  if (paging === undefined || paging.type === 'link') return at ?? first.href;
  const value = at ?? (paging.type === 'cursor' ? undefined : String(paging.start));
  return setQuery(new URL(first), { [paging.param]: value }).href;
}

/** Undefined after the last page. An empty page is not the last while it names a next one. */
export function nextAfter(
  step: Step,
  at: string | undefined,
  page: Page,
  mask: Mask
): string | undefined {
  const { pull } = step;
  if (pull.paging?.type === 'none') return undefined;
  const more = moreOf(pull, at, page);
  if (more === 'false') return undefined;
  const named = pull.paging && nextOf(pull, pull.paging, at, page);
  if (named === undefined) {
    if (at === undefined) refuseEarlyEnd(pull, page);
    if (more === 'true') throw badResponse('The page says that there is more, but not where.');
    return undefined;
  }
  const next = mask.hide(named);
  if (next === at && more === 'true') throw circle();
  return next;
}

/**
 * Refuses pages that go round in a circle. `seen` has digests of the latest links or cursors or,
 * where pages are counted, of their records. Gives the new `seen`, or undefined after the last page.
 */
export function seenAfter(
  step: Step,
  { at, next, records }: Window,
  seen: readonly string[] = []
): string[] | undefined {
  const paging = pagingOf(step.pull);
  if (paging === undefined || next === undefined) return undefined;
  const content = `${records.length} ${sha256(ndjsonOf(records)).slice(0, 12)}`;
  const isCounted = 'start' in paging;
  const isRepeat = isCounted
    ? seen.includes(content)
    : next === at && records.length > 0 && seen.at(-1) === content;
  if (isRepeat) {
    const hint = 'param' in paging ? ` Is its parameter called "${paging.param}"?` : '';
    throw new LakegateError('pull_paging_loop', `The source sent the same page twice.${hint}`);
  }
  // Some APIs end by repeating their cursor. After a full page, it may be stuck instead.
  const isShort = records.length === 0 || records.length < Number.parseInt(seen.at(-1) ?? '', 10);
  if (next === at && (isShort || !mustBeWhole(step))) {
    if (records.length > 0) note(step.run, 'The last page named itself as the next.');
    return undefined;
  }
  const way = sha256(next).slice(0, 12);
  if (isCounted) return [...seen, content].slice(-REMEMBERED_PAGES);
  if (seen.includes(way)) throw circle();
  return [...seen, way, content].slice(-2 * REMEMBERED_PAGES);
}

const circle = (): LakegateError =>
  new LakegateError(
    'pull_paging_loop',
    'The source named a next page that the run has had already.'
  );

function moreOf(pull: Pull, at: string | undefined, { json }: Page): string | undefined {
  const pointer = pagingOf(pull)?.more;
  if (pointer === undefined) return undefined;
  const flag = valueAt(json, pointer);
  if (flag) return textOf(flag);
  const likely = at === undefined ? likelyFlag(json, pointer, pull.records) : undefined;
  if (likely === undefined) return undefined;
  throw misconfigured(`The page has nothing at paging.more, "${pointer}". Is it "${likely}"?`);
}

/** A first page may well be the only one, but not while it shows that there are more. */
function refuseEarlyEnd(pull: Pull, { json, records, answer }: Page): void {
  const paging = pagingOf(pull);
  const next = paging && 'next' in paging ? paging.next : undefined;
  const named = next === undefined ? undefined : valueAt(json, next);
  if (records.length === 0 && next === undefined) return;
  if (named && ['null', 'string'].includes(kindAt(named))) return;
  const likely = signOfMore(json, { records: pull.records, next }, records.length);
  if (likely !== undefined) throw unpaged(pull, `"${likely}" in the page`);
  refuseUnfollowedLink(pull, answer.headers);
}

export function refuseUnfollowedLink(pull: Pull, headers: Headers): void {
  const hasNext = /\brel="?[^";,]*\bnext\b/i.test(headers.get('link') ?? '');
  if (hasNext && pull.paging?.type !== 'none') throw unpaged(pull, 'the Link header');
}

function unpaged(pull: Pull, sign: string): LakegateError {
  const paging = pagingOf(pull);
  const pointer = paging && 'next' in paging ? paging.next : undefined;
  const fault = pointer
    ? `paging.next, "${pointer}", finds no link or cursor`
    : paging
      ? 'there is no Link header'
      : 'the pull has no paging';
  return misconfigured(
    `By ${sign}, there is a next page, but ${fault}. Correct paging or, for the first page alone, set paging: none.`
  );
}

function nextOf(
  pull: Pull,
  paging: Paging,
  at: string | undefined,
  page: Page
): string | undefined {
  const { json, records, answer } = page;
  if (paging.type === 'link') {
    const link = paging.next === undefined ? linkOf(answer.headers) : scalarAt(json, paging.next);
    if (link === undefined) return undefined;
    if (URL.canParse(link, answer.url.href)) return new URL(link, answer.url).href;
    throw badResponse('The link to the next page is not a URL.');
  }
  const cursorAt = isInBody(pull, paging.param) ? cursorJsonAt : scalarAt;
  if (paging.type === 'cursor' && paging.next !== undefined) return cursorAt(json, paging.next);
  // A short page is no proof of the end: an API may cap the size that was asked for.
  const last = records.at(-1);
  if (last === undefined) return undefined;
  if (paging.type !== 'cursor') {
    const stride = paging.type === 'page' ? 1 : records.length;
    return String(Number(at ?? paging.start) + stride);
  }
  const cursor = cursorAt(last, paging.last as string);
  if (cursor === undefined) throw badResponse(`The last record has nothing at "${paging.last}".`);
  return cursor;
}

/** A body takes the cursor back as it came: text, a number, or a list such as `search_after`. */
function cursorJsonAt(json: Uint8Array, pointer: string): string | undefined {
  const value = valueAt(json, pointer);
  const text = value && new TextDecoder().decode(minified(value));
  return text && !['null', 'false', '""', '[]', '{}'].includes(text) ? text : undefined;
}

function linkOf(headers: Headers): string | undefined {
  try {
    return LinkHeader.parse(headers.get('link') ?? '').rel('next')[0]?.uri;
  } catch {
    throw badResponse('The Link header cannot be read.');
  }
}
