import { Send } from 'lucide-preact';
import type { VNode } from 'preact';
import { under } from '../../api/client.ts';
import type { SinkStatus } from '../../api/shapes.ts';
import { useStreams } from '../../api/streams.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { AcrossStreams } from '../../ui/across-streams.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { StreamPicker } from '../../ui/stream-picker.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, count, None, Time } from '../../ui/values.tsx';

const TONES = { current: 'good', behind: 'info', retrying: 'warn' } as const;

const COLUMNS: Column<SinkStatus & { stream: string }>[] = [
  {
    title: 'Sink',
    cell: ({ stream, sink }) => <a href={linkTo('dead-letters', { stream, sink })}>{sink}</a>,
  },
  { title: 'Stream', cell: ({ stream }) => stream },
  { title: 'State', cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
  {
    title: 'Reason',
    kind: 'prose',
    cell: ({ reason, retryAt }) =>
      reason ? (
        <>
          {reason}
          <small>
            Next try: <Time at={retryAt} />
          </small>
        </>
      ) : (
        <None />
      ),
  },
  {
    title: 'Dead letters',
    kind: 'number',
    cell: ({ stream, sink, deadLetters }) =>
      deadLetters > 0 ? (
        <a class="figure failed" href={linkTo('dead-letters', { stream, sink })}>
          {count(deadLetters)}
        </a>
      ) : (
        <None />
      ),
  },
];

const EMPTY = (
  <Empty icon={Send} title="No sinks">
    Add one under <code>sinks</code> in the configuration, to pass on what lands.
  </Empty>
);

export function DeliveriesView({ params: { stream } }: ViewProps): VNode {
  const streams = useStreams();
  return (
    <>
      <Heading
        title="Deliveries"
        actions={<StreamPicker streams={streams.value} value={stream} any="All streams" />}
      >
        How far each sink has got, and the dead letters that it would not take.
      </Heading>
      <Card>
        <Loaded from={streams}>
          {(names) => (
            <AcrossStreams<SinkStatus>
              streams={stream ? [stream] : names}
              pathOf={(name) => under('/deliveries', name)}
              isLive={({ state }) => state !== 'current'}
            >
              {(rows) => <Table rows={rows} columns={COLUMNS} empty={EMPTY} />}
            </AcrossStreams>
          )}
        </Loaded>
      </Card>
    </>
  );
}
