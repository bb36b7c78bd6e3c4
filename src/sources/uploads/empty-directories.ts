// ADLS keeps a directory when its files are gone, and each sweep of the drop folders must list it.

import { DAY_MS } from '../../base/units.ts';
import type { AzureLake } from '../../lake/azure-lake.ts';
import { createJson, readJson } from '../../lake/json-blob.ts';
import type { BlobInfo, Directory } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { DROP } from '../../lake/paths.ts';
import { visitEach } from '../../operations/jobs/visit.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { resumeSweep } from './sweep.ts';

export type WithDirectories = Runtime & { readonly lake: AzureLake };

const LOOKED_AT_A_RUN = 500;
/** Longer than the gap between two monthly deliveries. */
const IDLE_MS = 35 * DAY_MS;
/** A directory that gets a file so long after it was made serves more than one delivery. */
const ONE_DELIVERY_MS = 7 * DAY_MS;
const WATCHED_SINCE = 'system/uploads/sweeps/directories-since.json';
const OF_ONE_RUN = /[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(^|\/)_temporary(\/|$)/i;
const DAYS = [
  /(?<!\d)(\d{4})(\d\d)(\d\d)/g,
  /(?<!\d)(\d{4})[-_./](?:month=)?(\d\d?)[-_./](?:day=)?(\d\d?)(?!\d)/g,
];

/** Puts `.keep` into a directory that is named like that of one delivery, and yet is used again. */
export async function keepIfReused(lake: AzureLake, file: BlobInfo): Promise<void> {
  const path = parentOf(file.path);
  if (!OF_ONE_RUN.test(belowStream(path)) && daysIn(path).length === 0) return;
  const modified = await lake.directoryModified(path);
  if (!modified || +file.modified - +modified < ONE_DELIVERY_MS) return;
  if (!isOfOneDelivery({ path, modified })) return;
  await lake.create(`${path}/.keep`, new Uint8Array(), { contentType: 'text/plain' });
}

/** Removes the next directories that were made for one delivery. The lake refuses one in use. */
export async function removeEmptyDirectories(lake: AzureLake, time: Date): Promise<void> {
  // Those from before the sweep watched for reuse get their time to show it too.
  const watched = await readJson<{ since: number }>(lake, WATCHED_SINCE);
  if (!watched) await createJson(lake, WATCHED_SINCE, { format: 1, since: +time });
  if (!watched || +time - watched.value.since < IDLE_MS) return;

  const { items } = await resumeSweep(lake, 'directories', (cursor) =>
    lake.directories(DROP, { cursor, limit: LOOKED_AT_A_RUN })
  );
  const known = new Map<string, Directory | undefined>(items.map((each) => [each.path, each]));
  const byDepth: Directory[][] = [];
  for (const directory of items) {
    const isOld = +time - +directory.modified >= ONE_DELIVERY_MS + IDLE_MS;
    if (!isOld || !isOfOneDelivery(directory)) continue;
    const parent = parentOf(directory.path);
    if (!known.has(parent)) known.set(parent, await directoryAt(lake, parent));
    if (hasOwnAccess(directory, known.get(parent))) continue;
    const depth = directory.path.split('/').length;
    byDepth[depth] ??= [];
    byDepth[depth].push(directory);
  }
  for (const level of byDepth.filter(Boolean).reverse()) {
    await visitEach('uploads', level, (directory) => lake.removeVersion(directory));
  }
}

/**
 * SFTP does not make a missing directory, so one that a partner may come back to, such as `inbox` or
 * `store_20240117`, has to stay. One that is named for a run, or for the day when it was made, goes.
 */
function isOfOneDelivery({ path, modified }: Pick<Directory, 'path' | 'modified'>): boolean {
  // The day in the name may be that of its data, and in its sender's time zone.
  const isNear = (day: number): boolean =>
    day <= +modified + DAY_MS && day > +modified - DAY_MS - ONE_DELIVERY_MS;
  return OF_ONE_RUN.test(belowStream(path)) || daysIn(path).some(isNear);
}

function daysIn(path: string): number[] {
  return DAYS.flatMap((pattern) => [...belowStream(path).matchAll(pattern)]).map(
    ([, year, month, day]) => Date.UTC(Number(year), Number(month) - 1, Number(day))
  );
}

const parentOf = (path: string): string => path.slice(0, path.lastIndexOf('/'));

const belowStream = (path: string): string => path.slice(DROP.length).split('/').slice(2).join('/');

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
