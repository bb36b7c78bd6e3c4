import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { isKeyed } from '../../../../../consumers/tables/ddl/current.ts';
import { currentNameOf } from '../../../../../consumers/tables/ddl/names.ts';
import {
  type Dialect,
  ddlOf,
  incrementalSql,
  materializedSql,
} from '../../../../../consumers/tables/ddl/statements.ts';
import type {
  ColumnType,
  RowPreview,
  Column as TableColumn,
  VersionSummary,
} from '../../../../../consumers/tables/shapes.ts';
import { get, under } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import type { Page } from '../../api/pages.ts';
import type { TableDescription } from '../../api/shapes.ts';
import { linkToRecord, refine } from '../../route.ts';
import { highlighted, revealed } from '../../text/highlight.tsx';
import { Card, Tabs } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, CopyButton, count, None, Time } from '../../ui/values.tsx';

interface Props {
  readonly table: TableDescription;
}

/** A column, or a field inside one. */
interface Line {
  readonly parent: string;
  readonly column: TableColumn;
}

function linesOf(columns: readonly TableColumn[], parent = ''): Line[] {
  return columns.flatMap((column) => {
    let inner: ColumnType = column;
    while (inner.element) inner = inner.element;
    return [{ parent, column }, ...linesOf(inner.fields ?? [], `${parent}${column.name}.`)];
  });
}

const typeName = ({ type, element }: ColumnType): string =>
  element ? `${type} of ${typeName(element)}` : type;

export function Columns({ table }: Props): VNode {
  const unfit = new Map(Object.entries(table.unfit));
  const columns: Column<Line>[] = [
    {
      title: 'Column',
      kind: 'fill',
      cell: ({ parent, column }) => (
        <code>
          <span class="faint">{parent}</span>
          {column.name}
        </code>
      ),
    },
    { title: 'Type', cell: ({ column }) => typeName(column) },
    {
      title: 'From',
      cell: ({ column: { property, keys } }) =>
        property === undefined ? (
          <span class="faint">Lakegate</span>
        ) : (
          <code class="short">{revealed(keys?.join('.') ?? property)}</code>
        ),
    },
    {
      title: 'Unfit values',
      kind: 'number',
      cell: ({ parent, column }) => {
        const rows = unfit.get(parent + column.name);
        return rows ? <Badge tone="warn">{count(rows)}</Badge> : <None />;
      },
    },
  ];
  const isOwn = ({ property }: TableColumn): number => Number(property === undefined);
  const lines = linesOf(table.columns.toSorted((a, b) => isOwn(a) - isOwn(b)));
  return (
    <Card>
      <Table rows={lines} columns={columns} empty={null} />
    </Card>
  );
}

/** Read again with each new version. */
function Listing<Item>({
  table: { stream, version },
  of,
  columns,
}: Props & { of: 'rows' | 'versions'; columns: Column<Item>[] }): VNode {
  const path = `${under('/tables', stream)}/${of}`;
  const page = useLoad(path, (signal) => get<Page<Item>>(path, signal));
  const shown = useRef(version);
  useEffect(() => {
    if (shown.current !== version) page.reload();
    shown.current = version;
  }, [version]);
  return (
    <Card>
      <Loaded from={page}>
        {({ items }) => (
          <Table rows={items} columns={columns} empty={<Empty title={`No ${of}`} />} />
        )}
      </Loaded>
    </Card>
  );
}

const ROW_COLUMNS: Column<RowPreview>[] = [
  { title: 'Sequence', kind: 'number', cell: ({ sequence }) => count(sequence) },
  { title: 'Received', cell: ({ received }) => <Time at={received} /> },
  {
    title: 'Id',
    cell: ({ id, path }) => (
      <a class="short" href={linkToRecord(path, id)}>
        {revealed(id)}
      </a>
    ),
  },
  {
    title: 'Record',
    kind: 'fill',
    cell: ({ record, isCut }) => (
      <code>
        {highlighted(record)}
        {isCut && '…'}
      </code>
    ),
  },
];

export const NewestRows = ({ table }: Props): VNode => (
  <Listing table={table} of="rows" columns={ROW_COLUMNS} />
);

const VERSION_COLUMNS: Column<VersionSummary>[] = [
  { title: 'Version', kind: 'number', cell: ({ version }) => count(version) },
  { title: 'Committed', cell: ({ time }) => <Time at={time} /> },
  {
    title: 'Operation',
    kind: 'fill',
    cell: ({ operation, dataChange }) => (
      <>
        {operation} {!dataChange && <Badge>same rows</Badge>}
      </>
    ),
  },
  { title: 'By', cell: ({ engine }) => <span class="short">{engine}</span> },
  { title: 'Rows written', kind: 'number', cell: ({ addedRows }) => count(addedRows) },
  { title: 'Files added', kind: 'number', cell: ({ addedFiles }) => count(addedFiles) },
  { title: 'Files removed', kind: 'number', cell: ({ removedFiles }) => count(removedFiles) },
];

export const Versions = ({ table }: Props): VNode => (
  <Listing table={table} of="versions" columns={VERSION_COLUMNS} />
);

const ENGINES: Record<Dialect, string> = {
  duckdb: 'DuckDB',
  databricks: 'Databricks',
  fabric: 'Fabric',
  synapse: 'Synapse',
  trino: 'Trino',
  spark: 'Spark',
};

export function Statements({ table, engine = '' }: Props & { engine: string | undefined }): VNode {
  const dialect = Object.hasOwn(ENGINES, engine) ? (engine as Dialect) : 'duckdb';
  const commandFor = (name: string): string => {
    const quoted = /^\d/.test(name) ? `"${name}"` : name;
    return `lakegate query --url ${location.origin} 'SELECT * FROM ${quoted} LIMIT 10'`;
  };
  const picker = (
    <Tabs
      label="Engine"
      titles={ENGINES}
      current={dialect}
      onPick={(engine) => refine({ engine })}
    />
  );
  return (
    <>
      <Snippet title="From a terminal" text={commandFor(table.name)} />
      {isKeyed(table) && (
        <Snippet title="Each key's newest version" text={commandFor(currentNameOf(table.name))} />
      )}
      <Snippet title="From an engine" text={ddlOf({ ...table, appendOnly: true }, dialect)}>
        {picker}
      </Snippet>
      <Snippet title="To keep a copy up to date" text={incrementalSql(table, dialect)} />
      {isKeyed(table) && (
        <Snippet
          title="To keep the current state as a table"
          text={materializedSql(table, dialect)}
        />
      )}
    </>
  );
}

function Snippet(props: { title: string; text: string; children?: VNode }): VNode {
  const { title, text, children } = props;
  const actions = (
    <>
      {children}
      <CopyButton text={text} label="the statement" />
    </>
  );
  return (
    <Card title={title} actions={actions}>
      <pre>{text}</pre>
    </Card>
  );
}
