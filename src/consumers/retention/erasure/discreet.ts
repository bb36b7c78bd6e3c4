// An erasure's record outlives it, so nothing in it may name a subject. A path can, by its id.

import { sha256 } from '../../../lake/digest.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Tally } from '../shapes.ts';
import { editOf } from './edit.ts';
import type { Change, ErasureRecord } from './record.ts';

const HIDDEN = '…';
const IN_IDS =
  'A subject is in the id of a payload, and so stays in its path and in the journal. Such paths are not listed.';
const IN_REASON = 'A step has failed, for a reason that names a subject. It is tried again.';

/** Undoes the `~XX` of an id in a path. */
const unescaped = (text: string): Uint8Array =>
  Buffer.from(
    Buffer.from(text)
      .toString('latin1')
      .replace(/~([\dA-F]{2})/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    'latin1'
  );

/** The change, without the paths and the error that name a subject. */
export async function discreet(
  runtime: Runtime,
  record: ErasureRecord,
  change: NonNullable<Change>
): Promise<NonNullable<Change>> {
  const grows = (name: 'rewritten' | 'removed'): boolean =>
    (change[name]?.paths.length ?? 0) > (record[name]?.paths.length ?? 0);
  if (change.phase === 'done') return change;
  if (
    !record.subjects ||
    !(change.error || change.warnings?.length || grows('rewritten') || grows('removed'))
  )
    return change;
  const edit = await editOf(runtime, record);
  const names = (text: string): boolean => edit.mayBeIn(unescaped(text));
  const hideIn = (text: string): string =>
    text.replace(/\S+\/\S+/g, (path) => (names(path.split('/').at(-1) as string) ? HIDDEN : path));
  const warnings = new Set((change.warnings ?? record.warnings)?.map(hideIn));
  const hide = (path: string): string => {
    const parts = path.split('/');
    const name = parts.pop() as string;
    if (name.startsWith(HIDDEN) || !names(name)) return path;
    warnings.add(IN_IDS);
    return [...parts, HIDDEN + sha256(record.erasure + path).slice(0, 4)].join('/');
  };
  const without = (tally: Tally | undefined): Tally | undefined =>
    tally && { ...tally, paths: tally.paths.map(hide) };
  const rewritten = without(change.rewritten ?? record.rewritten);
  const removed = without(change.removed ?? record.removed);
  const error = change.error && names(change.error) ? IN_REASON : change.error;
  return { ...change, rewritten, removed, error, warnings: [...warnings] };
}
