import { describe, expect, test } from 'vitest';
import { read, refusalOf, schemaOf, textOf } from './support.ts';

const cases = (byName: Record<string, string>) => Object.entries(byName);
const times = (count: number, row: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => `${row(n)}\n`).join('');
const payments = (count: number) =>
  times(count, (n) => `2026-05-${10 + (n % 19)},Shop ${n},-${n}.50`);
const HEADER = 'day,payee,amount\n';

describe('rows of units', () => {
  const reading = { at: '2026-05-01 06:00', level: '1.25', flow: '30' };
  const file = (units: string, count = 1) =>
    `at,level,flow\n${units}\n${'2026-05-01 06:00,1.25,30\n'.repeat(count)}`;

  test.each([
    ',[m],[l/s]',
    ',(m),(m³/h)',
    ',m,l/s',
    'UTC,mm,m3 s-1',
    'yyyy-mm-dd hh:mm,°C,%',
    'Unit,kWh,hPa',
    '[-],[m],[furlongs]',
    '"TS","Volts","Deg C"\n"","Min","Avg"',
    '----------,-----,----',
    '\n,[m],[l/s]\n',
  ])('%j is skipped', (units) => {
    for (const count of [1, 9]) {
      const records = Array(count).fill(reading);
      expect(read(file(units, count))).toMatchObject({ records, rejected: [] });
    }
  });

  test('are skipped on a day without readings, under a contract, and after a repeated header', () => {
    expect(read(file(',[mm],[l/s]', 0))).toMatchObject({ records: [], rejected: [] });
    const schema = schemaOf({ level: { type: 'number' } });
    expect(read(file(',m,l/s'), {}, schema)).toMatchObject({ lines: [3], rejected: [] });
    expect(read(file(',m,l/s').repeat(2))).toMatchObject({ lines: [3, 6], rejected: [] });
  });

  test.each([
    ',[fathoms],[buckets]',
    'Gauge,mm,l/s\n',
    'Zeit,Pegel,Abfluss',
    'date,float,int',
    ',-,-',
    '--,--,--',
    ',A,C',
    ',max,min',
  ])('%j may be data, so the setting must tell', (row) => {
    const text = row.startsWith('Gauge') ? `site,level,flow\n${row}Weir,1,2\n` : file(row);
    expect(refusalOf(text)).toMatch(/ambiguous_layout: Line 2 .*csv\.unitRows to 1/);
    expect(read(text, { unitRows: 1 }).lines).toEqual([3]);
    expect(read(text, { unitRows: 0 }).lines).toEqual([2, 3]);
  });

  test.each(
    cases({
      'units beside a number': 'item,unit,qty\nFlour,kg,2\nMilk,l,1\n',
      'pairs of currencies': 'from,to\nUSD,EUR\nEUR,GBP\n',
      'squares of a grid': 'from,to\nA1,B2\nC3,A2\n',
      'a column of units': 'item,unit\nFlour,kg\nMilk,l\n',
      'a size among numbers': 'name,size\nAl,L\nBo,38\n',
      'missing values': 'name,age,height\nAl,n/a,unknown\nBo,3,99\n',
      'a deleted author': 'author,score\n[deleted],\nal,5\n',
      'one word for every gap': 'name,math,art\nAl,absent,absent\nBo,3,4\n',
      'empty figures': 'name,age\nAl,\nBo,3\n',
      'lists in brackets': 'a,b\n[x],[y]\n[z],[w]\n',
      'negative amounts': 'a,b\n(5),(6)\n1,2\n',
    })
  )('are not seen in %s', (_, text) => {
    expect(read(text)).toMatchObject({ lines: [2, 3], rejected: [] });
  });

  test('that the setting expects do not cost a file without them its first row', () => {
    expect(read(`${HEADER}${payments(2)}`, { unitRows: 1 }).lines).toEqual([2, 3]);
    expect(read('t,ratio\ns,1\n5,0.5\n', { unitRows: 1 }).lines).toEqual([3]);
  });
});

