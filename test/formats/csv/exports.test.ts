import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { run, runtimeOn } from '../../support/batches.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { memoryLake } from '../../support/memory-lake.ts';
import { read, refusalOf, schemaOf, textOf } from './support.ts';

describe('backslash escapes', () => {
  const escaped = { escape: '\\' } as const;
  const file = String.raw`id,text,n
1,"the \"big\" one",5
2,"C:\\tmp",\N
3,"ends in quote\"",\\N
`;

  test('are read when they are named, and refuse the file when they are not', () => {
    expect(read(file, escaped).records).toEqual([
      { id: '1', text: 'the "big" one', n: '5' },
      { id: '2', text: 'C:\\tmp', n: null },
      { id: '3', text: 'ends in quote"', n: '\\N' },
    ]);
    expect(refusalOf(file)).toMatch(/^csv_ambiguous_layout: Line 2 has \\", .+ csv\.escape/);
    expect(refusalOf('a,b\n1,x\n2,\\N\n')).toMatch(/^csv_ambiguous_layout: Line 3 has \\N/);
  });

  test('a file that shows none is read as it is', () => {
    expect(read('id,dir\n1,"C:\\New\\"\n').records).toEqual([{ id: '1', dir: 'C:\\New\\' }]);
    expect(read('a,b\n1,\\N\n', { escape: false }).records).toEqual([{ a: '1', b: '\\N' }]);
    expect(read('a,b\n1,\\N\n', { nullValues: ['\\N'] }).records).toEqual([{ a: '1', b: null }]);
    const typed = schemaOf({ b: { type: ['integer', 'null'] } });
    expect(read('a,b\n1,\\N\n', {}, typed).records).toEqual([{ a: '1', b: null }]);
  });

  const LETTERS = { '\n': 'n', '\r': 'r', '\t': 't', '\0': '0' };
  const writers = {
    PostgreSQL: [
      '\t',
      (cell) => cell.replace(/[\\\n\r\t]/g, (c) => `\\${LETTERS[c] ?? c}`),
      '\\.\n',
    ],
    MySQL: ['\t', (cell) => cell.replace(/[\\\n\t\0]/g, (c) => `\\${c === '\0' ? 0 : c}`), ''],
    'MySQL with quotes': [',', (cell) => `"${cell.replace(/[\\\n"]/g, '\\$&')}"`, ''],
  };

  test.each(Object.entries(writers))(
    'any text comes back as %s writes it',
    (_, [delimiter, write, end]) => {
      const cell = fc.option(
        fc.string({ unit: fc.constantFrom(...'aN0n é😀",\\\n\r\t'), maxLength: 6 })
      );
      fc.assert(
        fc.property(fc.array(cell, { minLength: 1, maxLength: 5 }), (cells) => {
          const rows = cells.map((text, id) =>
            [id, text === null ? '\\N' : write(text), 'z'].join(delimiter)
          );
          const settings = {
            ...escaped,
            delimiter,
            headerLine: 0,
            columns: ['id', 'text', 'last'],
          };
          const { records } = read(`${rows.join('\n')}\n${end}`, {
            ...settings,
            trim: false,
            trailer: false,
            otherTables: 'keep',
          });
          expect(records.map(({ text }) => text)).toEqual(cells);
        }),
        fuzzing(300)
      );
    }
  );

  test('a rejected row is kept whole, and the rows after it keep their lines', () => {
    const { rejected, lines, decoded } = read('a,b\n1,x\\\ny,extra\n2,z\n', escaped);
    expect([rejected, lines]).toEqual([[[2, 'csv_ragged_row']], [4]]);
    expect(textOf(decoded.excerpt([2]).body)).toContain('a,b\n1,x\\\ny,extra\n');
  });
});

describe('control lines', () => {
  const rows =
    'day,payee,amount\n2026-03-14,Bakery,0.10\n2026-03-14,Grocer,0.20\n2026-03-15,Void,\n';
  const sum = { of: 'amount', at: 3 };
  const trailer = { label: 'TRAILER', count: 2, sum };
  const controlHeader = { label: 'HDR', count: 2, sum: { ...sum, decimals: 2 } };

  test('a sum is checked exactly, in a trailer or a header', () => {
    expect(read(`${rows}TRAILER,3,0.30\n`, { trailer }).records).toHaveLength(3);
    expect(read(`HDR,3,000030\n${rows}`, { controlHeader }).lines).toEqual([3, 4, 5]);
    expect(read(`HDR,3,30\n${rows}TRAILER,3,.3\n`, { controlHeader, trailer }).rejected).toEqual(
      []
    );
    expect(read(`Title\nHDR,3,30\n${rows}`, { controlHeader, headerLine: 3 }).lines).toEqual([
      4, 5, 6,
    ]);
    expect(
      read(`${rows}2026-03-16,Mill,1e-05\nTRAILER,4,0.30001\n`, { trailer }).lines
    ).toHaveLength(4);
    const headless = { controlHeader, delimiter: ';', headerLine: 0, columns: ['id', 'amount'] };
    expect(read('\ufeffHDR;2;123457\n1;1.234,56\n2;0,01\n', headless).lines).toEqual([2, 3]);
  });

  test.each([
    [`${rows}TRAILER,3,0.31\n`, { trailer }, /trailer on line 5 states another sum/],
    [`${rows}TRAILER,3,\n`, { trailer }, /trailer on line 5 has no sum/],
    [
      `HDR,4,30\n${rows}`,
      { controlHeader },
      /control header on line 1 counts 4 rows, but the file has 3/,
    ],
    [
      `HDR,3,31\n${rows}TRAILER,3,0.30\n`,
      { controlHeader, trailer },
      /control header on line 1 states another/,
    ],
    [`${rows}2026-03-16,Mill,1e3\nTRAILER,4,0.30\n`, { trailer }, /states another sum/],
    [`${rows}2026-03-16,Mill,1e300\nTRAILER,4,0.30\n`, { trailer }, /line 5 has too many digits/],
    [`${rows}2026-03-16,Mill,"1,234"\nTRAILER,4,0.30\n`, { trailer }, /line 5 .+ csv\.decimal/],
    [rows, { controlHeader }, /does not start with/],
    ['a,b\n1,2\nTRAILER,1,2\n', { trailer }, /no column "amount"/],
  ])('%j is refused', (file, settings, message) => {
    expect(refusalOf(file, settings)).toMatch(/^csv_trailer_mismatch: /);
    expect(refusalOf(file, settings)).toMatch(message);
  });

  test('rejected rows are read again without the totals of their file', () => {
    const { decoded } = read('HDR,2,300\nid,note,amount\n1,a,1\n2,b,2,extra\n', { controlHeader });
    const again = read(textOf(decoded.excerpt([4]).body), { controlHeader });
    expect(again.rejected.map(([, code]) => code)).toEqual(['csv_ragged_row']);
  });

  test('a batch carries the sum from window to window', async () => {
    const many = Array.from({ length: 20_000 }, (_, n) => `2026-03-14,Shop ${n},0.01\n`).join('');
    const stateWith = async (cents: number) => {
      const runtime = runtimeOn(memoryLake(), { csv: { controlHeader } });
      return (await run(runtime, 'day.csv', `HDR,20000,${cents}\nday,payee,amount\n${many}`)).state;
    };
    expect([await stateWith(20_000), await stateWith(20_001)]).toEqual(['done', 'failed']);
  });
});
