import { loggable } from '../../../base/errors/loggable.ts';
import { replaceJson } from '../../../lake/json-blob.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Advance } from '../../../pipeline/runtime.ts';
import { hasFoundAny } from '../shapes.ts';
import { eraseInSinks, forgetInDiffs } from './copies.ts';
import { discreet } from './discreet.ts';
import { findEvents, rewriteSegments } from './events.ts';
import { findBatches, findBlobs } from './find.ts';
import { BY_EDIT } from './looks.ts';
import type { Change, Phase, Phases } from './record.ts';
import { editsRecords, markPath, readErasure, recordPath } from './record.ts';
import { warnOfRecovery } from './recovery.ts';
import { eraseRejected } from './rejected.ts';
import { removeFound } from './remove.ts';
import { eraseInTable } from './table.ts';
import { removeWork } from './work.ts';

const WAIT_MS = 1000;

const BY_ID: Phases = {
  batches: findBatches,
  find: findBlobs,
  blobs: removeFound,
  rejected: eraseRejected,
  events: findEvents,
  segments: rewriteSegments,
  zone: eraseInTable,
  sinks: eraseInSinks,
  history: async (runtime, record) => {
    if (!record.dryRun && hasFoundAny(record)) await forgetInDiffs(runtime, record.stream);
    return { phase: 'done', finished: runtime.now().toISOString() };
  },
};

export const advance: Advance = async (runtime, id) => {
  const [stream, erasure] = id.split(' ') as [Stream, string];
  const { lake } = runtime;
  const stored = await readErasure(lake, { stream, erasure });
  if (stored === undefined || stored.value.phase === 'done') {
    await removeWork(lake, { stream, erasure });
    // Most files and pages that are searched for suppressed records have none.
    const ended = stored?.value;
    if (ended?.cleans && !hasFoundAny(ended) && !ended.warnings)
      await lake.remove(recordPath(ended));
    await lake.remove(markPath({ stream, erasure }));
    return { done: true };
  }
  const record = stored.value;
  const save = async (change: NonNullable<Change>): Promise<boolean> => {
    const changed = { ...record, ...(await discreet(runtime, record, change)) };
    return replaceJson(lake, recordPath(record), changed, stored.etag);
  };

  const phase = (editsRecords(record) ? BY_EDIT : BY_ID)[record.phase] as Phase;
  const change = await phase(runtime, record).catch(async (thrown) => {
    const { code, reason } = loggable(thrown);
    // The lake itself may be what failed, and the first error is the one to report.
    await save({ error: reason ?? code }).catch(() => undefined);
    throw thrown;
  });
  if (change === undefined) return { done: false, waitMs: WAIT_MS };
  const warned =
    change.phase === 'done' && (await warnOfRecovery(runtime, { ...record, ...change }));
  await save({ place: {}, error: undefined, ...change, ...warned });
  return { done: false };
};