describe('a footer', () => {
  test.each([
    'TRAILER,3,-73.70',
    'TRL,0000003,',
    '"EOF","",""',
    'T,3,-73.70',
    'Record count,3,',
    'Closing balance,,812.00',
    'Average,,4.10',
    '*** End of report ***,,',
    'Generated on 1 June by Ledger,,',
    'Amounts are in euros,,',
  ])('%j is rejected below any number of rows', (footer) => {
    for (const count of [1, 2, 300]) {
      const { lines, rejected, messages } = read(`${HEADER}${payments(count)}${footer}\r\n,,\n\n`);
      expect([lines.length, rejected]).toEqual([count, [[count + 2, 'csv_trailer_row']]]);
      expect(messages[0]).toMatch(/csv\.trailer/);
    }
  });

  test('is rejected in a table without rows, in one of text, and over several lines', () => {
    expect(read(`${HEADER}TRAILER,0,0.00\n`).records).toEqual([]);
    expect(read(`${HEADER}No transactions found,,\n`).records).toEqual([]);
    expect(read('name,city\nAl,Rome\nTRAILER,1\n').lines).toEqual([2]);
    expect(read('id\n7\n8\n\n(2 rows affected)\n').lines).toEqual([2, 3]);
    expect(read('H,id,sum\nD,7,1.50\nT,1,1.50\n').lines).toEqual([2]);
    const long = `${HEADER}${payments(2)}Closing balance,,5\nTotal,,3\nPage 1 of 1\nEOF,,\n`;
    expect(read(long, { totals: 'skip' }).lines).toEqual([2, 3]);
  });

  test.each(
    cases({
      'a trailer among vehicles': 'kind,count,price\nTrailer,3,1200\nVan,1,9000\n',
      'a trailer with a name': 'kind,make,price\nVan,Ford,9000\nTrailer,Ifor,1200\n',
      'a letter': 'letter,a,b\nS,1,2\nT,3,4\n',
      'a code among numbers': 'id,qty,price\n7,1,2\nA7,,\n',
      'a size among numbers': 'size,qty\n38,1\nXL,4\n',
      'a payment without a date': `${HEADER}${payments(1)}Pending,Cafe,-3.00\n`,
      'a name with gaps': 'name,age,height\nAl Smith,3,99\nBo Jones,,\n',
      'the end of a process': 'step,seconds\nstart,0\nend,12\n',
    })
  )('is not seen in %s', (_, text) => {
    expect(read(text)).toMatchObject({ lines: [2, 3], rejected: [] });
  });

  test('is data if the setting says so', () => {
    expect(read('kind,count\nVan,1\nTrailer,3\n', { trailer: false }).lines).toEqual([2, 3]);
  });

  test('is still rejected when it is replayed from quarantine', () => {
    const { body } = read(`${HEADER}${payments(2)}Average,,4\n`).decoded.excerpt([4]);
    expect(read(textOf(body))).toMatchObject({ records: [], rejected: [[3, 'csv_trailer_row']] });
  });
});

