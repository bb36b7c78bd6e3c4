import { changeJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { PullState } from './record.ts';

/** A reader of format 1 would land every record again, and take no parameters from skipped ones. */
export const STATE_FORMAT = 2;

export const folderOf = (name: string): string => `system/pulls/${name}/`;

const pathOf = (name: string): string => `${folderOf(name)}state.json`;

export async function readState(lake: Lake, name: string): Promise<PullState> {
  return (await readJson<PullState>(lake, pathOf(name), STATE_FORMAT))?.value ?? {};
}

export function changeState(
  lake: Lake,
  name: string,
  change: (state: PullState) => PullState | undefined
): Promise<PullState> {
  return changeRecord(lake, pathOf(name), change, STATE_FORMAT);
}

/**
 * Stores what `change` makes of a record, and returns the record as it then stands. `change` runs
 * again when another writer came first, and returns `undefined` to write nothing.
 */
export async function changeRecord<Value extends object>(
  lake: Lake,
  path: string,
  change: (value: Partial<Value>) => Partial<Value> | undefined,
  format = 1
): Promise<Partial<Value>> {
  const changeStored = (stored: Partial<Value> = {}): Partial<Value> | undefined => {
    const changed = change(stored);
    return changed && { ...changed, format };
  };
  return (await changeJson(lake, path, changeStored, format)) ?? {};
}
