import { Table2 } from 'lucide-preact';
import type { VNode } from 'preact';
import type { TableEntry } from '../../../../../consumers/tables/shapes.ts';
import { get } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import type { Page } from '../../api/pages.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { SearchBox } from '../../ui/controls.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';

const COLUMNS: Column<TableEntry>[] = [
  {
    title: 'Table',
    kind: 'fill',
    cell: ({ name, stream }) => <a href={linkTo('table', { stream })}>{name}</a>,
  },
  { title: 'Stream', cell: ({ stream }) => stream },
];

export function TablesView({ params: { search = '' } }: ViewProps): VNode {
  const tables = useLoad(
    'tables',
    (signal) => get<Page<TableEntry>>('/tables', signal),
    () => 15_000
  );
  const isFound = ({ name, stream }: TableEntry): boolean =>
    `${name} ${stream}`.toLowerCase().includes(search.toLowerCase());
  const empty = (
    <Empty icon={Table2} title={search ? 'No table has such a name' : 'No tables'}>
      A stream gets its table seconds after its first record.
    </Empty>
  );
  return (
    <>
      <Heading title="Tables">Each stream's records, as a Delta table.</Heading>
      <div class="row">
        <SearchBox
          label="Find a table"
          value={search}
          onChange={(value) => refine({ search: value })}
        />
      </div>
      <Card>
        <Loaded from={tables}>
          {({ items }) => <Table rows={items.filter(isFound)} columns={COLUMNS} empty={empty} />}
        </Loaded>
      </Card>
    </>
  );
}