describe('a trailer that is set', () => {
  const trailer = { label: 'TRAILER', count: 2 };
  const file = (rows: number, count: number | string) =>
    `${HEADER}${payments(rows)}TRAILER,${count},-1.00\n`;

  test.each([0, 1, 5000])('is checked against %i rows, and is no record', (count) => {
    const { lines, rejected } = read(file(count, `${count}`.padStart(7, '0')), { trailer });
    expect([lines.length, rejected]).toEqual([count, []]);
    expect(refusalOf(file(count, count + 2), { trailer })).toContain(
      `csv_trailer_mismatch: The trailer on line ${count + 2} counts ${count + 2} rows, but the file has ${count}`
    );
    expect(
      read(file(count, count + 2), { trailer: { ...trailer, countsExtra: 2 } }).rejected
    ).toEqual([]);
  });

  test('counts a rejected row and one of several lines, and no empty row or totals', () => {
    const text = `${HEADER}2026-05-01,"a\nb",1\n\nragged\nTotal,,1\n"TRAILER",2\n`;
    expect(read(text, { trailer })).toMatchObject({ lines: [2], rejected: { length: 2 } });
  });

  test('refuses a file that is cut short, lacks the count, or goes on', () => {
    expect(refusalOf(`${HEADER}${payments(2)}`, { trailer })).toMatch(/mismatch: .*cut short/);
    expect(refusalOf(file(1, ''), { trailer })).toMatch(/mismatch: .*has no count/);
    expect(refusalOf(file(1, 1) + payments(1), { trailer })).toMatch(
      /mismatch: Line 4 comes after/
    );
  });

  test('ends each of several files that are joined', () => {
    expect(read(file(1, 1) + file(2, 2), { trailer }).lines).toEqual([2, 5, 6]);
    expect(refusalOf(file(1, 2) + file(2, 1), { trailer })).toMatch(/line 3 counts 2/);
  });

  test('is not a row that only starts with its label', () => {
    const text = 'name,n\nTom,1\nT7,2\nT,2\n';
    expect(read(text, { trailer: { label: 'T', count: 2 } }).lines).toEqual([2, 3]);
  });

  test('is not asked of the rejected rows in quarantine, which keep their first row too', () => {
    const settings = { trailer, unitRows: 1 };
    const text = `${HEADER},,[EUR]\nsome,bad,row\nTRAILER,1\n`;
    const { body } = read(text, settings).decoded.excerpt([3]);
    expect(read(textOf(body), settings).records).toEqual([
      { day: 'some', payee: 'bad', amount: 'row' },
    ]);
  });
});

describe('an extract between control lines', () => {
  const firms = (count: number) =>
    times(count, (n) => `Q${n}ZK4M7P|A|2021010${n + 1}|Firm ${n}|Reno`);
  const framed = (count: number) =>
    `BOF FIRMS 20260501 000000${count}\n${firms(count)}EOF FIRMS 20260501 000000${count}\n`;
  const typed = (count: number, padding = '') =>
    `H,20260501,ACME${padding}\n${times(count, (n) => `D,${n},Al,12.50`)}T,${count}${padding}\n`;

  test.each([1, 2, 5])('of %i rows is refused, and read once it is described', (count) => {
    expect(refusalOf(framed(count))).toMatch(/ambiguous_layout: .*csv\.headerLine.*csv\.columns/);
    const { records, rejected } = read(framed(count), {
      headerLine: 0,
      columns: ['id', 'state', 'since', 'name', 'city'],
      ignorePrefixes: ['BOF'],
      trailer: { label: 'EOF', count: { start: 20, length: 7 } },
    });
    expect([records.length, records[0].name, rejected]).toEqual([count, 'Firm 0', []]);
  });

  test.each([0, 1, 2, 9])(
    'with record types and %i rows gives no control line as a record',
    (count) => {
      const columns = ['type', 'id', 'name', 'sum'];
      for (const text of [typed(count), typed(count, ',')]) {
        expect(refusalOf(text)).toMatch(/ambiguous_layout/);
        expect(refusalOf(text, { headerLine: 0, columns })).toMatch(/csv\.ignorePrefixes/);
        const trailer = { label: 'T', count: 2 };
        const { lines, rejected } = read(text, {
          headerLine: 0,
          columns,
          ignorePrefixes: ['H,'],
          trailer,
        });
        expect([lines.length, rejected]).toEqual([count, []]);
      }
    }
  );

  test('without rows is refused too', () => {
    expect(refusalOf(framed(0))).toMatch(/ambiguous_layout/);
  });
});

