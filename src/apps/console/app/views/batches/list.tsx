import { Layers } from 'lucide-preact';
import type { VNode } from 'preact';
import type { Batch } from '../../../../../sources/batches/batch.ts';
import { withQuery } from '../../api/client.ts';
import { usePages } from '../../api/pages.ts';
import type { Missed } from '../../api/shapes.ts';
import { useStreams } from '../../api/streams.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { revealed } from '../../text/highlight.tsx';
import { AcrossStreams, MAX_STREAMS } from '../../ui/across-streams.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { StreamPicker } from '../../ui/stream-picker.tsx';
import { type Column, PagedTable, Table } from '../../ui/table.tsx';
import { count, exactTime, None, Time } from '../../ui/values.tsx';
import { BatchState, isRunning } from './state.tsx';

const REFRESH_MS = 3000;

const COLUMNS: Column<Batch>[] = [
  {
    title: 'File',
    kind: 'fill',
    cell: ({ id, name }) => <a href={linkTo('batch', { id })}>{revealed(name)}</a>,
  },
  { title: 'Stream', cell: ({ stream }) => stream },
  { title: 'State', cell: (batch) => <BatchState batch={batch} /> },
  { title: 'Accepted', kind: 'number', cell: ({ rows }) => count(rows.accepted) },
  {
    title: 'Rejected',
    kind: 'number',
    cell: ({ rows }) =>
      rows.rejected > 0 ? <span class="figure quarantined">{count(rows.rejected)}</span> : <None />,
  },
  { title: 'Sender', cell: ({ sender }) => sender },
  { title: 'Created', cell: ({ created }) => <Time at={created} /> },
];

const MISSED_COLUMNS: Column<Missed>[] = [
  { title: 'Due', kind: 'fill', cell: ({ due }) => exactTime(due) },
  { title: 'Grace ran out', cell: ({ deadline }) => <Time at={deadline} /> },
];

const EMPTY = (
  <Empty icon={Layers} title="No batches yet">
    Each file is a batch. Send one with <code>lakegate upload</code>.
  </Empty>
);

export function BatchesView({ params: { stream } }: ViewProps): VNode {
  const streams = useStreams();
  return (
    <>
      <Heading
        title="Batches"
        actions={<StreamPicker streams={streams.value} value={stream} any="All streams" />}
      >
        Files, from their arrival to their rows in the lake.
      </Heading>
      {streams.value && <Held streams={stream ? [stream] : streams.value} />}
      {stream ? (
        <OfStream stream={stream} />
      ) : (
        <Loaded from={streams}>{(names) => <Overview streams={names} />}</Loaded>
      )}
    </>
  );
}

/** Above the rest, since a hold never expires and would sink below later batches. */
function Held({ streams }: { streams: readonly string[] }): VNode {
  return (
    <AcrossStreams<Batch>
      streams={streams.slice(0, MAX_STREAMS)}
      pathOf={(stream) => withQuery('/batches', { stream, state: 'held' })}
      isLive={isRunning}
    >
      {(rows) => (
        <>
          {rows.length > 0 && (
            <Card title="Held until someone decides">
              <Table rows={rows} columns={COLUMNS} empty={null} />
            </Card>
          )}
        </>
      )}
    </AcrossStreams>
  );
}

function Overview({ streams }: { streams: readonly string[] }): VNode {
  return (
    <Card title="The latest ten of each stream">
      <AcrossStreams<Batch>
        streams={streams}
        pathOf={(stream) => withQuery('/batches', { stream, limit: 10 })}
        isLive={isRunning}
      >
        {(rows) => (
          <Table
            rows={rows.toSorted((a, b) => b.created.localeCompare(a.created))}
            columns={COLUMNS}
            empty={EMPTY}
          />
        )}
      </AcrossStreams>
    </Card>
  );
}

function OfStream({ stream }: { stream: string }): VNode {
  const batches = usePages<Batch>(withQuery('/batches', { stream }), {
    refreshAfterMs: ({ items }) => (items.some(isRunning) ? REFRESH_MS : undefined),
  });
  const missed = usePages<Missed>(withQuery('/missed-deliveries', { stream, limit: 10 }));
  return (
    <>
      <Card>
        <PagedTable pages={batches} columns={COLUMNS} empty={EMPTY} />
      </Card>
      {(missed.value?.items[0] || missed.error || missed.previous) && (
        <Card title="Missed deliveries">
          <PagedTable pages={missed} columns={MISSED_COLUMNS} empty={null} />
        </Card>
      )}
    </>
  );
}
