import { APPLIES_WITHIN_MS } from '../../../pipeline/suppression/suppressions.ts';
import type { Phase } from '../erasure/record.ts';
import { readWork } from '../erasure/work.ts';
import { addSuppression } from './store.ts';

/**
 * Comes before a look removes anything. It waits until every isolate drops the subjects and the keys
 * found so far, and what has landed until then is the look's to erase.
 */
export const suppressSubjects: Phase = async (runtime, record) => {
  const { stream, suppressIn: streams = stream, by, place } = record;
  const now = runtime.now();
  if (place.quiet !== undefined) {
    return +now < place.quiet ? undefined : { phase: 'spool', upTo: now.toISOString() };
  }
  const { subjects, keys } = await readWork(runtime, record);
  if (record.suppressedKeys === keys.length) return { phase: 'spool' };
  const { id } = await addSuppression(runtime, { streams, subjects, by, keys: { stream, keys } });
  const quiet = +runtime.now() + APPLIES_WITHIN_MS;
  return { suppression: id, suppressedKeys: keys.length, place: { quiet } };
};
