import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { Claim, withMemory } from '../../base/memory.ts';
import type { Lake, Page } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { landingKey } from '../records/landing.ts';
import { tableFolder } from '../tables/delta/actions.ts';
import { weightOf, writingBytes } from '../tables/files.ts';
import { type ParquetFile, readRows } from '../tables/parquet/read.ts';
import { writeParquet } from '../tables/parquet/write.ts';
import type { Row } from '../tables/row.ts';
import { FILE_WEIGHT } from '../tables/sizes.ts';
import { readTable, schemaOf } from '../tables/table.ts';
import { differingColumns } from './cells.ts';
import { withRow } from './checksum.ts';
import type { Item } from './shapes.ts';

/** Lakegate's own files end before this, and so are compared whole. */
const PAGE_WEIGHT = 1.25 * FILE_WEIGHT;

type Origins = Item<'zone'>['origins'];

/** The live files of the table's newest version. They never change, so they can be read at leisure. */
export async function filesPage({ lake }: Runtime, stream: Stream): Promise<Page<Item<'files'>>> {
  const folder = tableFolder(stream);
  try {
    const table = await readTable(lake, stream);
    schemaOf(table);
    const items = [...table.snapshot.files.keys()].map((name) => ({ file: folder + name }));
    return { items, cursor: undefined };
  } catch (thrown) {
    if (!hasCode(thrown, 'table_changed')) throw thrown;
    return { items: [{ file: folder, fault: thrown.message }], cursor: undefined };
  }
}

/** Which rows of which blobs a file holds. The cursor is a count of rows to skip, and the file. */
export async function zonePage(
  runtime: Runtime,
  stream: Stream,
  from: string | undefined
): Promise<Page<Item<'zone'>>> {
  const [, skip, file = ''] = /^(\d+) (.+)$/s.exec(from ?? '') ?? [];
  if (!file.startsWith(tableFolder(stream))) {
    throw new LakegateError('invalid_request', 'The cursor must name a file of the table.');
  }
  return withMemory(async () => {
    try {
      return await pageOf(runtime, stream, file, Number(skip));
    } catch (thrown) {
      if (thrown instanceof LakegateError && thrown.code !== 'state_unreadable') throw thrown;
      const fault = "It cannot be read as one of the table's Parquet files.";
      return { items: [{ file, origins: [], fault }], cursor: undefined };
    }
  });
}

async function pageOf(
  { lake, config }: Runtime,
  stream: Stream,
  path: string,
  skip: number
): Promise<Page<Item<'zone'>>> {
  const file = await lake.head(path);
  if (!file) return { items: [{ file: path, origins: [], isGone: true }], cursor: undefined };
  const { rows, hasMore } = await nextRows(lake, file, skip);
  const cursor = hasMore ? `${skip + rows.length} ${path}` : undefined;
  const item = { file: path, origins: originsOf(rows) };

  const table = await readTable(lake, stream);
  // A file that has left the table since it was listed may be of an earlier schema.
  if (!table.snapshot.files.has(path.slice(tableFolder(stream).length))) {
    return { items: [item], cursor };
  }
  const { eventTime } = table.notes.settings ?? settingsOf(config, stream).query ?? {};
  const { bytes } = writeParquet(rows, schemaOf(table), { eventTime });
  const { differing, isPartial } = await differingColumns(lake, file, skip, bytes);
  const fault =
    differing.length > 0 ? `Columns differ from the records: ${differing.join(', ')}.` : undefined;
  return { items: [{ ...item, fault, uncompared: isPartial ? rows.length : undefined }], cursor };
}

async function nextRows(
  lake: Lake,
  file: ParquetFile,
  skip: number
): Promise<{ rows: Row[]; hasMore: boolean }> {
  const held = new Claim();
  const rows: Row[] = [];
  let weight = 0;
  for await (const chunk of readRows(lake, file, skip)) {
    if (weight >= PAGE_WEIGHT) return { rows, hasMore: true };
    weight += weightOf(chunk);
    await held.growTo(writingBytes(weight));
    rows.push(...chunk);
  }
  return { rows, hasMore: false };
}

function originsOf(rows: readonly Row[]): Origins {
  const origins = new Map<string, Origins[number]>();
  for (const { path, received, ordinal, json } of rows) {
    const key = landingKey({ path, received });
    const origin = origins.get(key) ?? { path, received, sum: 0, runs: [] };
    origins.set(key, origin);
    origin.sum = withRow(origin.sum, json, ordinal);
    const [first = Number.NaN, count = 0] = origin.runs.slice(-2);
    if (first + count === ordinal) origin.runs[origin.runs.length - 1] = count + 1;
    else origin.runs.push(ordinal, 1);
  }
  return [...origins.values()];
}
