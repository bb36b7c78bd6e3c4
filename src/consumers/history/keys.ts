// What an erasure asks of the index: where some keys have been, and to forget them.

import pMap from 'p-map';
import { claim, withMemory } from '../../base/memory.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { partPath } from '../../sources/batches/manifest.ts';
import { requireCommit } from '../../stream/commits.ts';
import { linesOfRun } from '../diff/slots.ts';
import { entityOf, entityOfLine, entryOf, LISTS } from './entry.ts';
import { type HistoryIndex, type Run, withIndex } from './store.ts';
import { type HistoryRuntime, stateFor, updateHistory } from './update.ts';

const AT_ONCE = { concurrency: 6 };
/** Up to so many are looked up one by one, at two requests a run. For more, each run is read. */
const LOOKED_UP = 16;
/** A request each. With more, reading all of `raw/` is about as quick. */
const MAX_COMMITS = 500;
/** A run as bytes, as text and as lines, and the new one. */
const COPIES_OF_RUN = 4;

const allLines = async (index: HistoryIndex, run: Run): Promise<string[]> => {
  await claim(COPIES_OF_RUN * run.size);
  return bufferOf(linesOfRun(await index.read(run)))
    .toString('latin1')
    .split('\n')
    .slice(0, -1);
};

function linesIn(index: HistoryIndex, run: Run, entities: ReadonlySet<string>): Promise<string[]> {
  return withMemory(async () =>
    entities.size > LOOKED_UP
      ? (await allLines(index, run)).filter((line) => entities.has(entityOfLine(line)))
      : (await pMap(entities, (entity) => index.linesOf(run, entity), AT_ONCE)).flat()
  );
}

/**
 * The blobs in `raw/` that have held one of these keys or a list of records, in order. `behind`
 * means that the index has taken a step and needs more, and `unknown` that it cannot tell.
 */
export async function pathsOfKeys(
  runtime: HistoryRuntime,
  stream: Stream,
  keys: readonly string[]
): Promise<string[] | 'behind' | 'unknown'> {
  const { lake, config, journal } = runtime;
  const { version, isComplete } = await journal.flush(stream);
  if (!isComplete) return 'unknown';
  if (!(await updateHistory(runtime, stream, version))) return 'behind';
  const entities = new Set([...keys, LISTS].map((key) => entityOf(stream, key)));
  const lines = await withIndex(lake, stream, async (index) => {
    const { hasLists, next, runs } = stateFor(index.state, settingsOf(config, stream));
    if (!hasLists || next[0] <= version) return undefined;
    return (await pMap(runs, (run) => linesIn(index, run, entities), { concurrency: 1 })).flat();
  });
  const positions = lines?.map((line) => entryOf(line).position) ?? [];
  const commits = new Set(positions.map(([segment]) => segment));
  if (lines === undefined || commits.size > MAX_COMMITS) return 'unknown';
  const paths = await pMap(
    commits,
    async (segment) => {
      const { events } = await requireCommit(lake, stream, segment);
      return positions.flatMap(([at, index, part]) => {
        const event = at === segment ? events[index] : undefined;
        if (event === undefined) return [];
        return event.kind === 'payload.landed'
          ? event.path
          : partPath({ stream, id: event.subject }, part);
      });
    },
    AT_ONCE
  );
  return [...new Set(paths.flat())].sort();
}

/** Always commits, so that a step which read their records before the erasure cannot. */
export function forgetKeys(lake: Lake, stream: Stream, keys: readonly string[]): Promise<void> {
  const entities = new Set(keys.map((key) => entityOf(stream, key)));
  return withIndex(lake, stream, async (index) => {
    const runs: Run[] = [];
    const without = async (run: Run): Promise<Run[]> => {
      const kept = (await allLines(index, run)).filter((line) => !entities.has(entityOfLine(line)));
      if (kept.length === 0) return [];
      return [await index.write(Buffer.from(`${kept.join('\n')}\n`, 'latin1'))];
    };
    for (const run of index.state.runs) {
      const holdsAny = (await linesIn(index, run, entities)).length > 0;
      runs.push(...(holdsAny ? await withMemory(() => without(run)) : [run]));
    }
    await index.commit({ ...index.state, runs });
  });
}
