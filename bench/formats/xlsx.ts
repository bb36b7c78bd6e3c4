// A workbook to canonical records, beside ExcelJS's streaming reader. ROWS sets the larger size.

import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import ExcelJS from 'exceljs';
import { rangesOf } from '../../src/formats/content/source.ts';
import { firstCheckpoint } from '../../src/formats/records/open.ts';
import { RecordReader } from '../../src/formats/records/reader.ts';
import { formatRatio, formatSize, markdownTable } from '../support/measure.ts';

async function workbookOf(rows: number): Promise<Buffer> {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-'));
  const filename = join(folder, 'orders.xlsx');
  const options = { filename, useSharedStrings: true, useStyles: true };
  const book = new ExcelJS.stream.xlsx.WorkbookWriter(options);
  const sheet = book.addWorksheet('Orders');
  sheet.addRow(['id', 'order', 'customer', 'day', 'quantity', 'price', 'paid']).commit();
  for (let n = 0; n < rows; n++) {
    const day = new Date(Date.UTC(2026, 0, 1 + (n % 365)));
    const price = ((n * 31) % 99_991) / 100;
    sheet.addRow([n, `A-${n}`, `Zoë Müller ${n % 997}`, day, n % 9, price, n % 3 === 0]).commit();
  }
  await book.commit();
  const bytes = readFileSync(filename);
  rmSync(folder, { recursive: true });
  return bytes;
}

async function lakegate(bytes: Buffer): Promise<number> {
  const file = rangesOf(bytes);
  const options = { maxBytes: Infinity, findSchema: async () => undefined };
  const reader = new RecordReader(file, await firstCheckpoint(file, { settings: {} }), options);
  let count = 0;
  while (!reader.hasEnded) count += (await reader.next())?.lines.length ?? 0;
  return count;
}

/** It only reads the rows, and makes no JSON of them. */
async function exceljs(bytes: Buffer): Promise<number> {
  const options = { sharedStrings: 'cache', styles: 'cache' } as const;
  const chunks = Array.from({ length: Math.ceil(bytes.length / 2 ** 16) }, (_, n) =>
    bytes.subarray(n * 2 ** 16, (n + 1) * 2 ** 16)
  );
  let count = -1;
  for await (const sheet of new ExcelJS.stream.xlsx.WorkbookReader(
    Readable.from(chunks),
    options
  )) {
    for await (const _row of sheet) count++;
  }
  return count;
}

async function cpuMs(read: typeof lakegate, bytes: Buffer, rows: number): Promise<number> {
  const runs = Math.min(Math.ceil(20_000 / rows), 50);
  for (let run = 1; run < runs; run++) await read(bytes);
  const before = process.cpuUsage();
  for (let run = 0; run < runs; run++) {
    if ((await read(bytes)) !== rows) throw new Error(`${read.name} has lost rows`);
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / runs;
}

const results: string[][] = [];
for (const rows of [1000, Number(process.env.ROWS ?? 500_000)]) {
  const bytes = await workbookOf(rows);
  const [own, peer] = [await cpuMs(lakegate, bytes, rows), await cpuMs(exceljs, bytes, rows)];
  const times = [own, peer].map((ms) => `${ms.toFixed(1)} ms`);
  results.push([`${rows}`, formatSize(bytes.length), ...times, formatRatio(peer / own)]);
}
console.log(markdownTable(['Rows', 'File', 'Lakegate, CPU', 'ExcelJS, CPU', 'Speed'], results));
