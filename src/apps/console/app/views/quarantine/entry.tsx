import { Lock, RotateCcw } from 'lucide-preact';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Entry } from '../../../../../pipeline/quarantine/entry.ts';
import { under, withQuery } from '../../api/client.ts';
import { useAction, useLoad } from '../../api/load.ts';
import { nameOfPath } from '../../api/objects.ts';
import { readPage } from '../../api/pages.ts';
import { streamOfPath } from '../../api/streams.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { revealed } from '../../text/highlight.tsx';
import type { Mark } from '../../text/pages.ts';
import { NotText, readText } from '../../text/stored.tsx';
import { TextViewer } from '../../text/viewer.tsx';
import { Button, DownloadButton } from '../../ui/controls.tsx';
import { Card, Facts, Heading, Notice } from '../../ui/layout.tsx';
import { PayloadId } from '../../ui/payload-id.tsx';
import { Empty, Failure, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, exactTime, size } from '../../ui/values.tsx';
import { type Reason, reasonsOf } from './marks.ts';
import { replay } from './replay.tsx';

/** No route gives one entry, so a link may bring the list and the cursor at which it was seen. */
export function EntryView({ params }: ViewProps): VNode {
  const { path = '', stream = streamOfPath(path), cursor } = params;
  const entry = useLoad(path, async (signal) => {
    const list = withQuery('/quarantine', { stream, state: 'all' });
    const [found] = (await readPage<Entry>(list, cursor, signal, (each) => each.path === path))
      .items;
    if (found === undefined) throw new Error('Quarantine has no such entry.');
    return found;
  });
  return (
    <Loaded from={entry}>{(value) => <Details key={path} entry={value} listed={stream} />}</Loaded>
  );
}

function Details({ entry, listed }: { entry: Entry; listed: string }): VNode {
  const { path, stream } = entry;
  const isAdmin = useCaller().may('admin', stream);
  const [isSealed, setSealed] = useState(entry.sealed);
  const route = under(entry.sealed ? '/unsealed' : '/objects', path);
  const text = useLoad(`${isSealed}`, async (signal) =>
    isSealed ? null : readText(route, signal)
  );
  const reasons = useMemo(() => reasonsOf(entry, text.value), [entry, text.value]);
  const marks = useMemo(() => reasons.flatMap(({ mark }) => mark ?? []), [reasons]);
  const [focus, setFocus] = useState<Mark>();
  const again = useAction(async () => (await replay({ paths: [path] })).items[0]);
  const landed = again.value?.path ?? entry.replayedTo;
  const columns: Column<Reason>[] = [
    {
      title: 'Place',
      cell: ({ place, mark }) =>
        mark ? (
          <button type="button" class="link mono" onClick={() => setFocus(mark)}>
            {revealed(place)}
          </button>
        ) : (
          <code>{revealed(place)}</code>
        ),
    },
    { title: 'Reason', kind: 'prose', cell: ({ message }) => message },
  ];
  const actions = (
    <>
      {!isSealed && <DownloadButton from={route} name={nameOfPath(path)} />}
      {isAdmin && !landed && (
        <Button kind="primary" isBusy={again.isBusy} onClick={again.run}>
          <RotateCcw size={14} />
          Replay
        </Button>
      )}
    </>
  );
  return (
    <>
      <Heading
        title={<PayloadId id={entry.id} />}
        back={['Quarantine', linkTo('quarantine', { stream: listed })]}
        actions={actions}
      >
        {entry.message}
      </Heading>
      <Failure error={again.error} />
      {again.value?.status === 'refused' && (
        <Notice tone="warn">Still refused. {again.value.message}</Notice>
      )}
      {landed && (
        <Notice tone="good">
          Replayed to <a href={linkTo('payload', { path: landed })}>{landed}</a>.{' '}
          {again.value?.quarantine && (
            <a href={linkTo('entry', { path: again.value.quarantine })}>
              Some records are still rejected.
            </a>
          )}
        </Notice>
      )}
      <Card>
        <Facts
          of={{
            Reason: <Badge tone="warn">{entry.code}</Badge>,
            Stream: stream,
            Received: exactTime(entry.received),
            Sender: entry.key,
            Size: size(entry.size),
            'Content type': entry.contentType,
            Lacks: entry.lacks?.join(', '),
          }}
        />
      </Card>
      <Card title="As it was sent">
        {isSealed ? (
          <Empty icon={Lock} title="Sealed, for its sensitive fields">
            {isAdmin ? (
              <Button onClick={() => setSealed(false)}>Unseal and show</Button>
            ) : (
              'Only an admin key can open it.'
            )}
          </Empty>
        ) : (
          <Loaded from={text}>
            {(value) =>
              value === null ? (
                <NotText />
              ) : (
                <TextViewer text={value} label="Refused payload" marks={marks} focus={focus} />
              )
            }
          </Loaded>
        )}
      </Card>
      {entry.causes.length > 0 && (
        <Card title="Reasons">
          <Table rows={reasons} columns={columns} empty={null} />
        </Card>
      )}
    </>
  );
}
