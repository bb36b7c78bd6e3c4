import type { VNode } from 'preact';
import { rangeOf, useMetrics } from '../../api/metrics.ts';
import { Latency } from '../../charts/latency.tsx';
import { Outcomes } from '../../charts/outcomes.tsx';
import { linkTo, type ViewProps } from '../../route.ts';
import { Card, Heading } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { RangePicker } from './range.tsx';

const RELATED = {
  payloads: 'Payloads',
  table: 'Table',
  quarantine: 'Quarantine',
  batches: 'Batches',
  deliveries: 'Deliveries',
  history: 'Entity history',
};

export function StreamView({ params: { stream, range: asked } }: ViewProps): VNode {
  const range = rangeOf(asked);
  const metrics = useMetrics(stream, range);
  const points = metrics.value?.byStream.get(stream ?? '');
  return (
    <>
      <Heading
        title={stream}
        back={['Streams', linkTo('streams', { range: asked })]}
        actions={<RangePicker range={range} />}
      />
      <nav class="row" aria-label="In this stream">
        {Object.entries(RELATED).map(([view, title]) => (
          <a key={view} class="button" href={linkTo(view, { stream })}>
            {title}
          </a>
        ))}
      </nav>
      <Card>
        <Loaded from={metrics}>{(value) => <Outcomes metrics={value} />}</Loaded>
      </Card>
      {metrics.value && points && (
        <Card
          title="Latency in milliseconds"
          actions={
            <>
              <span class="key p50">p50</span>
              <span class="key p99">p99</span>
            </>
          }
        >
          <Latency metrics={metrics.value} points={points} />
        </Card>
      )}
    </>
  );
}
