import { LakegateError } from '../../base/errors/error.ts';
import { withClaim, withMemory } from '../../base/memory.ts';
import type { BlobInfo, Lake, Page } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { withFile } from '../query/files.ts';
import { readRows } from '../query/parquet/read.ts';
import { zoneFolder } from '../query/state.ts';
import { STEP_BYTES, writingBytes } from '../query/steps/step.ts';
import type { LandedRecord } from '../records/read.ts';
import { nextBlobs, withRow } from './paging.ts';
import type { Item } from './shapes.ts';

const FILES_A_PAGE = 100;
/** Compressed, so it stands for about ten times as much. */
const BYTES_A_PAGE = 2 ** 20;

type Origins = Item<'zone'>['origins'];

/** Which rows of which blobs the next files hold. Any file counts that a reader's glob would. */
export function zonePage(
  { lake }: Runtime,
  stream: Stream,
  from: string | undefined
): Promise<Page<Item<'zone'>>> {
  return withMemory(async () => {
    const list = (cursor?: string): Promise<Page<BlobInfo>> =>
      lake.list(zoneFolder(stream), { cursor, limit: FILES_A_PAGE });
    const page = await nextBlobs(list, from, BYTES_A_PAGE);
    const items: Item<'zone'>[] = [];
    for (const { path } of page.items.filter(({ path }) => path.endsWith('.parquet'))) {
      items.push(await withClaim(writingBytes(STEP_BYTES), () => itemOf(lake, path)));
    }
    return { items, cursor: page.cursor };
  });
}

async function itemOf(lake: Lake, file: string): Promise<Item<'zone'>> {
  try {
    const rows = await withFile(lake, file, (blob) => readRows(lake, blob));
    return { file, origins: originsOf(rows ?? []) };
  } catch (thrown) {
    if (thrown instanceof LakegateError) throw thrown;
    return { file, origins: [], fault: "It cannot be read as one of the stream's Parquet files." };
  }
}

function originsOf(rows: readonly LandedRecord[]): Origins {
  const origins = new Map<string, Origins[number]>();
  for (const { path, received, ordinal, json } of rows) {
    const origin = origins.get(`${path} ${received}`) ?? { path, received, sum: 0, runs: [] };
    origins.set(`${path} ${received}`, origin);
    origin.sum = withRow(origin.sum, json, ordinal);
    const [first = Number.NaN, count = 0] = origin.runs.slice(-2);
    if (first + count === ordinal) origin.runs[origin.runs.length - 1] = count + 1;
    else origin.runs.push(ordinal, 1);
  }
  return [...origins.values()];
}
