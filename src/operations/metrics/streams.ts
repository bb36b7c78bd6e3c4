import pMap from 'p-map';
import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { STREAM_ZONES } from '../../lake/paths.ts';
import { matchesStream, STREAM_PATTERN } from '../../lake/stream.ts';
import type { Caller } from '../access/caller.ts';
import type { Config } from '../config/schema.ts';

/** A table's rows came from `raw/`, but may outlive it. */
const ZONES = STREAM_ZONES.map((zone) => `${zone}/`);

/** The streams that the caller may read and that have data or settings. */
export async function readableStreams(
  { lake, config }: { lake: Lake; config: Config },
  caller: Caller
): Promise<string[]> {
  const stored = await streamsInZones(lake, ZONES, caller);
  const pulled = Object.values(config.pulls ?? {}).map(({ stream }) => stream);
  return readable([...stored, ...Object.keys(config.streams), ...pulled], caller);
}

/** Those that the caller may read. Lists folders, not files. */
export async function streamsInZones(
  lake: Lake,
  zones: readonly string[],
  caller: Caller
): Promise<string[]> {
  const foldersIn = async (parents: readonly string[]): Promise<string[]> => {
    const found: string[] = [];
    const list = async (parent: string): Promise<void> => {
      for await (const folder of everyItem((cursor) => lake.folders(parent, { cursor }))) {
        found.push(folder);
      }
    };
    await pMap(parents, list, { concurrency: 6 });
    return found;
  };
  const sourcePatterns = caller.streams.map((pattern) => pattern.split('/')[0] as string);
  const sources = (await foldersIn(zones)).filter((folder) =>
    sourcePatterns.some((pattern) => matchesStream(pattern, folder.split('/')[1] as string))
  );
  const stored = (await foldersIn(sources)).map((folder) =>
    folder.split('/', 3).slice(1).join('/')
  );
  return readable(stored, caller);
}

function readable(names: readonly string[], caller: Caller): string[] {
  return [...new Set(names)]
    .filter((name) => STREAM_PATTERN.test(name) && !name.includes('*') && caller.may('read', name))
    .sort();
}
