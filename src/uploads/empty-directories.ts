// ADLS keeps a directory when its files are gone, and each sweep of the drop folders must list it.

import type { Runtime } from '../ingest/runtime.ts';
import type { AzureLake } from '../lake/azure-lake.ts';
import type { Directory } from '../lake/lake.ts';
import { everyItem } from '../lake/pages.ts';
import { DROP } from '../lake/paths.ts';
import { DAY_MS } from '../units.ts';
import { resumeSweep, visitEach } from './sweep.ts';

export type WithDirectories = Runtime & { readonly lake: AzureLake };

const LOOKED_AT_A_RUN = 500;
const KEPT_DAYS = 7;
/** The day in a directory's name may be that of its data, and in its sender's time zone. */
const DAYS_FROM_CREATION = [1, 0, -1, -2, -3, -4, -5, -6, -7];
const OF_ONE_RUN = /[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(^|\/)_temporary(\/|$)/i;

/** Removes the next directories that were made for one delivery. The lake refuses one in use. */
export async function removeEmptyDirectories(lake: AzureLake, time: Date): Promise<void> {
  const { items } = await resumeSweep(lake, 'directories', (cursor) =>
    lake.directories(DROP, { cursor, limit: LOOKED_AT_A_RUN })
  );
  const known = new Map<string, Directory | undefined>(items.map((each) => [each.path, each]));
  const byDepth: Directory[][] = [];
  for (const directory of items.filter((each) => isSpent(each, time))) {
    const parent = directory.path.slice(0, directory.path.lastIndexOf('/'));
    if (!known.has(parent)) known.set(parent, await directoryAt(lake, parent));
    if (hasOwnAccess(directory, known.get(parent))) continue;
    const depth = directory.path.split('/').length;
    byDepth[depth] ??= [];
    byDepth[depth].push(directory);
  }
  for (const level of byDepth.filter(Boolean).reverse()) {
    await visitEach(level, (directory) => lake.removeVersion(directory));
  }
}

/**
 * SFTP does not make a missing directory, so one that a partner may come back to, such as `inbox` or
 * `store_20240117`, has to stay. One that is named for a run, or for the day when it was made, goes.
 */
function isSpent({ path, modified }: Directory, time: Date): boolean {
  if (+time - +modified < KEPT_DAYS * DAY_MS) return false;
  const belowStream = path.slice(DROP.length).split('/').slice(2).join('/');
  const digits = belowStream.replace(/\d+/g, (run) => run.padStart(2, '0')).replace(/\D/g, '');
  const dayAt = (days: number): string =>
    new Date(+modified + days * DAY_MS).toISOString().slice(0, 10).replaceAll('-', '');
  return OF_ONE_RUN.test(belowStream) || DAYS_FROM_CREATION.some((n) => digits.includes(dayAt(n)));
}

/** Whether it names anyone whom its parent does not, or the lake does not tell. */
function hasOwnAccess(directory: Directory, parent: Directory | undefined): boolean {
  if (!directory.acl || !parent?.acl) return true;
  const inherited = new Set(['$superuser', ...principalsOf(parent)]);
  return principalsOf(directory).some((principal) => !inherited.has(principal));
}

function principalsOf({ owner, group, acl }: Directory): string[] {
  const named = acl.split(',').map((entry) => entry.split(':').at(-2) ?? '');
  return [owner, group, ...named].filter(Boolean);
}

/** A directory is listed before all else that starts with its path. */
async function directoryAt(lake: AzureLake, path: string): Promise<Directory | undefined> {
  const listing = everyItem((cursor) => lake.directories(path, { cursor, limit: 1 }));
  const { value } = await listing.next();
  return value?.path === path ? value : undefined;
}
