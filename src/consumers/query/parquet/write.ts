import { gzipSync } from 'node:zlib';
import type { SchemaElement } from 'hyparquet';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import type { LandedRecord } from '../../records/read.ts';
import {
  type Column,
  type ColumnType,
  HEADERS_KEY,
  holdsHeaders,
  OWN_COLUMNS,
  PRECISION,
  SCALE,
} from '../columns/column.ts';
import { type ColumnCells, tableOf } from '../columns/table.ts';

/** Cells are objects of about 100 bytes, and one row group's are alive together. */
const CELLS_A_GROUP = 150_000;
/** As in `"a":1,`. */
const SHORTEST_MEMBER_BYTES = 6;
/** Compressing a larger record would take one more copy of it than the memory has room for. */
const MAX_COMPRESSED_RECORD = 16 * 2 ** 20;

// JSON is stored as plain text, which all engines read alike.
const TEXT = { type: 'BYTE_ARRAY', converted_type: 'UTF8' } as const;

const ELEMENTS: Readonly<Record<ColumnType, Omit<SchemaElement, 'name'>>> = {
  string: TEXT,
  json: TEXT,
  long: { type: 'INT64' },
  double: { type: 'DOUBLE' },
  boolean: { type: 'BOOLEAN' },
  date: { type: 'INT32', converted_type: 'DATE' },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
  },
  decimal: {
    type: 'FIXED_LEN_BYTE_ARRAY',
    type_length: 16,
    converted_type: 'DECIMAL',
    precision: PRECISION,
    scale: SCALE,
  },
};

export function writeParquet(
  records: readonly LandedRecord[],
  contractColumns: readonly Column[]
): Uint8Array {
  const columns: readonly Column[] = [...OWN_COLUMNS, ...contractColumns];
  const largest = records.reduce((most, { json }) => Math.max(most, json.length), 0);
  const isHuge = largest > MAX_COMPRESSED_RECORD;
  // Growing by doubling would hold a huge record three times.
  const writer = new ByteWriter(isHuge ? largest + 2 ** 22 : 2 ** 14);
  const parquet = new ParquetWriter({
    writer,
    codec: isHuge ? 'UNCOMPRESSED' : 'GZIP',
    // Native gzip is faster than Snappy in JavaScript, and makes files a third smaller.
    compressors: { GZIP: (page) => gzipSync(page, { level: 3 }) },
    kvMetadata: [
      { key: 'lakegate.format', value: '1' },
      ...contractColumns
        .filter(holdsHeaders)
        .map(({ name }) => ({ key: HEADERS_KEY, value: name })),
    ],
    schema: [
      { name: 'record', num_children: columns.length },
      ...columns.map<SchemaElement>(({ name, type }) => ({
        name,
        repetition_type: 'OPTIONAL',
        ...ELEMENTS[type],
      })),
    ],
  });
  for (const group of rowGroupsOf(records, contractColumns.length)) {
    const table = tableOf(group, contractColumns);
    const columnData = columns.map(({ name, type }, index) => ({
      name,
      // The writer takes one column after the other, so only one has its nulls in memory.
      get data(): unknown[] {
        return (table[index] as ColumnCells)();
      },
      statistics: type !== 'json',
      // Spark before 3.3 cannot read run-length booleans, and JSON seldom repeats.
      ...((type === 'boolean' || type === 'json') && { encoding: 'PLAIN' as const }),
    }));
    parquet.write({ columnData, rowGroupSize: group.length });
  }
  parquet.finish();
  return writer.getBytes();
}

/** Nulls do not count. The footer describes each column of each group, and is held in memory whole. */
function* rowGroupsOf(
  records: readonly LandedRecord[],
  columnCount: number
): Generator<LandedRecord[]> {
  let start = 0;
  let cells = 0;
  for (const [row, { json }] of records.entries()) {
    cells += OWN_COLUMNS.length + Math.min(columnCount, json.length / SHORTEST_MEMBER_BYTES);
    if (cells < CELLS_A_GROUP && row + 1 < records.length) continue;
    yield records.slice(start, row + 1);
    start = row + 1;
    cells = 0;
  }
}
