import { eachChild, endOfValue, valueAt } from '../../../canonical/walk.ts';
import { Output } from '../../../consumers/diff/document/output.ts';
import {
  type Counts,
  jsonOfChange,
  noCounts,
  type RowChange,
} from '../../../consumers/diff/rows/join.ts';
import { keyReader, splitFields } from '../../../pipeline/key.ts';
import { queryOf } from '../gateway.ts';
import { printSafely } from '../terminal.ts';
import { localChanges } from './local-rows.ts';
import { type DiffOptions, failureOf, type Operand } from './operand.ts';
import { recordsOf } from './records.ts';

const MARKS = { added: '+', removed: '-', changed: '~' };

/** Prints each row that differs, and then the counts. True when none differs. */
export async function diffRows(from: Operand, to: Operand, options: DiffOptions): Promise<boolean> {
  const counts = noCounts();
  const keyOf = keyReader({ key: options.key === undefined ? [] : splitFields(options.key) });
  if (!keyOf && from.kind !== to.kind) {
    const { name } = from.kind === 'batch' ? from : to;
    throw new Error(`There is no file ${name}. If it is a batch, give --key.`);
  }
  const groups = keyOf
    ? localChanges([recordsOf(from), recordsOf(to)], keyOf, counts)
    : gatewayChanges(from, to, counts);
  for await (const changes of groups) {
    const output = new Output(Infinity);
    for (const change of changes) {
      if (!options.json) output.text(`${MARKS[change.op]} ${JSON.stringify(change.key ?? null)} `);
      output.bytes(options.json ? jsonOfChange(change) : change.json);
      output.text('\n');
    }
    if (!(await printSafely(output.finish()))) return false;
  }
  const summary = Object.entries(counts).map(([name, count]) => `${count} ${name}`);
  await printSafely(
    Buffer.from(`${options.json ? JSON.stringify({ counts }) : summary.join(', ')}\n`)
  );
  return counts.added + counts.removed + counts.changed === 0;
}

/** Only the gateway knows the stream's key. Its pages are read as bytes, to keep numbers exact. */
async function* gatewayChanges(
  from: Operand,
  to: Operand,
  counts: Counts
): AsyncGenerator<RowChange[]> {
  const member = (json: Uint8Array, name: string): Uint8Array =>
    valueAt(json, `/${name}`) as Uint8Array;
  const parsed = <Value>(json: Uint8Array, name: string): Value =>
    JSON.parse(Buffer.from(member(json, name)).toString());
  try {
    let cursor: string | undefined;
    do {
      const query = queryOf({ from: from.name, cursor });
      const page = await to.gateway().bytes(`/batches/${to.name}/diff?${query}`);
      const rows = member(page, 'rows');
      const changes: RowChange[] = [];
      eachChild(rows, 0, (start) => {
        const row = rows.subarray(start, endOfValue(rows, start));
        const op = parsed<RowChange['op']>(row, 'op');
        const json = member(row, op === 'changed' ? 'changes' : 'row');
        changes.push({ op, key: parsed<string | null>(row, 'key') ?? undefined, json });
        return start + row.length;
      });
      Object.assign(counts, parsed(page, 'counts'));
      cursor = parsed<string | null>(page, 'cursor') ?? undefined;
      yield changes;
    } while (cursor);
  } catch (thrown) {
    throw failureOf(to, thrown);
  }
}
