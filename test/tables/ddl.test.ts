import { describe, expect, it } from 'vitest';
import { DECIMAL } from '../../src/consumers/tables/columns/schema.ts';
import { tableNamed, tableNameOf } from '../../src/consumers/tables/ddl/names.ts';
import { DIALECTS, ddlOf, incrementalSql } from '../../src/consumers/tables/ddl/statements.ts';
import { columnsOf } from '../../src/consumers/tables/describe.ts';

const table = {
  stream: 'shop/orders',
  name: 'shop_orders',
  container: 'https://acme.blob.core.windows.net/lake',
  folder: 'tables/shop/orders/',
  appendOnly: true,
  columns: columnsOf({
    fields: [
      { name: 'total', keys: ['total'], type: DECIMAL },
      { name: 'tags', keys: ['tags'], type: { kind: 'list', element: { kind: 'string' } } },
    ],
  }),
};
const LOCATION = 'abfss://lake@acme.dfs.core.windows.net/tables/shop/orders';

const uncommented = (sql: string) => sql.replace(/^--.*\n?/gm, '').trim();

describe('the statement for each engine', () => {
  it.each([
    ['duckdb', `CREATE OR REPLACE VIEW "shop_orders" AS FROM delta_scan('${LOCATION}');`],
    ['spark', `CREATE TABLE IF NOT EXISTS \`shop_orders\` USING DELTA LOCATION '${LOCATION}';`],
    [
      'databricks',
      "-- CREATE EXTERNAL LOCATION lakegate URL 'abfss://lake@acme.dfs.core.windows.net/tables'",
    ],
    ['fabric', 'https://acme.dfs.core.windows.net\n--   Path: /lake/tables/shop/orders\n'],
    ['fabric', 'hides nested columns (1 here). Set query.nested: flatten.'],
    ['synapse', `OPENROWSET(BULK '${LOCATION}/', FORMAT = 'DELTA')`],
    ['synapse', '[total] DECIMAL(38, 18),\n  [tags] VARCHAR(MAX) COLLATE'],
    ['trino', `CALL "delta".system.register_table(\n  schema_name => 'default',`],
  ] as const)('%s has %s', (dialect, text) => {
    expect(ddlOf(table, dialect)).toContain(text);
  });

  it('puts the table into a schema or a catalog', () => {
    expect(ddlOf(table, 'databricks', { schema: 'main.raw' })).toContain(
      '`main`.`raw`.`shop_orders`'
    );
    expect(ddlOf(table, 'trino', { schema: 'raw' })).toMatch(/"delta"\.system.*\n.*'raw'/);
    expect(ddlOf(table, 'trino', { schema: 'lake.raw' })).toMatch(/"lake"\.system.*\n.*'raw'/);
  });

  it.each([
    ['spark', String.raw`${'`a``"]`.`shop_orders`'} USING DELTA LOCATION '/it\'s\\$\{x}/tables/`],
    ['duckdb', `"a\`""]"."shop_orders" AS FROM delta_scan('/it''s\\$\{x}/tables/`],
    ['synapse', `[a\`"]]].[shop_orders] AS\nSELECT * FROM OPENROWSET(BULK '/it''s\\$\{x}/tables/`],
  ] as const)('keeps text and names inside their quotes for %s', (dialect, text) => {
    expect(ddlOf(table, dialect, { root: `/it's\\$\{x}/`, schema: 'a`"]' })).toContain(text);
  });

  it.each(DIALECTS)('adds the recipe as a comment for %s once rows are replaced', (dialect) => {
    const sql = ddlOf({ ...table, appendOnly: false }, dialect);
    expect(sql).toContain('-- WHEN MATCHED THEN DELETE');
    expect(uncommented(sql)).toBe(uncommented(ddlOf(table, dialect)));
    expect(sql + incrementalSql(table, dialect)).not.toMatch(/skipChangeCommits|ignoreChanges/);
  });
});

it('does not choose between streams that share a name', () => {
  const streams = ['shop/order.paid', 'Shop/order-paid', 'shop/orders'];
  const tables = streams.map((stream) => ({ stream, name: tableNameOf(stream) }));
  expect(tableNamed(tables, 'SHOP_ORDERS', '')?.stream).toBe('shop/orders');
  expect(() => tableNamed(tables, 'shop_order_paid', 'Choose.')).toThrow(
    'The streams shop/order.paid and Shop/order-paid share the table name shop_order_paid. Choose.'
  );
});
