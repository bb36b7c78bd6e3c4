import { ddlOf } from '../../src/consumers/tables/ddl/statements.ts';
import { describeTable } from '../../src/consumers/tables/describe.ts';
import { STREAM } from '../support/batches.ts';
import { copyOf, onCopy } from './duckdb.ts';

export const layoutOf = (runtime) =>
  describeTable(runtime, STREAM, 'https://acme.blob.core.windows.net/lake', () => {});

/** Runs SQL in DuckDB after what `lakegate ddl --snapshot` prints. */
export async function afterDdl(runtime, sql: string) {
  const table = await layoutOf(runtime);
  return onCopy(await copyOf(runtime.lake, 'tables/'), async (ask, root) => {
    await ask(ddlOf(table, 'duckdb', { root, snapshot: true }));
    return ask(sql);
  });
}

export const currentOf = async (runtime, column = 'v') =>
  (
    await afterDdl(runtime, `SELECT _key, ${column} AS v FROM vendor_orders_current ORDER BY 1`)
  ).map(({ _key, v }) => `${_key}=${v}`);

export const lines = (...records: unknown[]) =>
  records.map((record) => `${JSON.stringify(record)}\n`).join('');
