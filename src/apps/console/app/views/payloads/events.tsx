import type { VNode } from 'preact';
import { under, withQuery } from '../../api/client.ts';
import { eventRoute, readEvent } from '../../api/events.ts';
import { useLoad } from '../../api/load.ts';
import { nameOfPath } from '../../api/objects.ts';
import { usePages } from '../../api/pages.ts';
import type { ListedEvent } from '../../api/shapes.ts';
import { streamOfPath } from '../../api/streams.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { TextViewer } from '../../text/viewer.tsx';
import { DownloadButton } from '../../ui/controls.tsx';
import { Card, Facts, Heading } from '../../ui/layout.tsx';
import { PayloadId } from '../../ui/payload-id.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, PagedTable } from '../../ui/table.tsx';
import { exactTime, None, size, Time } from '../../ui/values.tsx';

const PAGE_SIZE = 50;

export const eventColumns = (path: string): Column<ListedEvent>[] => [
  {
    title: 'Event',
    kind: 'fill',
    cell: ({ id }) => (
      <a class="mono" href={linkTo('event', { path, id })}>
        <PayloadId id={id} />
      </a>
    ),
  },
  { title: 'Contract', cell: ({ contract }) => contract ?? <None /> },
  { title: 'Sender', cell: ({ key }) => key },
  { title: 'Size', kind: 'number', cell: (event) => size(event.size) },
  { title: 'Received', cell: ({ received }) => <Time at={received} /> },
];

export function SegmentEvents({ path }: { path: string }): VNode {
  const query = { segment: path, limit: PAGE_SIZE };
  const pages = usePages<ListedEvent>(withQuery(under('/events', streamOfPath(path)), query));
  const empty = <Empty title="This segment holds no events" />;
  return <PagedTable pages={pages} columns={eventColumns(path)} empty={empty} />;
}

export function EventView({ params: { path = '', id = '' } }: ViewProps): VNode {
  const stream = streamOfPath(path);
  const route = eventRoute(stream, id, path);
  const event = useLoad(route, (signal) => readEvent(route, signal));
  return (
    <>
      <Heading
        title={<PayloadId id={id} />}
        back={[stream, linkTo('payloads', { stream })]}
        actions={<DownloadButton from={route} name={`${id}.json`} />}
      />
      <Loaded from={event}>
        {({ received, key, size: bytes, contract, headers, json }) => (
          <>
            <Card>
              <Facts
                of={{
                  Received: exactTime(received),
                  Sender: key,
                  Size: size(bytes),
                  Contract: contract,
                  Headers: headers,
                  Segment: <a href={linkTo('payload', { path })}>{nameOfPath(path)}</a>,
                }}
              />
            </Card>
            <Card>
              <TextViewer text={json} label="Event" />
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}
