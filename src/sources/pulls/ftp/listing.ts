import { LakegateError } from '../../../base/errors/error.ts';
import type { Pull } from '../../../operations/config/settings/pulls.ts';
import type { RemoteFile } from '../record.ts';
import { fits } from './pattern.ts';
import { replyCodeOf, type Session } from './session.ts';

/** What clients call a file while they upload it, and hidden files. */
const UNFINISHED = /^\.|\.(part|filepart|partial|tmp)$/i;

/** Half of a step's time. A step that runs out of it would be taken again, to the same end. */
const MAX_LISTING_MS = 5 * 60_000;

/** Undefined where the server lacks the command, or no command can hold the name. */
async function factOf(
  { client, ask }: Session,
  command: 'MDTM' | 'SIZE',
  name: string
): Promise<number | undefined> {
  if (/\p{Cc}/u.test(name)) return undefined;
  const fact = async (): Promise<number> =>
    Number(await (command === 'SIZE' ? client.size(name) : client.lastMod(name)));
  return ask(command, fact).catch((error) =>
    replyCodeOf(error) >= 500 ? undefined : Promise.reject(error)
  );
}

export const modifiedOf = (session: Session, name: string): Promise<number | undefined> =>
  factOf(session, 'MDTM', name);

/** The files that the pull is after, oldest first. */
export async function listFiles(session: Session, pull: Pull): Promise<RemoteFile[]> {
  const { pattern = '*', marker } = pull;
  const deadline = Date.now() + MAX_LISTING_MS;
  const entries = await session.ask('the listing', () => session.client.list());
  const files = new Map(entries.filter(({ isFile }) => isFile).map((file) => [file.name, file]));
  // LIST tells the minute at best, and in another way after half a year.
  const timeOf = async (name: string): Promise<number | undefined> =>
    files.get(name)?.modifiedAt?.getTime() ?? (await modifiedOf(session, name));
  const markerOf = (name: string, stem: string): string =>
    (marker ?? '').replace(/\{(name|stem)\}/g, (_, part) => (part === 'name' ? name : stem));

  const wanted: (RemoteFile & { time: number })[] = [];
  for (const { name, size: listedSize, rawModifiedAt } of files.values()) {
    const isUnfinished = UNFINISHED.test(name) && !UNFINISHED.test(pattern);
    const isMarker = marker !== undefined && fits(markerOf('*', '*'), name);
    if (!fits(pattern, name) || isUnfinished || isMarker) continue;
    if (Date.now() > deadline) {
      const message = `This server lacks MLSD, and is too slow to tell the time of each of ${files.size} files. Narrow the pattern, or have old files moved away.`;
      throw new LakegateError('pull_too_large', message);
    }
    const time = await timeOf(name);
    // MLSD may leave the size out, and the file would then be passed over as empty for good.
    const size = listedSize || ((await factOf(session, 'SIZE', name)) ?? 0);
    const file = { name, size, version: `${size} ${time ?? rawModifiedAt}`, time: time ?? 0 };
    const mark = markerOf(name, name.replace(/\.[^.]*$/, ''));
    if (marker === undefined) wanted.push(file);
    else if (!files.has(mark)) wanted.push({ ...file, marker: 'missing' });
    else {
      const isFresh = time !== undefined && ((await timeOf(mark)) ?? 0) >= time;
      wanted.push({ ...file, marker: isFresh ? 'fresh' : 'old' });
    }
  }
  return wanted.sort((a, b) => a.time - b.time);
}
