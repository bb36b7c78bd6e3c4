import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { isGraphql, isInBody } from '../../../operations/config/settings/pull-body.ts';
import type { Pull } from '../../../operations/config/settings/pulls.ts';
import { coverageOf } from '../followers/covered.ts';
import type { Values } from '../followers/values.ts';
import { scopeOf } from '../landed/digests.ts';
import type { Fetching, SealedValue } from '../record.ts';
import { openValue, sealValue } from '../sealed.ts';
import { isSnapshot } from '../start.ts';
import { badResponse } from '../steps/retry.ts';
import { note, progressed, type Step } from '../steps/step.ts';
import { bodyFor } from './body.ts';
import { download, isPage } from './download.ts';
import type { Answer } from './exchange.ts';
import { failureIn } from './graphql.ts';
import { type Cursor, Range } from './incremental.ts';
import { MASKED_NOTE } from './mask.ts';
import { decodedOf, keepOriginal, type Page, readPage } from './page.ts';
import { type PagePosition, Pager } from './pager.ts';
import { addressOf, nextAfter, pagingOf } from './paging.ts';
import { firstUrl, parameterSets } from './parameters.ts';
import { PIECE_BYTES, type Slice, storePiece } from './pieces.ts';
import { ndjsonOf } from './records.ts';
import { Source, setQuery } from './source.ts';

/** A step that is cut off asks again for all its pages, so it takes few. */
const STEP = { requests: 8, ms: 20_000 };
const MAX_PAGES = 100_000;
const MAX_RESTARTS = 3;
const CHEAP_PAGES = 10;

export const isDownload = (pull: Pull): boolean =>
  pull.records === undefined &&
  !pagingOf(pull) &&
  !pull.parameters &&
  !isGraphql(pull) &&
  pull.incremental?.field === undefined;

interface Reading {
  readonly step: Step;
  readonly source: Source;
  readonly range: Range | undefined;
  readonly slices: Slice[];
  pager: Pager;
}

export async function fetchSome(step: Step): Promise<void> {
  const { runtime, pull, run, state } = step;
  const opened = <Value>(stored?: SealedValue): Value | undefined =>
    openValue<Value>(runtime, stored);
  const work: Fetching = run.http ?? { sets: 0, pieces: [] };
  const { restarts = 0 } = work;
  const sets = await parameterSets(step);
  const source = new Source(step);
  const range =
    pull.incremental &&
    new Range(pull.incremental, run, opened<Cursor>(state.cursor), opened<Cursor>(work.reached));
  const pager = await Pager.at(step, opened<PagePosition>(work.place));
  const reading: Reading = { step, source, range, slices: [], pager };
  try {
    await readSome(reading, work, sets);
  } catch (error) {
    if (!hasCode(error, 'pull_source_shifted') || restarts === MAX_RESTARTS) throw error;
    work.restarts = restarts + 1;
  } finally {
    run.http = (work.restarts ?? 0) > restarts ? restart(step, work) : await store(reading, work);
    await source.pacer.release();
  }
}

async function readSome(reading: Reading, work: Fetching, sets: readonly Values[]): Promise<void> {
  const { step, slices } = reading;
  const { runtime, pull, run } = step;
  const isCovered = await coverageOf(step);
  const deadline = +runtime.now() + STEP.ms;
  const hasRoom = (requests: number): boolean =>
    requests < STEP.requests &&
    +runtime.now() < deadline &&
    slices.reduce((size, { lines }) => size + lines.length, 0) < PIECE_BYTES;
  for (let requests = 0; work.sets < sets.length; requests++) {
    const { pager } = reading;
    if (!pager.holdsPage && !hasRoom(requests)) return;
    if (!pager.isRereading) checkPageCount(step);
    const values = sets[work.sets] ?? [];
    work.wentBack ||= !isCovered(values);
    const answer = await ask(reading, values, isCovered(values)).catch((error) => {
      // Some sources refuse an offset that is no multiple of their page size.
      if (!hasCode(error, 'pull_refused') || !pager.align()) throw error;
    });
    if (!answer) continue;
    await takeAnswer(reading, answer, values).finally(answer.close);
    progressed(run);
    if (pager.hasShifted && !work.restarts && sets.length === 1 && isWorthRestarting(step)) {
      work.restarts = 1;
      return;
    }
    if (run.dryRun) work.sets = sets.length;
    else if (pager.isDone || isDownload(pull)) {
      work.sets++;
      reading.pager = new Pager(step);
    }
  }
  run.phase = run.dryRun ? 'close' : 'land';
}

