import { changeJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Fetching } from './api/fetch.ts';
import type { Polling } from './ftp/poll.ts';
import type { Landed } from './landed/digests.ts';
import type { Run } from './run.ts';
import type { Landing } from './steps/land.ts';
import type { Staging } from './steps/land-snapshot.ts';
import type { Stowed } from './stow.ts';

export interface ActiveRun extends Run {
  phase: 'fetch' | 'land' | 'await' | 'close';
  /** A runner's work counts only if this has not moved meanwhile. */
  step: number;
  updated: string;
  /** Of the settings that decide what is fetched. */
  settings: string;
  /** Failures, and requests for a pause, since the last progress. */
  failures: number;
  pauses: number;
  /** How many of `batches` have ended. */
  ended: number;
  /** The batches, and the values of skipped records, that give the parameters. */
  inputs?: string[] | undefined;
  /** The values that this run's skipped records give the pulls that come after it. */
  skipped?: string[] | undefined;
  http?: Fetching | undefined;
  ftp?: Polling | undefined;
  /** Whether its records replace those of the last run. Fixed once they are all fetched. */
  replaces?: boolean | undefined;
  /** Batches of the last run that it has yet to withdraw. */
  outdated?: string[] | undefined;
  staging?: Staging | undefined;
  landing?: Landing | undefined;
  /** Becomes the pull's `landed` with the step that sets it. Null removes that. */
  landed?: Landed | null | undefined;
  /** Becomes the pull's cursor, and is set once all that was fetched is in `landing/`. */
  cursor?: Stowed | undefined;
  covered?: string | undefined;
}

/** One record for each pull, with room for one run: so runs cannot overlap. */
export interface PullState {
  readonly run?: ActiveRun | undefined;
  readonly lastRun?: Run | undefined;
  readonly cursor?: Stowed | undefined;
  /** Names the parameters that the cursor holds for. */
  readonly covered?: string | undefined;
  readonly landed?: Landed | undefined;
  /** The schedule has been served up to this time. */
  readonly scheduled?: string | undefined;
  /** The last run of the pull that this one comes after, and the batches that no run has taken. */
  readonly heard?: { readonly run: string; readonly batches: string[] } | undefined;
  readonly waiting?: string[] | undefined;
  /** Inputs that are held, or are of a run that failed. They join a later run's once they are done. */
  readonly pending?: string[] | undefined;
}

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
