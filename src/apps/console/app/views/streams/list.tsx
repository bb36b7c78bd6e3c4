import type { VNode } from 'preact';
import {
  type Counts,
  type Metrics,
  OUTCOMES,
  rangeOf,
  sum,
  totalOf,
  useMetrics,
} from '../../api/metrics.ts';
import { useStreams } from '../../api/streams.ts';
import { Bars, Outcomes } from '../../charts/outcomes.tsx';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { SearchBox } from '../../ui/controls.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { count, None } from '../../ui/values.tsx';
import { RangePicker } from './range.tsx';

const MAX_BARS = 30;

interface Row extends Counts {
  readonly stream: string;
  readonly bars: readonly Counts[];
}

/** The busiest first. */
function rowsOf(streams: readonly string[], metrics: Metrics | undefined): Row[] {
  return Array.from(new Set([...streams, ...(metrics?.byStream.keys() ?? [])]), (stream) => {
    const points = metrics?.byStream.get(stream) ?? [];
    const width = Math.max(1, Math.ceil(points.length / MAX_BARS));
    const bars = Array.from({ length: points.length / width }, (_, bar) =>
      sum(points.slice(bar * width, (bar + 1) * width))
    );
    return { stream, bars, ...sum(points) };
  }).sort((a, b) => totalOf(b) - totalOf(a));
}

export function StreamsView({ params: { range: asked, find = '' } }: ViewProps): VNode {
  const range = rangeOf(asked);
  const streams = useStreams();
  const metrics = useMetrics(undefined, range);
  const columns: Column<Row>[] = [
    {
      title: 'Stream',
      kind: 'fill',
      cell: ({ stream }) => <a href={linkTo('stream', { stream, range: asked })}>{stream}</a>,
    },
    { title: 'Activity', cell: ({ bars }) => <Bars steps={bars} /> },
    ...OUTCOMES.map(
      (outcome): Column<Row> => ({
        title: outcome,
        kind: 'number',
        cell: (row) => {
          if (row[outcome] === 0) return <None />;
          if (outcome !== 'quarantined')
            return <span class={`figure ${outcome}`}>{count(row[outcome])}</span>;
          return (
            <a class="figure quarantined" href={linkTo('quarantine', { stream: row.stream })}>
              {count(row[outcome])}
            </a>
          );
        },
      })
    ),
  ];
  const empty = find ? (
    <Empty title="No stream has this name" />
  ) : (
    <Empty title="No streams yet">
      A stream appears with its first payload. Send one to <code>POST /ingest/shop/orders</code>, or
      load examples with <code>lakegate demo</code>.
    </Empty>
  );
  return (
    <>
      <Heading title="Streams" actions={<RangePicker range={range} />}>
        What was sent to /ingest and /webhooks, and what became of it. Times are UTC.
      </Heading>
      <Card>
        <Loaded from={metrics}>{(value) => <Outcomes metrics={value} />}</Loaded>
      </Card>
      <Card
        title="By stream"
        actions={
          <SearchBox
            label="Filter streams"
            value={find}
            onChange={(text) => refine({ find: text })}
          />
        }
      >
        <Loaded from={streams}>
          {(names) => (
            <Table
              columns={columns}
              empty={empty}
              rows={rowsOf(names, metrics.value).filter(({ stream }) =>
                stream.toLowerCase().includes(find.toLowerCase())
              )}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}
