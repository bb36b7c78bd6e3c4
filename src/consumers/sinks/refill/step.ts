// A refill offers a sink the stream's records again, and then removes the stale rows that are left.
// Every write is conditional, so it may run between deliveries, and any step may be repeated.

import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { claim, withMemory } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import type { Delivery } from '../../../operations/config/settings/sinks.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { batchOfPart } from '../../records/read.ts';
import { compactedIn } from '../../tables/status.ts';
import { readTable, type Table } from '../../tables/table.ts';
import { readOldState } from '../../tables/upgrade/state.ts';
import { isBefore, type Span } from '../backlog.ts';
import type { Cursor } from '../cursor.ts';
import { SinkFailure } from '../failure.ts';
import { COPIES_WHILE_SENT, requireInTime } from '../follow/attempt.ts';
import { type Entry, nextEvents, startTimeOf } from '../follow/events.ts';
import { loadRecords, STEP_BYTES, STEP_RECORDS } from '../follow/load.ts';
import { staleRows, supersededBatches } from '../follow/superseded.ts';
import { storeOf } from '../records/access.ts';
import { followsRule, type Row, rowMaker } from '../records/row.ts';
import type { RecordStore } from '../records/store.ts';
import { removeRows, transactionsOf } from '../records/transactions.ts';
import { upserter } from '../records/upsert.ts';
import { Tally } from '../sending.ts';
import type { Target } from '../target.ts';
import { surroundingsOf } from './plan.ts';
import { EVERYTHING, keyTest } from './request.ts';
import type { Refill, RefillState, Stage, TablePlace } from './state.ts';
import { readOn } from './table.ts';

const SAMPLE_ROWS = 20;
/** A page of a store or of a Parquet file, with its copies. */
const READING_BYTES = 24 * MIB;
/** A refill is never given up, so the last wait repeats. */
const WAIT_SECONDS = [2, 10, 60, 300];
/** What passes, or what a person can mend, without a deployment. */
const WAITED_OUT = [
  'sink_unavailable',
  'not_configured',
  'table_changed',
  'state_unreadable',
] as const;

interface Work {
  readonly runtime: Runtime;
  readonly target: Target & Delivery;
  readonly cursor: Cursor;
  readonly refill: Refill;
  /** The time, in milliseconds, after which what was read is no longer sent. */
  readonly sendBy: number;
  /** The most rows for this step. */
  readonly limit: number;
}

/** Takes one bounded step, and gives what changes in the cursor. */
export async function refillStep(
  runtime: Runtime,
  target: Target & Delivery,
  cursor: Cursor,
  sendBy: number
): Promise<Partial<Cursor>> {
  const { failures = 0, reason: _reason, due: _due, ...refill } = cursor.refill as Refill;
  // A slow sink may never finish a full step.
  const limit = STEP_RECORDS >> Math.min(failures, 5);
  const work = { runtime, target, cursor, refill, sendBy, limit };
  try {
    if (refill.stage.name === 'sample') return await withMemory(() => sample(work));
    const stage = await withMemory(() => advance(work));
    return { refill: stage && { ...refill, stage } };
  } catch (thrown) {
    if (!hasCode(thrown, ...WAITED_OUT)) throw thrown;
    const { stream, sink } = target;
    const reason = thrown.message;
    console.log(JSON.stringify({ event: 'refill_failed', stream, sink, reason }));
    const waitMs = 1000 * (WAIT_SECONDS[Math.min(failures, WAIT_SECONDS.length - 1)] as number);
    const pauseMs = thrown instanceof SinkFailure ? thrown.pauseMs : undefined;
    const due = +runtime.now() + (pauseMs ?? waitMs);
    // A write that got no answer may still be carried out, and an erasure must wait for it.
    const isSlow = thrown instanceof SinkFailure && thrown.status === undefined;
    return {
      refill: { ...refill, failures: failures + 1, reason, due },
      ...(isSlow && { isSlow }),
    };
  }
}

function advance(work: Work): Promise<Stage | undefined> {
  const { stage } = work.refill;
  if (stage.name === 'journal') return fromJournal(work, stage.span);
  if (stage.name === 'table') return fromTable(work, stage.place);
  return sweep(work, stage.name === 'sweep' ? stage.page : undefined);
}

const open = ({ runtime, target }: Work): Promise<RecordStore> =>
  storeOf(runtime, target.stream, target.sink);