describe('a file without a header', () => {
  test.each(
    cases({
      codes: 'X1,Nut,Reno\nY2,Bolt,Waco\n',
      'long codes': 'K2PQ88ZT,Nut\n7HHB1MMA,Bolt\nRR5T0QWE,Cap\n',
      addresses: 'Al,al@example.com\nBo,bo@example.com\n',
      'one state in every row': 'Al,active\nBo,active\nCy,active\n',
      years: 'Al,1984\nBo,1990\n',
      'numbered record types': '1,20260501,ACME\n5,A,3\n9,1,3\n',
      'one row with figures': '2026-05-01,Cafe,-3.00\n',
    })
  )('is refused for its %s', (_, text) => {
    expect(refusalOf(text)).toMatch(/ambiguous_layout: Line 1 .*csv\.headerLine.*csv\.columns/);
    expect(read(text, { headerLine: 1 }).rejected).toEqual([]);
  });

  test('of plain words is refused where names are expected', () => {
    const text = 'Nut,Reno\nBolt,Waco\n';
    expect(refusalOf(text, {}, schemaOf({ name: {}, city: {} }))).toMatch(
      /none of the names in the contract/
    );
    expect(refusalOf(text, { columns: ['name', 'city'] })).toMatch(
      /none of the names in csv\.columns/
    );
    expect(read(text, { columns: ['name', 'city'], headerLine: 0 }).lines).toEqual([1, 2]);
  });

  test.each([
    'Q1,Q2\n3,4\n',
    'address1,address2\nHigh St,Flat 2\n',
    'land,2025\nFR,3\n',
    'sha1,A1c\n',
    'col1,col2\nval1,val2\n',
    'file,SHA256\na.txt,AB12CD\n',
    'type,status\ntype,ok\ntype,bad\n',
  ])('is not seen in %j', (text) => expect(read(text).rejected).toEqual([]));
});

