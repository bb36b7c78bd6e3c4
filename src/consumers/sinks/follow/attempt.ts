import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { claim, withMemory } from '../../../base/memory.ts';
import {
  type Delivery,
  RETRIES,
  type SettingsOf,
  takesRecords,
} from '../../../operations/config/settings/sinks.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { eventName, eventOfItem, itemName, type Position, type Span } from '../backlog.ts';
import type { Retry } from '../cursor.ts';
import { Link } from '../link.ts';
import { type Notice, noticeOf, timeOf } from '../notices/notice.ts';
import { openStore } from '../records/access.ts';
import { upserter } from '../records/upsert.ts';
import { surroundingsOf } from '../refill/plan.ts';
import type { RefillRequest } from '../refill/request.ts';
import type { RefillState } from '../refill/state.ts';
import type { Access } from '../secrets.ts';
import { type Item, type Send, Tally } from '../sending.ts';
import { sinkOf, type Target } from '../target.ts';
import { type Entry, nextEvents, startTimeOf } from './events.ts';
import { loadRecords, type Unreadable } from './load.ts';

/** A row is held as text, in the store's form, in the request and in the answer. */
export const COPIES_WHILE_SENT = 16;

/** One try at the start of a backlog. */
export interface Attempt {
  readonly span: Span;
  readonly items: readonly Item[];
  readonly unreadable: readonly Unreadable[];
  readonly tally: Tally;
  /** Why the sink took nothing more. */
  readonly down: LakegateError | undefined;
  /** Undefined when the sink was not asked. */
  readonly isSlow: boolean | undefined;
  readonly wanted?: RefillRequest | undefined;
}

/** An erasure counts on it that nothing is sent long after it was read. */
export function requireInTime({ now }: Runtime, sendBy: number): void {
  if (now().getTime() <= sendBy) return;
  throw new LakegateError('lake_unavailable', 'The lake was too slow for a delivery.');
}

/** `sendBy` is the time, in milliseconds, after which what was read is no longer sent. */
export async function attempt(
  runtime: Runtime,
  target: Target & Delivery,
  { some, all, failures }: Retry,
  sendBy: number,
  state: RefillState
): Promise<Attempt> {
  const { stream, kinds } = target;
  const sink = sinkOf(runtime.config, target);
  const span = (some ?? all) as Span;
  const only = some && new Set(some.items);
  const listed = some && new Set(some.items.map(eventOfItem));
  const startTime = startTimeOf(target);
  const wantedKinds = takesRecords(sink) ? ['payload.landed', 'batch.done'] : kinds;
  const isWanted = ({ event, at }: Entry): boolean =>
    (listed?.has(eventName(at)) ?? true) &&
    (wantedKinds?.includes(event.kind) ?? true) &&
    !(event.kind === 'payload.landed' && event.events === 0) &&
    Date.parse(timeOf(event)) >= startTime;
  const events = await nextEvents(runtime.lake, stream, span, isWanted);

  const deliver = async <Each extends Item>(
    items: readonly Each[],
    { to, unreadable = [] }: { to: Position; unreadable?: Unreadable[] },
    connect: (access: Access) => Promise<Send<Each>>
  ): Promise<Attempt> => {
    requireInTime(runtime, sendBy);
    const tally = new Tally(failures >= RETRIES);
    const link = new Link(sink);
    let down: LakegateError | undefined;
    try {
      if (items.length > 0) await (await connect({ link, secret: runtime.secret }))(items, tally);
    } catch (thrown) {
      if (!hasCode(thrown, 'sink_unavailable', 'not_configured')) throw thrown;
      down = thrown;
    }
    const isSlow = link.requests > 0 ? link.isSlow : undefined;
    return { span: { from: span.from, to }, items, unreadable, tally, down, isSlow };
  };

  if (takesRecords(sink)) {
    const load = await loadRecords(runtime, stream, events, { only });
    return withMemory(async () => {
      await claim(load.bytes * COPIES_WHILE_SENT);
      const settings = settingsOf(runtime.config, stream);
      const tried = await deliver(load.items, load, async (access) =>
        upserter(
          await openStore(sink, stream, access, settings),
          surroundingsOf(runtime, target, state)
        )
      );
      return { ...tried, wanted: load.wanted };
    });
  }
  const notices = events.entries.map(({ event, at }) => noticeOf(stream, event, itemName(at)));
  // A retry starts elsewhere, so that a run of notices that fail does not hide those behind it.
  notices.unshift(...notices.splice(Math.floor((notices.length * failures) / (RETRIES + 1))));
  return deliver(notices, events, (access) => noticeSender(sink, access));
}

async function noticeSender(
  sink: SettingsOf<'webhook' | 'service-bus' | 'storage-queue'>,
  access: Access
): Promise<Send<Notice>> {
  switch (sink.type) {
    case 'webhook':
      return (await import('../notices/webhook.ts')).webhook(sink, access);
    case 'service-bus':
      return (await import('../notices/service-bus.ts')).serviceBus(sink, access);
    case 'storage-queue':
      return (await import('../notices/storage-queue.ts')).storageQueue(sink, access);
  }
}
