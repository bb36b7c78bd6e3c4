import fc from 'fast-check';
import Papa from 'papaparse';
import { expect, onTestFinished, test } from 'vitest';
import { hasCode } from '../../../src/base/errors/error.ts';
import { canonicalizeLines } from '../../../src/canonical/index.ts';
import { type CellType, cellTypes } from '../../../src/formats/csv/cells/convert.ts';
import { rowSplitter } from '../../../src/formats/csv/dialect.ts';
import { decodeCsv } from '../../../src/formats/csv/index.ts';
import { CHUNK_BYTES } from '../../../src/formats/csv/kernel/protocol.ts';
import { type CsvPlan, planCsv } from '../../../src/formats/csv/plan/plan.ts';
import { KernelReader } from '../../../src/formats/csv/read/kernel-reader.ts';
import { Output } from '../../../src/formats/csv/read/output.ts';
import { readCsvRows } from '../../../src/formats/csv/read/read.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { read, schemaOf, textOf } from './support.ts';

const runs = fuzzing(1000);
const textFrom = (pieces: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((all) => all.join(''));

const cell = textFrom([...'a1102.,-" \'\\\té🚀\u00a0\ufeff\x1a#', '""', 'n', '234', 'id', 'B'], 4);
const messyRow = fc.oneof(
  {
    weight: 4,
    arbitrary: fc
      .array(
        fc.oneof(
          cell,
          cell.map((c) => `"${c}"`)
        ),
        { minLength: 3, maxLength: 3 }
      )
      .map((cells) => cells.join(';')),
  },
  textFrom([...';;""x1 \n\r'], 8),
  fc.constantFrom(
    'id;n;b',
    ' ID ;N;"b"',
    ';;',
    'Total;1;',
    '1;2;3',
    '1;2;3',
    '',
    'TRAILER;1;',
    'Date;Payee;Amount',
    'Date;Payee;Amount;Balance',
    'Notes',
    'x;1;"y\nz"',
    'x;1;"y\r\n\rz"',
    'x;"1;y\nz;2";3'
  )
);
const messyFile = fc
  .record({
    rows: fc.array(fc.tuple(messyRow, fc.constantFrom('\n', '\r\n', '\r', '')), {
      maxLength: 20,
      size: 'max',
    }),
    delimiter: fc.constantFrom(';', ';', ',', '\t', '\\', '.', '-', ' '),
    settings: fc.record(
      {
        trim: fc.boolean(),
        escape: fc.constantFrom('\\' as const, false as const),
        quote: fc.constantFrom('"' as const, "'" as const, false as const),
        decimal: fc.constantFrom('.' as const, ',' as const),
        multiline: fc.boolean(),
        ignorePrefixes: fc.constantFrom(['#'], ['é🚀', 'a1'], []),
        totals: fc.constantFrom('skip' as const, 'keep' as const),
        nullValues: fc.constantFrom(['1', 'é'], ['']),
        otherTables: fc.constantFrom('skip' as const, 'keep' as const),
        trailer: fc.constantFrom(undefined, false as const, { label: 'TRAILER', count: 2 }),
        columns: fc.constant(['id', 'n']),
      },
      { requiredKeys: [] }
    ),
    type: fc.constantFrom('string', 'number', 'integer', ['number', 'null']),
  })
  .map(({ rows, delimiter, settings, type }) => {
    const header = settings.columns ? 'id;n;' : 'id;n;b';
    const bytes = Buffer.from(`${header}\n${rows.flat().join('')}`.replaceAll(';', delimiter));
    const schema = schemaOf({ n: { type } });
    const all = { escape: false, ...settings, delimiter, headerLine: 1, unitRows: 0 };
    return { plan: planCsv(bytes, { format: 'csv', settings: all, schema }), bytes };
  });

const SPELLINGS = [
  ...'0 -0 7 -120 1.50 -0.000 0.0000001 1,5 1.234 1,234 1.234,5 1e5 1e9999999 (3)'.split(' '),
  ...'true FALSE y 2024-02-29 2025-02-28 2025-12-31 31.12.2025 03/04/2025 12-30-2025'.split(' '),
  ...'2025-01-31T23:59:59Z 2025-06-01T00:00:00.120+05:30 [1.0] {"b":1,"a":2} null \u3000'.split(
    ' '
  ),
  '',
  '9'.repeat(90),
];
/** A real spelling, with up to two characters changed, added or dropped. */
const typedCell = fc
  .tuple(
    fc.constantFrom(...SPELLINGS),
    fc.array(fc.tuple(fc.nat(30), fc.nat(1), fc.constantFrom(...'0123469.,-/:+ eTZé', '')), {
      maxLength: 2,
    })
  )
  .map(([spelling, edits]) =>
    edits.reduce(
      (text, [at, cut, sign]) => text.slice(0, at) + sign + text.slice(at + cut),
      spelling
    )
  );
const typedFile = fc
  .record({
    cells: fc.array(typedCell, { minLength: 1, maxLength: 60, size: 'max' }),
    types: fc.subarray([...cellTypes], { minLength: 1, maxLength: 2 }),
    rules: fc.record({
      empty: fc.constantFrom('text' as const, 'null' as const, 'omit' as const),
      trim: fc.boolean(),
      isKey: fc.boolean(),
      fallback: fc.constantFrom(undefined, '1.50', '"é"'),
    }),
    settings: fc.record(
      {
        decimal: fc.constantFrom('.' as const, ',' as const),
        dateOrder: fc.constantFrom('DMY' as const, 'MDY' as const, 'YMD' as const),
        nullValues: fc.constant(['0', 'true']),
      },
      { requiredKeys: [] }
    ),
  })
  .map(({ cells, types, rules, settings }) => {
    const bytes = Buffer.from(`id|v\n${cells.map((cell) => `1|${cell}\n`).join('')}`);
    const plan = planCsv(bytes, {
      format: 'csv',
      settings: { ...settings, delimiter: '|', headerLine: 1, unitRows: 0 },
      columnTypes: { v: { types, empty: rules.empty } },
    });
    const fields = [
      { ...rules, types, name: 'v', index: 1 },
      { ...rules, types, name: 'a "constant"', index: undefined },
    ];
    return { plan: { ...plan, fields }, bytes };
  });

/** Reads as a batch does: the bytes arrive in pieces, and what is not consumed is kept. */
function readInWindows(plan: CsvPlan, file: Buffer, size = Infinity, enoughBytes = Infinity) {
  const all = { ndjson: '', lines: [] as number[], rejected: [] as unknown[], line: plan.dataLine };
  const output = new Output();
  let stored = '{}';
  for (let start = plan.dataStart, end = start + size; start < file.length; end += size) {
    const bytes = file.subarray(start, end);
    const place = { ...JSON.parse(stored), offset: 0, line: all.line };
    output.clear();
    const window = { bytes, isLast: end >= file.length, enoughBytes };
    for (const { start, end, ...row } of readCsvRows(plan, window, place, output)) {
      all.rejected.push({ ...row, text: bytes.toString('utf8', start, end) });
    }
    all.ndjson += textOf(output.records);
    for (const line of output.lines()) all.lines.push(line);
    all.line = place.line;
    stored = JSON.stringify(place);
    start += place.offset;
  }
  return all;
}

function outcomeOf(...given: Parameters<typeof readInWindows>) {
  try {
    return readInWindows(...given);
  } catch (error) {
    if (hasCode(error, 'csv_invalid_header', 'csv_several_tables', 'csv_trailer_mismatch'))
      return error.message;
    throw error;
  }
}

test('any split into windows gives the same result, from a plan that was stored', () => {
  fc.assert(
    fc.property(messyFile, fc.integer({ min: 1, max: 30 }), ({ plan, bytes }, size) => {
      const stored = JSON.parse(JSON.stringify(plan));
      expect(outcomeOf(stored, bytes, size, 1)).toEqual(outcomeOf(plan, bytes));
    }),
    runs
  );
});

/** `check` reads a file with the kernel and without it. `bytes` counts what the kernel wrote. */
function kernelAgainstParser() {
  const { write } = KernelReader.prototype;
  const kernel = { isOpen: true, bytes: 0, check };
  KernelReader.prototype.write = function (place, output) {
    const before = output.length;
    const goesOn = kernel.isOpen && write.call(this, place, output);
    kernel.bytes += output.length - before;
    return goesOn;
  };
  onTestFinished(() => void Object.assign(KernelReader.prototype, { write }));

  function check({ plan, bytes }: { plan: CsvPlan; bytes: Buffer }) {
    const [fast, slow] = [true, false].map((isOpen) => {
      kernel.isOpen = isOpen;
      return outcomeOf(plan, bytes);
    });
    expect(fast, JSON.stringify(String(bytes.subarray(-2000)))).toEqual(slow);
    if (typeof fast === 'string') return;
    expect(textOf(canonicalizeLines(Buffer.from(fast.ndjson)).records)).toBe(fast.ndjson);
  }
  return kernel;
}

test.each([
  ['rows', messyFile],
  ['typed cells', typedFile],
])('the kernel writes what the parser would, for %s', (_, files) => {
  const kernel = kernelAgainstParser();
  fc.assert(fc.property(files, kernel.check), runs);
  expect(kernel.bytes).toBeGreaterThan(3 * runs.numRuns);
});

function columnOf(type: CellType, cells: string[], settings = {}, name = 'v') {
  const bytes = Buffer.from(`id|${name}\n${cells.map((cell) => `1|${cell}\n`).join('')}`);
  const plan = planCsv(bytes, {
    format: 'csv',
    settings: { ...settings, delimiter: '|', headerLine: 1 },
    columnTypes: { [name]: { types: [type], empty: 'omit' } },
  });
  return { plan, bytes };
}

test('the kernel knows the edges of the calendar and the clock', () => {
  const { check } = kernelAgainstParser();
  const pairs = (last: number) => Array.from({ length: last + 1 }, (_, n) => `0${n}`.slice(-2));
  const days = pairs(13).flatMap((month) => pairs(32).map((day) => [month, day]));
  const dates = days.flatMap(([m, d]) => [`2025-${m}-${d}`, `${d}.${m}.1900`, `${m}/${d}/2024`]);
  for (const dateOrder of ['DMY', 'MDY', 'YMD', undefined]) {
    check(columnOf('date', dates, { dateOrder }));
  }
  const times = pairs(61).flatMap((n) => [
    ...[`${n}:00:00Z`, `00:${n}:00Z`, `23:59:${n}Z`],
    ...[`00:00:00+${n}:00`, `00:00:00.0-00:${n}`],
  ]);
  check(
    columnOf(
      'date-time',
      times.map((time) => `2025-01-31T${time}`)
    )
  );
});

test('the kernel loses nothing where its input or its output is full', () => {
  const kernel = kernelAgainstParser();
  // Each byte of these rows is once the last of a chunk.
  const rows = 'a\r\n1|"b""\r\nc"\r\n1|é🚀\r1|"d"\n1|';
  for (let shift = 0; shift < Buffer.byteLength(rows) + 4; shift++) {
    kernel.check(columnOf('string', ['x'.repeat(CHUNK_BYTES - 5 - shift), rows]));
  }
  const cells = Array.from({ length: 2000 }, (_, n) => (n % 7 ? `${n}` : `+${n}`));
  kernel.check(columnOf('integer', cells, {}, 'a long name'.repeat(60).trim()));
  expect(kernel.bytes).toBeGreaterThan(3_000_000);
});

test('a row is split as Papa Parse splits it', () => {
  const split = rowSplitter({ delimiter: ';', quote: '"', trim: false });
  fc.assert(
    fc.property(textFrom([...';;""a ', '"a"', '""'], 8), (row) => {
      const { data, errors } = Papa.parse(`${row}\n`, { delimiter: ';', newline: '\n' });
      const { cells, quotes } = split(row);
      expect([cells, quotes === 'closed']).toEqual([data[0], errors.length === 0]);
    }),
    runs
  );
});

test('any text is read with every record well formed, or refused by name', () => {
  const pieces = [...',;\t|"\n\n\r a1\ufeff', 'id', '2025', 'sep=', '1,5', 'Total', '\r\n'];
  fc.assert(
    fc.property(textFrom(pieces, 40), (text) => {
      const bytes = Buffer.from(text);
      try {
        decodeCsv(bytes, { format: 'csv' });
      } catch (error) {
        return void expect(error.code).toMatch(
          /^csv_(invalid_header|ambiguous_layout|several_tables)$/
        );
      }
      const { value, lines, rejected, excerpt } = decodeCsv(bytes, { format: 'csv' });
      expect(textOf(canonicalizeLines(value).records)).toBe(textOf(value));
      const again = decodeCsv(excerpt([...lines]).body, { format: 'csv' });
      if (rejected.length === 0) expect(textOf(again.value)).toBe(textOf(value));
    }),
    runs
  );
});

test('what a CSV writer writes is read back', () => {
  const value = fc.oneof(fc.string({ unit: 'binary' }), textFrom([...'a,;" \n\r\t'], 6));
  const rows = fc.array(
    fc.record({ id: fc.nat().map(String), a: value, b: value }, { noNullPrototype: true }),
    { minLength: 1 }
  );
  const style = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    newline: fc.constantFrom('\n', '\r\n', '\r'),
    quotes: fc.boolean(),
  });
  fc.assert(
    fc.property(rows, style, (records, config) => {
      expect(read(Papa.unparse(records, config), { multiline: true }).records).toEqual(records);
    }),
    runs
  );
});

test('a large file is the same in any windows, with every row accounted for', () => {
  const rows = Array.from({ length: 60_000 }, (_, i) => {
    if (i % 997 === 5) return `${i};"stray`;
    return i % 13 === 0
      ? `${i};"é\r\n🚀";x`
      : `${i};${'🚀ü'.repeat(i % 9)};"${'y'.repeat(i % 90)}"`;
  });
  const text = `id;a;b\r\n${rows.join('\r\n')}`;
  const { records, rejected, ndjson } = read(text);
  expect(rejected).toHaveLength(61);
  expect(records.map(({ id }) => Number(id))).toEqual(
    [...rows.keys()].filter((i) => i % 997 !== 5)
  );
  const bytes = Buffer.from(text);
  const windowed = readInWindows(planCsv(bytes, { format: 'csv' }), bytes, 300_001, 100_000);
  expect(windowed.ndjson === ndjson).toBe(true);
});