describe('a file of several tables', () => {
  const ledger = (count: number) =>
    `Date,Payee,Amount,Balance\n${times(count, (n) => `05/${13 + (n % 9)}/2026,Shop,-${n}.00,90.00`)}`;
  const padded = (text: string) =>
    text.replace(/^.*\n/gm, (line) => `${line.trim()}${','.repeat(4 - line.split(',').length)}\n`);
  const SUMMARIES = cases({
    'a list':
      'Description,,Summary Amt.\nBeginning balance,,100.00\nTotal credits,,0.00\nTotal debits,,-10.00\nEnding balance,,90.00\n',
    'labels and values': 'Account,Checking\nOpening balance,100.00\nClosing balance,90.00\n',
    'one row': 'Account,Opening balance,Closing balance\nChecking,100.00,90.00\n',
    'one row as wide as the ledger': 'Account,Opening,Closing,Fees\nChecking,100.00,90.00,0.00\n',
  });
  const COUNTS = [0, 1, 2, 3, 5, 40];

  test.each(SUMMARIES)('gives the transactions below %s, however few', (_, summary) => {
    for (const count of COUNTS) {
      for (const gap of ['\n', '\nTransactions\n']) {
        const text = summary + gap + ledger(count);
        for (const each of [text, padded(text)]) {
          const { records, rejected } = read(each);
          expect([records.map(({ Payee }) => Payee), rejected], each).toEqual([
            Array(count).fill('Shop'),
            [],
          ]);
        }
      }
    }
  });

  test.each([
    ...SUMMARIES,
    ['several accounts', `Account,Opening,Closing\n${times(7, (n) => `No. ${n},1.00,2.00`)}`],
    ['a list without a header', 'Account,4711\nHolder,Al\nBalance,90.00\n'],
    ['figures with plain names', 'Branch,In,Out\nNorth,1,2\nSouth,3,4\n'],
  ])('never gives %s as records, nor drops transactions in silence', (_, summary) => {
    for (const count of COUNTS) {
      const texts = (count > 0 ? ['\n', ''] : ['\n']).flatMap((gap) => [
        summary + gap + ledger(count),
        ledger(count) + gap + summary,
      ]);
      for (const text of texts.flatMap((each) => [each, padded(each)])) {
        const outcome = refusalOf(text);
        if (/^csv_(several_tables|ambiguous_layout): .*csv\.headerLine/.test(outcome)) continue;
        expect
          .soft(
            read(text).records.map(({ Payee }) => Payee),
            text
          )
          .toEqual(Array(count).fill('Shop'));
      }
    }
  });

  test.each([
    '\nAccount,Main,\nHolder,Al,\n',
    ',,\nSummary,,\nPaid in,,3\nPaid out,,4\n',
    '\n,Goods,12.00\n,VAT,2.40\n',
    `\n${times(12, (n) => `Fee ${n},,1.00`)}`,
    '\nOpening balance,,10.00\nClosing balance,,22.00\n',
    'Total debits,,12.00\nTotal credits,,0.00\nNet,,12.00\n',
    '\nSource: our books,,\n',
  ])('never lands %j from below a table without dates', (summary) => {
    for (const count of [1, 2, 300]) {
      const text = `Ref,Payee,Amount\n${times(count, (n) => `A${n},Shop,5.00`)}${summary}`;
      const isRefused = refusalOf(text).startsWith('csv_several_tables');
      const { records, rejected } = read(text, isRefused ? { otherTables: 'skip' } : {});
      expect(records.map(({ Payee }) => Payee)).toEqual(Array(count).fill('Shop'));
      expect(rejected.length > 0).toBe(!isRefused);
    }
  });

  test.each([
    'Al,Rome,3\nBo,Oslo,\n\nCy,Bern,\nDi,Linz,\n',
    'Al,Rome,3\n\nBo,Oslo,4\n\nCy,Bern,\nDi,Linz,\n',
    'Al,Rome,3\nBo,Oslo,4\nCy,Bern,\nDi,,5\n',
    'Al,Rome,3\nBo,Oslo,4\nCy,Bern,5\n\nDi,Linz,\n',
  ])('is not seen in the gaps of %j', (rows) => {
    expect(read(`name,city,age\n${rows}`)).toMatchObject({ lines: { length: 4 }, rejected: [] });
  });

  test('is refused for a table far below, and read as the settings say', () => {
    const text = `${HEADER}${payments(3000)}\nBy category\ncategory,count,sum\nFood,3,9.00\n`;
    expect(refusalOf(text)).toMatch(/csv_several_tables: Line 3004 .*csv\.otherTables/);
    expect(read(text, { otherTables: 'skip' })).toMatchObject({
      lines: { length: 3000 },
      rejected: [],
    });
    expect(read(text, { headerLine: 3004 }).records).toEqual([
      { category: 'Food', count: '3', sum: '9.00' },
    ]);
    expect(read(text, { otherTables: 'keep', trailer: false }).lines).toHaveLength(3002);
  });

  test('is refused where joined files have renamed a column', () => {
    expect(refusalOf(`${HEADER}${payments(200)}day,payee,total\n${payments(2)}`)).toMatch(
      /several_tables: Line 202/
    );
  });

  test('of one column is asked about where its name comes again, unless among numbers', () => {
    const text = 'word\nsome\nword\nmore\n';
    expect(refusalOf(text)).toMatch(/several_tables: Line 3 .*csv\.otherTables/);
    expect(read(text, { otherTables: 'skip' }).lines).toEqual([2, 4]);
    expect(read(text, { otherTables: 'keep' }).lines).toEqual([2, 3, 4]);
    expect(read('id\n1\nid\n2\n').lines).toEqual([2, 4]);
  });

  test('goes on after a skipped table, where the header comes again', () => {
    const text = `${HEADER}${payments(9)}\nof,sum\nall,3\n\n${HEADER}${payments(1)}`;
    expect(read(text, { otherTables: 'skip' })).toMatchObject({
      lines: { length: 10 },
      rejected: [],
    });
  });

  test.each(
    cases({
      'groups of rows': 'name,city\nAl,Rome\n\nBo,Oslo\nCy,Bern\n',
      'a missing value after a gap': 'name,age\nAl,3\n\nBo,unknown\nCy,4\n',
      'words in place of figures': 'name,math,art\nAl,1,2\nBo,absent,sick\nCy,3,4\n',
      'a size after a gap': 'name,size\nAl,38\n\nBo,XL\nCy,40\n',
      'an empty row after each': 'name,age\n\nAl,3\n\nBo,young\n\nCy,4\n',
    })
  )('is not seen in %s', (_, text) => {
    expect(read(text)).toMatchObject({ lines: { length: 3 }, rejected: [] });
  });
});
