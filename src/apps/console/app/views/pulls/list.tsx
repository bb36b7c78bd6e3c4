import { CloudDownload } from 'lucide-preact';
import type { VNode } from 'preact';
import type { PullSummary } from '../../../../../sources/pulls/run.ts';
import { get } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import type { Page } from '../../api/pages.ts';
import { linkTo } from '../../route.ts';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, None, Time } from '../../ui/values.tsx';
import { RunState } from './state.tsx';

const COLUMNS: Column<PullSummary>[] = [
  {
    title: 'Pull',
    kind: 'fill',
    cell: ({ name }) => <a href={linkTo('pull', { name })}>{name}</a>,
  },
  { title: 'Stream', cell: ({ stream }) => stream },
  {
    title: 'Schedule',
    cell: ({ schedule, after }) =>
      schedule ? <code>{schedule}</code> : after ? `after ${after}` : 'on request',
  },
  {
    title: 'Last run',
    cell: ({ lastRun }) =>
      lastRun ? (
        <>
          <RunState run={lastRun} /> <Time at={lastRun.started} />
        </>
      ) : (
        <None />
      ),
  },
  {
    title: 'Next run',
    cell: ({ nextRun, paused }) =>
      paused ? <Badge tone="warn">paused</Badge> : <Time at={nextRun} />,
  },
];

const EMPTY = (
  <Empty icon={CloudDownload} title="No pulls">
    Add one under <code>pulls</code> in the configuration.
  </Empty>
);

export function PullsView(): VNode {
  const pulls = useLoad(
    'pulls',
    (signal) => get<Page<PullSummary>>('/pulls', signal),
    () => 15_000
  );
  return (
    <>
      <Heading title="Pulls">Sources that the gateway fetches from, on a schedule.</Heading>
      <Card>
        <Loaded from={pulls}>
          {({ items }) => <Table rows={items} columns={COLUMNS} empty={EMPTY} />}
        </Loaded>
      </Card>
    </>
  );
}
