import { Pause, Play } from 'lucide-preact';
import type { VNode } from 'preact';
import type { PullSummary, Run } from '../../../../../sources/pulls/run.ts';
import { at, get, send } from '../../api/client.ts';
import { useAction, useLoad } from '../../api/load.ts';
import { type Page, usePages } from '../../api/pages.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { Button } from '../../ui/controls.tsx';
import { Card, Heading, Tabs } from '../../ui/layout.tsx';
import { Empty, Failure } from '../../ui/states.tsx';
import { type Column, PagedTable } from '../../ui/table.tsx';
import { Badge, count, Time } from '../../ui/values.tsx';
import { RunState } from './state.tsx';

const SHELVES = { runs: 'Runs', 'dead-letters': 'Dead letters' };
const SHOWN_BATCHES = 3;

const COLUMNS: Column<Run>[] = [
  {
    title: 'Started',
    cell: ({ started, trigger }) => (
      <>
        <Time at={started} />
        <small>{trigger}</small>
      </>
    ),
  },
  { title: 'State', cell: (run) => <RunState run={run} /> },
  { title: 'Records', kind: 'number', cell: ({ counts }) => count(counts.records) },
  { title: 'Files', kind: 'number', cell: ({ counts }) => count(counts.files) },
  { title: 'Accepted', kind: 'number', cell: ({ rows }) => count(rows.accepted) },
  { title: 'Rejected', kind: 'number', cell: ({ rows }) => count(rows.rejected) },
  { title: 'Details', kind: 'prose', cell: (run) => <Details run={run} /> },
];

function Details({ run }: { run: Run }): VNode {
  const { from, to, batches, waitsUntil, state } = run;
  return (
    <>
      {(run.error ?? (state === 'running' ? run.lastError : undefined))?.message}
      {from && (
        <small>
          Backfill from {from} {to && `to ${to}`}
        </small>
      )}
      {waitsUntil && state === 'running' && (
        <small>
          Goes on <Time at={waitsUntil} />
        </small>
      )}
      {run.notes?.map((note) => (
        <small key={note}>{note}</small>
      ))}
      {batches.slice(0, SHOWN_BATCHES).map((id) => (
        <a key={id} class="mono item" href={linkTo('batch', { id })}>
          {id}
        </a>
      ))}
      {batches.length > SHOWN_BATCHES && (
        <small>and {count(batches.length - SHOWN_BATCHES)} more</small>
      )}
    </>
  );
}

export function PullView({ params: { name = '', shelf = 'runs' } }: ViewProps): VNode {
  const isAdmin = useCaller().holds('admin');
  const runs = usePages<Run>(at`/pulls/${name}/${shelf}`, {
    refreshAfterMs: ({ items }) =>
      items.some(({ state }) => state === 'running') ? 2000 : undefined,
  });
  const start = useAction(async (request: object) => {
    await send('POST', at`/pulls/${name}/runs`, request);
    refine({ shelf: undefined });
    runs.reload();
  });
  const pulls = useLoad(
    'pulls',
    (signal) => get<Page<PullSummary>>('/pulls', signal),
    () => 15_000
  );
  const pull = pulls.value?.items.find((each) => each.name === name);
  const paused = pull?.paused;
  const toggle = useAction(async (action: 'pause' | 'resume') => {
    await send('POST', at`/pulls/${name}/${action}`);
    pulls.reload();
    runs.reload();
  });
  const retry: Column<Run> = {
    title: 'Actions',
    kind: 'control',
    cell: ({ id }) => (
      <Button isBusy={start.isBusy} onClick={() => start.run({ retry: id })}>
        Run again
      </Button>
    ),
  };
  const actions = isAdmin && (
    <>
      <Button isBusy={start.isBusy} onClick={() => start.run({ dryRun: true })}>
        Dry run
      </Button>
      {pull && !paused && (
        <Button isBusy={toggle.isBusy} onClick={() => toggle.run('pause')}>
          <Pause size={14} />
          Pause
        </Button>
      )}
      <Button
        kind="primary"
        isBusy={start.isBusy || toggle.isBusy}
        onClick={() => (paused ? toggle.run('resume') : start.run({}))}
      >
        <Play size={14} />
        {paused ? 'Resume' : 'Run now'}
      </Button>
    </>
  );
  return (
    <>
      <Heading title={name} back={['Pulls', linkTo('pulls')]} actions={actions} />
      <div class="row">
        <Tabs
          label="List"
          titles={SHELVES}
          current={shelf}
          onPick={(value) => refine({ shelf: value })}
        />
        {paused && (
          <span>
            <Badge tone="warn">paused</Badge> by {paused.by}, <Time at={paused.since} />
          </span>
        )}
      </div>
      <Failure error={toggle.error ?? start.error} />
      <Card>
        <PagedTable
          pages={runs}
          columns={isAdmin && shelf !== 'runs' ? [...COLUMNS, retry] : COLUMNS}
          empty={
            <Empty title={shelf === 'runs' ? 'It has not run yet' : 'No failed run is waiting'} />
          }
        />
      </Card>
    </>
  );
}
