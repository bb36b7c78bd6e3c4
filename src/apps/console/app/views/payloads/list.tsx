import { GitCompareArrows, SearchX } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { withQuery } from '../../api/client.ts';
import { findEvent } from '../../api/events.ts';
import { useLoad } from '../../api/load.ts';
import { nameOfPath, namePrefix, type StoredObject } from '../../api/objects.ts';
import { usePages } from '../../api/pages.ts';
import { useStreams } from '../../api/streams.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { Button, SearchBox } from '../../ui/controls.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { PayloadId } from '../../ui/payload-id.tsx';
import { Empty, Failure, Loaded } from '../../ui/states.tsx';
import { StreamPicker } from '../../ui/stream-picker.tsx';
import { type Column, PagedTable, Table } from '../../ui/table.tsx';
import { Badge, counted, None, size, Time } from '../../ui/values.tsx';
import { eventColumns } from './events.tsx';

const PAGE_SIZE = 50;

const COLUMNS: Column<StoredObject>[] = [
  {
    title: 'Id',
    kind: 'fill',
    cell: ({ id, path }) => (
      <a class="mono" href={linkTo('payload', { path })}>
        <PayloadId id={id ?? nameOfPath(path)} />
      </a>
    ),
  },
  {
    title: 'Format',
    cell: ({ path, events }) => (
      <Badge>
        {events === undefined ? (/\.(\w+)$/.exec(path)?.[1] ?? 'file') : counted(events, 'event')}
      </Badge>
    ),
  },
  {
    title: 'Contract',
    cell: ({ contract, violates }) =>
      violates ? <Badge tone="warn">breaks {violates}</Badge> : (contract ?? <None />),
  },
  { title: 'Sender', cell: ({ key }) => key ?? <None /> },
  { title: 'Size', kind: 'number', cell: (item) => size(item.size) },
  { title: 'Received', cell: ({ received, modified }) => <Time at={received ?? modified} /> },
];

export function PayloadsView({ params }: ViewProps): VNode {
  const streams = useStreams();
  const stream = params.stream ?? streams.value?.[0];
  const [picked, setPicked] = useState<string[]>(params.from ? [params.from] : []);
  const toggle = (path: string): void =>
    setPicked(
      picked.includes(path) ? picked.filter((each) => each !== path) : [...picked, path].slice(-2)
    );
  const [from, to] = picked;
  return (
    <>
      <Heading title="Payloads">
        What has landed, in canonical form and in the order of the ids. Tick two to compare them.
      </Heading>
      <div class="row">
        <StreamPicker streams={streams.value} value={stream} />
        <SearchBox
          label="Find by id, or its start"
          value={params.id}
          onChange={(id) => refine({ id })}
        />
        <span class="spacer" />
        {from && (
          <>
            <small role="status">{picked.length} of 2 chosen</small>
            <Button onClick={() => setPicked([])}>Clear</Button>
          </>
        )}
        {to && (
          <a class="button primary" href={linkTo('compare', { from, to })}>
            <GitCompareArrows size={14} />
            Compare
          </a>
        )}
      </div>
      <Card>
        {stream ? (
          <Listing stream={stream} id={params.id ?? ''} picked={picked} onToggle={toggle} />
        ) : (
          <Loaded from={streams}>
            {() => <Empty title="No streams yet">A stream appears with its first payload.</Empty>}
          </Loaded>
        )}
      </Card>
    </>
  );
}

interface ListingProps {
  readonly stream: string;
  readonly id: string;
  readonly picked: readonly string[];
  onToggle(path: string): void;
}

function Listing({ stream, id, picked, onToggle }: ListingProps): VNode {
  const path = withQuery('/objects', {
    prefix: `raw/${stream}/${namePrefix(id)}`,
    limit: PAGE_SIZE,
  });
  // The prefix stands for only the start of a long id.
  const keep = (item: StoredObject): boolean =>
    (item.id ?? nameOfPath(item.path)).startsWith(id) || nameOfPath(item.path).startsWith(id);
  const pages = usePages(path, { selection: id, keep });
  const tick: Column<StoredObject> = {
    title: 'Compare',
    kind: 'control',
    cell: (item) =>
      item.events === undefined && (
        <input
          type="checkbox"
          aria-label={`Compare ${item.id ?? item.path}`}
          checked={picked.includes(item.path)}
          onChange={() => onToggle(item.path)}
        />
      ),
  };
  const event = useLoad(`${stream} ${id}`, (signal) => findEvent(stream, id, signal));
  const empty =
    event.isBusy || event.value ? null : id ? (
      <Empty icon={SearchX} title="No id starts like this">
        Letter case matters, and an event is found only by its whole id. A payload that was refused
        is in <a href={linkTo('quarantine', { stream })}>quarantine</a>.
      </Empty>
    ) : (
      <Empty title="Nothing has landed in this stream" />
    );
  return (
    <>
      <Failure error={event.error} retry={event.reload} />
      {event.value && (
        <Table rows={[event.value]} columns={eventColumns(event.value.path)} empty={null} />
      )}
      <PagedTable pages={pages} columns={[tick, ...COLUMNS]} empty={empty} />
    </>
  );
}
