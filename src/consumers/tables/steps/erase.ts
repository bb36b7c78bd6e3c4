// Carries out the erasures that were asked for: one commit takes their rows out of the live files,
// and a purge then destroys the older files and the log, whose statistics hold values too.

import { hasCode } from '../../../base/errors/error.ts';
import { withClaim } from '../../../base/memory.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import { everyItem } from '../../../lake/pages.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { type Edit, editOf } from '../../retention/erasure/edit.ts';
import { readErasure } from '../../retention/erasure/record.ts';
import {
  coverOf,
  ownersIn,
  type RowEditor,
  rowEditor,
  type Scope,
} from '../../retention/erasure/scope.ts';
import type { AddFile } from '../delta/actions.ts';
import { removeAll } from '../delta/maintain.ts';
import { purge } from '../delta/purge.ts';
import { mayHold, mayHoldEvent, mayHoldRecordOf } from '../files.ts';
import type { ParquetFile } from '../parquet/read.ts';
import { completeErasures, erasedKey } from '../requests.ts';
import type { Row } from '../row.ts';
import { FILE_WEIGHT, ROWS_SCANNED } from '../sizes.ts';
import { epochOf } from '../state.ts';
import { isAffected, noReplacement, type Removal, replaceSome, rowsFor } from './replace.ts';
import { pagesFolder } from './staged.ts';
import type { Step } from './step.ts';

/** The purge knows the files from before it by their times, which the lake gives to the second. */
const PURGE_PAUSE_MS = 1500;

/** Says whether more is to do and, if so, whether other work may go on beside it in this step. */
export async function eraseSome(step: Step): Promise<'nothing' | 'more' | 'alone'> {
  const asked = Object.keys(step.requests.erasures);
  if (asked.length === 0) return 'nothing';
  const committed = asked.filter((id) => Object.hasOwn(step.table.notes.erased, id));
  if (committed.length > 0) return purgeSome(step, committed);

  const erasing = step.state.erasing ?? {
    epoch: epochOf(step.table),
    erasures: asked,
    replacement: noReplacement(),
  };
  const { replacement, swap } = await replaceSome(step, erasing.replacement, {
    removal: await removalOf(step, erasing.erasures),
    eventTime: step.eventTime,
    schemaFor: () => ({ schema: step.schema, needsRewrite: false }),
    isUrgent: true,
  });
  if (swap === undefined) {
    await step.save({ erasing: { ...erasing, replacement } });
    return 'more';
  }
  const { add, remove, dropped } = swap;
  const erased = { ...Object.fromEntries(erasing.erasures.map((id) => [id, 0])), ...dropped };
  // Even with no row to remove: the commit ends all staged work, which may hold some.
  const notes = { erased, erasures: step.table.notes.erasures + 1 };
  await step.commit({ operation: 'DELETE', dataChange: true, add, remove, notes });
  return 'alone';
}

async function removalOf(step: Step, erasures: readonly string[]): Promise<Removal> {
  const { stream, requests, runtime } = step;
  const settings = settingsOf(runtime.config, stream);
  const editors: { id: string; edited: RowEditor; keys: Edit['onlyKeys'] }[] = [];
  for (const id of erasures) {
    const erasure = requests.erasures[id]?.edits;
    const record = erasure && (await readErasure(step.lake, { stream, erasure }))?.value;
    if (!record) continue;
    const edit = await editOf(runtime, record);
    editors.push({ id, edited: rowEditor(record, edit), keys: edit.onlyKeys });
  }
  const edit: Removal['edit'] = (given) => {
    let row: Row | undefined = given;
    let reason: string | undefined;
    for (const { id, edited } of editors) {
      const before: Row | undefined = row;
      row = before && edited(before);
      if (row !== before) reason = id;
    }
    return reason === undefined ? undefined : { reason, row };
  };
  const scopes = erasures.flatMap((id) => {
    const scope: Scope | undefined = requests.erasures[id];
    if (scope === undefined) return [];
    const upTo = Date.parse(scope.upTo ?? '');
    const owners = ownersIn(stream, scope);
    const editor = editors.find((each) => each.id === id);
    const mayBeIn = (file: AddFile): boolean =>
      (editor && mayHoldRecordOf(file, step.schema, settings, editor.keys)) ||
      owners.some((path) => mayHold(file, path, -Infinity, upTo)) ||
      mayHoldEvent(file, stream, scope.ids);
    return { id, mayBeIn, covers: coverOf(stream, scope) };
  });
  return {
    rowsIn: (file) => (scopes.some(({ mayBeIn }) => mayBeIn(file)) ? 'maybe' : 'none'),
    edit: editors.length > 0 ? edit : undefined,
    reasonFor(row) {
      const scope = scopes.find(({ covers }) => covers(row));
      return scope && erasedKey(scope.id, row);
    },
  };
}

async function purgeSome(step: Step, erasures: readonly string[]): Promise<'more' | 'alone'> {
  const { lake, stream, runtime } = step;
  const before = step.state.purge;
  if (before === undefined) await forgetStaged(step);
  const removal = await removalOf(step, erasures);
  const holdsErased = (file: ParquetFile, skip: number): Promise<boolean | number> =>
    withClaim(FILE_WEIGHT, () => hasRowOf(step, file, removal, skip));
  const cursor = await purge(lake, stream, holdsErased, before?.cursor);
  if (cursor === undefined) {
    step.requests = await completeErasures(lake, stream, step.table.notes.erased);
    await step.save({ purge: undefined });
    return 'alone';
  }
  const now = runtime.now().getTime();
  const began = before?.began ?? now;
  await step.save({ purge: { epoch: epochOf(step.table), cursor, began } });
  return now < began + PURGE_PAUSE_MS ? 'alone' : 'more';
}

/** The entries of staged files hold statistics. */
async function forgetStaged(step: Step): Promise<void> {
  const { lake, stream } = step;
  await step.save();
  const pages: string[] = [];
  for await (const { path } of everyItem((cursor) => lake.list(pagesFolder(stream), { cursor }))) {
    pages.push(path);
  }
  await removeAll(lake, pages);
}

/** Or the rows read so far, since an OPTIMIZE that failed can leave a file of any size. */
async function hasRowOf(
  { lake }: Step,
  file: ParquetFile,
  removal: Removal,
  skip: number
): Promise<boolean | number> {
  let read = 0;
  try {
    for await (const rows of rowsFor(removal)(lake, file, skip)) {
      if (rows.some((row) => isAffected(removal, row))) return true;
      read += rows.length;
      if (read >= ROWS_SCANNED) return skip + read;
    }
    return false;
  } catch (thrown) {
    if (thrown instanceof BlobChanged) return false;
    // A file that is half written, or is not of this table, cannot be shown to hold none.
    if (hasCode(thrown, 'lake_unavailable', 'lake_denied', 'overloaded')) throw thrown;
    return true;
  }
}