function ask(
  { step: { pull }, source, range, pager }: Reading,
  values: Values,
  isCovered: boolean
): Promise<Answer> {
  const stretch = range?.queryOf(isCovered) ?? {};
  const query = Object.entries(stretch).filter(([param]) => !isInBody(pull, param));
  const first = setQuery(firstUrl(pull, values), Object.fromEntries(query));
  const paging = pagingOf(pull);
  const isPagedInBody = paging && 'param' in paging && isInBody(pull, paging.param);
  const address = isPagedInBody ? first.href : addressOf(first, paging, pager.at);
  return source.get(address, bodyFor(pull, values, stretch, pager.at));
}

/** A second try may see the list at rest, and so each record in one version, as a snapshot should. */
const isWorthRestarting = ({ runtime, pull, run }: Step): boolean =>
  run.counts.pages <= CHEAP_PAGES || isSnapshot(runtime.config, pull);

async function store({ step, range, slices, pager }: Reading, work: Fetching): Promise<Fetching> {
  const { runtime, pull } = step;
  if (slices.length > 0) work.pieces.push(await storePiece(step, slices));
  const reached = range?.reached && sealValue(runtime, pull.stream, range.reached);
  return { ...work, place: sealValue(runtime, pull.stream, await pager.store()), reached };
}

function restart({ run }: Step, { restarts }: Fetching): Fetching {
  note(run, "The source's list shifted between two pages, so the run began again.");
  Object.assign(run.counts, { pages: 0, records: 0, skipped: 0 });
  return { sets: 0, pieces: [], restarts };
}

async function takeAnswer(reading: Reading, answer: Answer, values: Values): Promise<void> {
  const { step, source } = reading;
  const isFile = isDownload(step.pull) && !(await isPage(step, answer));
  return isFile ? download(step, answer, source.mask) : takePage(reading, answer, values);
}

/** All that is tried again after it fails comes first, so that a page counts whole or not at all. */
async function takePage(
  { step, source, range, slices, pager }: Reading,
  answer: Answer,
  values: Values
): Promise<void> {
  const { run } = step;
  const { at, isRereading } = pager;
  const { mask } = source;
  const page = await readPage(step, answer);
  if (isGraphql(step.pull)) await refuseErrors(step, source, page);
  const isEchoed = mask.echoesIn(decodedOf(page)).length > 0;
  const sent = isEchoed ? page.records.map((record) => mask.hideInData(record)) : page.records;
  if (sent.some((record, index) => record !== page.records[index])) note(run, MASKED_NOTE);
  if (!run.dryRun && !isRereading) await keepOriginal(step, page, mask);
  const next = nextAfter(step, at, page, mask);

  const taken = pager.accept({ at, next, records: sent });
  const isKept = !isRereading || (pager.hasShifted && taken.length > 0);
  if (isRereading && isKept) await keepOriginal(step, page, mask);
  const records = range?.take(taken, answer.headers) ?? taken;
  if (isKept) run.counts.pages++;
  run.counts.bytes += page.body.length;
  run.counts.records += records.length;
  run.counts.skipped += taken.length - records.length;
  if (run.dryRun) note(run, pager.isDone ? 'There is no next page.' : 'There is a next page.');
  else if (records.length > 0) {
    slices.push({ lines: ndjsonOf(records), scope: scopeOf(values), count: records.length });
  }
}

/** The page is kept, since only it has the errors' messages. */
async function refuseErrors(step: Step, source: Source, page: Page): Promise<void> {
  const failure = failureIn(page.json);
  if (failure === undefined) return;
  const { pull, run } = step;
  const message = source.mask.hide(failure.message);
  if (failure.isThrottled) throw await source.throttled(page.answer, message);
  if (run.dryRun) throw badResponse(message);
  await keepOriginal(step, page, source.mask);
  throw badResponse(`${message} It is kept under landing/${pull.stream}/pages/${run.id}/.`);
}

function checkPageCount({ pull: { maxPages = MAX_PAGES }, run }: Step): void {
  if (run.counts.pages < maxPages) return;
  const message = `The source has more than ${maxPages} pages. If that is right, raise maxPages.`;
  throw new LakegateError('pull_paging_loop', message);
}
