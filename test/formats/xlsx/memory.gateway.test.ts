import { expect, onTestFinished, test } from 'vitest';
import { ended } from '../../support/batches.ts';
import { startGateway } from '../../support/gateway.ts';
import { ISOLATE_LIMIT_MB, MemoryMeter } from '../../support/memory.ts';
import { handWritten } from './workbooks.ts';

const ROWS = 100_000;
const LENGTH = Math.floor((32 * 2 ** 20) / (ROWS + 1)) - 4;

test('a batch with the most shared strings takes several steps, and fits an isolate', async () => {
  const numbers = Array.from({ length: ROWS }, (_, n) => n + 1);
  const strings = numbers.map((n) => `<si><t>${`note ${n}`.padEnd(LENGTH, 'x')}</t></si>`);
  const rows = numbers.map(
    (n) =>
      `<row r="${n + 1}"><c r="A${n + 1}" t="s"><v>${n + 1}</v></c><c r="B${n + 1}"><v>${n}.5</v></c></row>`
  );
  const header = '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>';
  const body = handWritten(header + rows.join(''), {
    strings: `<si><t>note</t></si><si><t>price</t></si>${strings.join('')}`,
  });
  const meter = new MemoryMeter();
  const gateway = await startGateway({ meter });
  onTestFinished(() => gateway.stop());
  const answer = await gateway.fetch('/files/shop/notes/a.xlsx', { method: 'PUT', body });
  const batch = await ended(gateway.lake, ((await answer.json()) as { batch: string }).batch);
  expect(batch).toMatchObject({ state: 'done', rows: { accepted: ROWS, rejected: 0 } });
  expect(batch.outputs.length).toBeGreaterThan(3);

  expect((await meter.peak()).totalMb).toBeLessThan(ISOLATE_LIMIT_MB);
}, 120_000);
