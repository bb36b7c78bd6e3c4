import pMap, { pMapSkip } from 'p-map';
import { createJson, readJson } from '../../lake/json-blob.ts';
import type { Lake, ListOptions, Page } from '../../lake/lake.ts';
import { countdown } from '../batches/log.ts';
import type { ActiveRun } from './record.ts';
import { type Run, shown } from './run.ts';
import { folderOf, readState, STATE_FORMAT } from './state.ts';

export type RunLog = 'runs' | 'dead-letters';

type LoggedRun = Run & Pick<ActiveRun, 'inputs'>;

const RUN_ID = /^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d)(\d{3}Z)-[0-9a-f]{16}$/;

/** An id begins with its time, so it leads to a name that sorts newest first. */
function pathOf(name: string, log: RunLog, id: string): string {
  const started = id.replace(RUN_ID, '$1-$2-$3:$4:$5.$6');
  return `${folderOf(name)}${log}/${countdown(started)}.${id}.json`;
}

export async function logRun(lake: Lake, log: RunLog, run: ActiveRun): Promise<void> {
  const logged = { format: run.inputs ? STATE_FORMAT : 1, ...shown(run), inputs: run.inputs };
  await createJson(lake, pathOf(run.pull, log, run.id), logged);
}

export function removeDeadLetter(lake: Lake, name: string, id: string): Promise<void> {
  return lake.remove(pathOf(name, 'dead-letters', id));
}

export async function readLoggedRun(
  lake: Lake,
  name: string,
  log: RunLog,
  id: string
): Promise<LoggedRun | undefined> {
  if (!RUN_ID.test(id)) return undefined;
  return (await readJson<LoggedRun>(lake, pathOf(name, log, id), STATE_FORMAT))?.value;
}

export async function readRun(lake: Lake, name: string, id: string): Promise<Run | undefined> {
  const { run } = await readState(lake, name);
  const found = run?.id === id ? run : await readLoggedRun(lake, name, 'runs', id);
  return found && shown(found);
}

/** Newest first. The first page of `runs` begins with the one under way. */
export async function listRuns(
  lake: Lake,
  name: string,
  log: RunLog,
  options: ListOptions
): Promise<Page<Run>> {
  const { run } = log === 'runs' && !options.cursor ? await readState(lake, name) : {};
  const { items, cursor } = await lake.list(`${folderOf(name)}${log}/`, options);
  const logged = await pMap(
    items,
    async ({ path }) => (await readJson<Run>(lake, path, STATE_FORMAT))?.value ?? pMapSkip,
    { concurrency: 6 }
  );
  const runs = run && !logged.some(({ id }) => id === run.id) ? [run, ...logged] : logged;
  return { items: runs.map(shown), cursor };
}
