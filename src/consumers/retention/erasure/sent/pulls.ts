// What a pull keeps beside its pages. Its digests stay: they hold no value, and with them a record
// that the source still has is not landed again.

import { readJson, replaceJson } from '../../../../lake/json-blob.ts';
import type { Values } from '../../../../sources/pulls/followers/values.ts';
import { openValue } from '../../../../sources/pulls/sealed.ts';
import { folderOf, readState } from '../../../../sources/pulls/state.ts';
import { openBlob, removeExamined } from './bodies.ts';
import { editPayload } from './payload.ts';
import { type Examine, isQuotedIn, left, mayBeQuotedIn, type Task } from './task.ts';

const pullOf = (path: string): string => path.split('/')[2] as string;

/** The folders of the pulls that land in the stream, and of those that take parameters from them. */
export function pullFolders({ runtime, stream }: Task): { own: string[]; later: string[] } {
  const pulls = Object.entries(runtime.config.pulls ?? {});
  const own = pulls.filter(([, pull]) => pull.stream === stream).map(([name]) => name);
  const later = pulls.filter(([, { after }]) => after && own.includes(after)).map(([name]) => name);
  return { own: own.map(folderOf), later: later.map(folderOf) };
}

/** A run counts its records by their places in a piece, so only one that is left over can go. */
export const examinePiece: Examine = async (task, item) => {
  const blob = task.seal ? undefined : await openBlob(task, item);
  const sent = { kind: 'file', contentType: 'application/x-ndjson' } as const;
  const edited = blob && (await editPayload(task, { ...sent, body: blob.body }));
  if (!edited || edited.outcome === 'left') return edited;
  const { run } = await readState(task.runtime.lake, pullOf(item.path));
  if (run?.http && item.path.includes(`/${run.id}.`)) {
    return left(`The run ${run.id} is about to land it. Erase again when that has ended.`);
  }
  return { outcome: 'removed', apply: () => removeExamined(task, item) };
};

/** The values that skipped records give the pulls that come after. */
export const examineInputs: Examine = async (task, { path }) => {
  const { lake } = task.runtime;
  const stored = await readJson<{ pointers: string[]; sets: Values[] }>(lake, path);
  if (stored === undefined || task.seal) return undefined;
  const sets = stored.value.sets.filter((set) => !isQuotedIn(task, JSON.stringify(set)));
  const records = stored.value.sets.length - sets.length;
  const apply = (): Promise<boolean> =>
    replaceJson(lake, path, { ...stored.value, sets }, stored.etag);
  return records > 0 ? { outcome: 'rewritten', apply } : undefined;
};

/** Without its cursor, a pull would fetch everything again, and the subjects' records with it. */
export const examineState: Examine = async (task, { path }) => {
  const { runtime } = task;
  const { cursor } = await readState(runtime.lake, pullOf(path));
  return !task.seal && mayBeQuotedIn(task, JSON.stringify(openValue(runtime, cursor)))
    ? left("The pull's cursor is a subject's value. A run that finds a newer record replaces it.")
    : undefined;
};
