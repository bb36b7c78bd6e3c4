import { RotateCcw, ShieldCheck } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Entry } from '../../../../../pipeline/quarantine/entry.ts';
import { withQuery } from '../../api/client.ts';
import { usePages } from '../../api/pages.ts';
import { useStreams } from '../../api/streams.ts';
import { linkTo, type Params, refine, type ViewProps } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { Button, Select } from '../../ui/controls.tsx';
import { Card, Heading, Tabs } from '../../ui/layout.tsx';
import { PayloadId } from '../../ui/payload-id.tsx';
import { Empty } from '../../ui/states.tsx';
import { StreamPicker } from '../../ui/stream-picker.tsx';
import { type Column, PagedTable } from '../../ui/table.tsx';
import { Badge, Time } from '../../ui/values.tsx';
import { ReplayDialog } from './replay.tsx';

const STATES = { waiting: 'Waiting', replayed: 'Replayed', all: 'All' };

const columnsOf = (list: Params): Column<Entry>[] => [
  {
    title: 'Id',
    cell: ({ id, path }) => (
      <a class="mono short" href={linkTo('entry', { path, ...list })}>
        <PayloadId id={id} />
      </a>
    ),
  },
  { title: 'Stream', cell: ({ stream }) => stream },
  {
    title: 'Reason',
    cell: ({ code, replayedTo }) =>
      replayedTo ? <Badge tone="good">replayed</Badge> : <Badge tone="warn">{code}</Badge>,
  },
  {
    title: 'Detail',
    kind: 'fill',
    cell: ({ message }) => (
      <span class="faint" title={message}>
        {message}
      </span>
    ),
  },
  { title: 'Received', cell: ({ received }) => <Time at={received} /> },
];

export function QuarantineView({ params }: ViewProps): VNode {
  const caller = useCaller();
  const streams = useStreams();
  const { code, state = 'waiting' } = params;
  // The gateway lists only a pattern that the key covers whole, and `*/orders` passes over others.
  const patterns = caller.streams.filter((pattern) => !/\*\/[^*]/.test(pattern));
  const stream = params.stream ?? patterns[0] ?? streams.value?.[0] ?? '*';
  const pages = usePages<Entry>(withQuery('/quarantine', { stream, code, state, limit: 50 }));
  const [isReplaying, setReplaying] = useState(false);
  const codes = [...new Set(pages.value?.items.map((entry) => entry.code))].sort();
  const mayReplay =
    caller.may('admin', stream) && pages.value?.items.some(({ replayedTo }) => !replayedTo);
  const endReplay = (): void => {
    setReplaying(false);
    pages.reload();
  };
  return (
    <>
      <Heading
        title="Quarantine"
        actions={
          mayReplay && (
            <Button kind="primary" onClick={() => setReplaying(true)}>
              <RotateCcw size={14} />
              Replay…
            </Button>
          )
        }
      >
        Refused payloads, kept as they were sent. Mend the contract, then replay them
        {caller.holds('admin') ? '' : ' with an admin key'}.
      </Heading>
      <div class="row">
        <StreamPicker
          streams={[...new Set([...patterns, ...(streams.value ?? [])])]}
          value={stream}
        />
        <Select
          label="Reason"
          any="Any reason"
          options={codes}
          value={code}
          onChange={(value) => refine({ code: value })}
        />
        <Tabs
          label="State"
          titles={STATES}
          current={state}
          onPick={(value) => refine({ state: value })}
        />
      </div>
      <Card>
        <PagedTable
          pages={pages}
          columns={columnsOf({ stream, cursor: pages.value?.foundAt })}
          empty={
            <Empty
              icon={ShieldCheck}
              title={state === 'waiting' ? 'Nothing is waiting' : 'No entries'}
            >
              No refused payload matches these filters.
            </Empty>
          }
        />
      </Card>
      {isReplaying && <ReplayDialog stream={stream} code={code} onClose={endReplay} />}
    </>
  );
}
