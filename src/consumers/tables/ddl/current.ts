// The SQL for each key's newest version, by the rule in `records/versions.ts`.

import type { Column, TableLayout } from '../shapes.ts';
import { type Quoting, synapseType, T_SQL } from './sql.ts';

type Columns = Pick<TableLayout, 'columns'>;

const isOwn = ({ property }: Column): boolean => property === undefined;

export const isKeyed = ({ columns }: Columns): boolean =>
  columns.some((column) => isOwn(column) && column.name === '_key');

/** Only narrow columns are sorted. A version with no rank takes the highest that came before it. */
export const whereCurrent = (source: string, isFalse = 'false'): string => `WHERE _sequence IN (
  SELECT _sequence FROM (
    SELECT _sequence, _deleted, row_number() OVER (
      PARTITION BY _key ORDER BY standing DESC, _received DESC, _path DESC, _ordinal DESC
    ) AS place
    FROM (
      SELECT _sequence, _key, _deleted, _received, _path, _ordinal, coalesce(_rank, max(_rank) OVER (
        PARTITION BY _key ORDER BY _received, _path, _ordinal ROWS UNBOUNDED PRECEDING
      ), '') AS standing
      FROM ${source} WHERE _deleted IS NOT NULL
    ) AS versions
  ) AS placed
  WHERE place = 1 AND _deleted = ${isFalse}
)`;

/** A column of the row in Debezium's `after`, and the names that lead to it in the table. */
interface RowColumn extends Column {
  readonly path: readonly string[];
}

/** None unless the table holds Debezium's envelopes, all in one form. */
function rowColumnsOf({ columns }: Columns): RowColumn[] {
  const leavesOf = (all: readonly Column[], path: string[], above: string[]): RowColumn[] =>
    all.flatMap((column) => {
      const keys = [...above, ...(column.keys ?? [column.property ?? ''])];
      const own = [...path, column.name];
      const isEnvelope = /^(payload|after|payload,after)$/.test(keys.join());
      if (isEnvelope && column.fields) return leavesOf(column.fields, own, keys);
      return { ...column, keys, path: own };
    });
  const leaves = leavesOf(columns, [], []);
  const under = (...start: string[]): RowColumn[] =>
    leaves.filter(({ keys }) => start.every((key, at) => keys?.[at] === key));
  const forms = [[], ['payload']].filter((start) =>
    ['op', 'source'].every((key) => under(...start, key).length > 0)
  );
  const [start] = forms;
  if (start === undefined || forms.length > 1) return [];
  const prefix = new RegExp(`^${[...start, 'after'].join('_')}_(?=.)`);
  const row = under(...start, 'after').filter(({ keys = [] }) => keys.length > start.length + 1);
  return row.map((column) =>
    column.path.length > 1 ? column : { ...column, name: column.name.replace(prefix, '') }
  );
}

/** Those that a view of a change feed has after the row's, unless the row has the name. */
function besides(row: readonly Column[]): string[] {
  const taken = new Set(row.map(({ name }) => name.toLowerCase()));
  return ['_key', '_sequence', '_received', '_record'].filter((name) => !taken.has(name));
}

/** `nested` says how the engine shows a struct. */
export function selectCurrent(
  table: Columns,
  source: string,
  quoting: Quoting,
  nested: 'struct' | 'json' | 'hidden' = 'struct'
): string {
  const where = whereCurrent(source, quoting === T_SQL ? '0' : 'false');
  const row = rowColumnsOf(table);
  const [outer = '', ...inner] = row[0]?.path ?? [];
  if (row.length === 0 || (inner.length > 0 && nested === 'hidden')) {
    return `SELECT * FROM ${source}\n${where}`;
  }
  const own = besides(row).map((name) => `changes.${name}`);
  const from = `FROM (SELECT * FROM ${source}\n${where}) AS changes`;
  if (inner.length > 0 && nested === 'json') {
    return `SELECT ${['fields.*', ...own].join(', ')}\n${from}
CROSS APPLY OPENJSON(changes.${quoting.name(outer)}) WITH (
${row.map(jsonColumn).join(',\n')}
) AS fields`;
  }
  const list = row.map(
    ({ name, path }) => `changes.${path.map(quoting.name).join('.')} AS ${quoting.name(name)}`
  );
  return `SELECT\n  ${[...list, ...own].join(',\n  ')}\n${from}`;
}

function jsonColumn(column: RowColumn): string {
  const names = column.path.slice(1).map((name) => JSON.stringify(name));
  const path = T_SQL.text(`$.${names.join('.')}`);
  const isNested = column.fields ?? column.element;
  const type = isNested ? `NVARCHAR(MAX) ${path} AS JSON` : `${synapseType(column)} ${path}`;
  return `  ${T_SQL.name(column.name)} ${type}`;
}