async function sample(work: Work): Promise<RefillState> {
  const settings = settingsOf(work.runtime.config, work.target.stream);
  await claim(READING_BYTES);
  const { items } = await (await open(work)).page(undefined, SAMPLE_ROWS);
  return items.every((row) => row.rule !== undefined || followsRule(settings, row))
    ? { refill: undefined }
    : { isFirstRule: undefined, refill: { ...EVERYTHING, stage: { name: 'journal' } } };
}

/** What the table lacks yet, up to where ordinary deliveries go on. */
async function fromJournal(work: Work, begun: Span | undefined): Promise<Stage> {
  const { runtime, target, refill, cursor, limit } = work;
  const span = begun ?? {
    from: { segment: compactedIn(await tableOf(work)) + 1, index: 0 },
    to: cursor.next,
  };
  if (!isBefore(span.from, span.to)) return { name: 'table' };
  const isWanted = ({ event }: Entry): boolean =>
    event.kind === 'payload.landed' ||
    (event.kind === 'batch.done' && event.subject !== refill.except);
  const events = await nextEvents(runtime.lake, target.stream, span, isWanted);
  const load = await loadRecords(runtime, target.stream, events, { limit, withdraws: false });
  const rows = load.items.flatMap(({ row }) => (typeof row === 'string' ? [] : row));
  await offer(work, rows.filter(wantedRows(work)));
  return isBefore(load.to, span.to)
    ? { name: 'journal', span: { from: load.to, to: span.to } }
    : { name: 'table' };
}

async function fromTable(work: Work, from: TablePlace | undefined): Promise<Stage | undefined> {
  const { runtime, target, refill, limit } = work;
  const rowOf = rowMaker(settingsOf(runtime.config, target.stream));
  const isWanted = wantedRows(work);
  const isSuperseded = supersededBatches(runtime.lake);
  // The table may not have taken a correction yet.
  const passesOver = async (batch: string): Promise<boolean> =>
    batch === refill.except || isSuperseded(batch);
  const rows: Row[] = [];
  let bytes = 0;
  const table = await tableOf(work);
  const place = await withMemory(async () => {
    await claim(READING_BYTES);
    return readOn(runtime.lake, target.stream, table, from, {
      passesOver,
      async take(record) {
        if (rows.length >= limit || bytes >= STEP_BYTES) return false;
        const row = rowOf(record);
        if (typeof row === 'string' || !isWanted(row)) return true;
        const batch = batchOfPart(row.path);
        if (batch !== undefined && (await passesOver(batch))) return true;
        rows.push(row);
        bytes += row.json.length;
        return true;
      },
    });
  });
  await offer(work, rows);
  if (place) return { name: 'table', place };
  return refill.sweeps ? { name: 'sweep' } : undefined;
}

async function tableOf({ runtime: { lake, config }, target: { stream } }: Work): Promise<Table> {
  const table = await readTable(lake, stream);
  const isKept = settingsOf(config, stream).query?.enabled !== false;
  if (isKept && table.snapshot.version < 0 && (await readOldState(lake, stream))) {
    throw new LakegateError('state_unreadable', 'The table has yet to take the rows of curated/.');
  }
  return table;
}

function wantedRows({ refill, target }: Work): (row: Row) => boolean {
  const mayBeWanted = keyTest(refill);
  const startTime = startTimeOf(target);
  return ({ key, received }) => mayBeWanted(key) && Date.parse(received) >= startTime;
}

/** A record that the sink refuses got its dead letter when it was first delivered. */
async function offer(work: Work, rows: readonly Row[]): Promise<void> {
  if (rows.length === 0) return;
  const { runtime, cursor, sendBy } = work;
  await claim(COPIES_WHILE_SENT * rows.reduce((sum, { json }) => sum + json.length, 0));
  requireInTime(runtime, sendBy);
  const send = upserter(await open(work), surroundingsOf(runtime, work.target, cursor));
  const items = rows.map((row) => ({ name: '', about: row.path, row, isWithdrawn: false }));
  await send(items, new Tally(false));
}

async function sweep(work: Work, from: string | undefined): Promise<Stage | undefined> {
  const isStale = staleRows(work.runtime.lake, work.cursor);
  await claim(READING_BYTES);
  const store = await open(work);
  const { items, cursor: page } = await store.page(from, work.limit);
  const stale: Row[] = [];
  for (const row of items) if (await isStale(row)) stale.push(row);
  for (const transaction of transactionsOf(store, stale)) {
    await removeRows(store, transaction, isStale);
  }
  return page === undefined ? undefined : { name: 'sweep', page };
}
