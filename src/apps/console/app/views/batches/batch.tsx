import { RotateCcw } from 'lucide-preact';
import type { VNode } from 'preact';
import type { ArchivedFile, Batch } from '../../../../../sources/batches/batch.ts';
import { at, get, send } from '../../api/client.ts';
import { useAction, useLoad } from '../../api/load.ts';
import { go, linkTo, type ViewProps } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { revealed } from '../../text/highlight.tsx';
import { Button } from '../../ui/controls.tsx';
import { Card, Facts, Heading, Notice } from '../../ui/layout.tsx';
import { Failure, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { count, exactTime, size } from '../../ui/values.tsx';
import { HoldNotice, RestoreButton, WithdrawButton } from './corrections.tsx';
import { RejectedRows } from './rejected.tsx';
import { BatchState, isRunning } from './state.tsx';

const OUTPUTS: Column<string>[] = [
  {
    title: 'Path',
    kind: 'fill',
    cell: (path) => (
      <a class="mono" href={linkTo('payload', { path })}>
        {path}
      </a>
    ),
  },
];

const linkToBatch = (id?: string): VNode | undefined =>
  id ? (
    <a class="mono item" href={linkTo('batch', { id })}>
      {id}
    </a>
  ) : undefined;

const FILES: Column<ArchivedFile>[] = [
  { title: 'File', cell: ({ name }) => revealed(name) },
  { title: 'Batch', cell: ({ batch }) => linkToBatch(batch) },
  { title: 'State', cell: ({ state }) => state },
  {
    title: 'Outcome',
    kind: 'fill',
    cell: ({ error, rows }) =>
      error?.message ??
      (rows && `${count(rows.accepted)} accepted, ${count(rows.rejected)} rejected`),
  },
];

export function BatchView({ params: { id = '' } }: ViewProps): VNode {
  const batch = useLoad(
    id,
    (signal) => get<Batch>(at`/batches/${id}`, signal),
    (value) => (isRunning(value) ? 1000 : undefined)
  );
  return (
    <Loaded from={batch}>
      {(value) => <Details key={id} batch={value} reload={batch.reload} />}
    </Loaded>
  );
}

function Details({ batch, reload }: { batch: Batch; reload(): void }): VNode {
  const { id, stream, rows, file, state } = batch;
  const replay = useAction(async () =>
    go(linkTo('batch', { id: (await send<Batch>('POST', at`/batches/${id}/replay`)).id }))
  );
  const hasMore = state === 'failed' || (state === 'done' && rows.rejected > 0);
  const isAdmin = useCaller().may('admin', stream);
  const mayReplay = isAdmin && hasMore && !batch.replayedBy && !batch.supersededBy;
  const hasOwnRows = state === 'done' && file && !batch.duplicateOf && !batch.files;
  const mayWithdraw = isAdmin && hasOwnRows && !batch.supersededBy;
  const mayRestore = isAdmin && hasOwnRows && batch.supersededBy && !batch.restoredBy;
  const trouble = batch.error ?? batch.retrying;
  return (
    <>
      <Heading
        title={revealed(batch.name)}
        back={['Batches', linkTo('batches', { stream })]}
        actions={
          <>
            {mayWithdraw && <WithdrawButton batch={batch} />}
            {mayRestore && <RestoreButton batch={batch} />}
            {mayReplay && (
              <Button kind="primary" isBusy={replay.isBusy} onClick={replay.run}>
                <RotateCcw size={14} />
                {state === 'failed' ? 'Read the file again' : 'Replay rejected rows'}
              </Button>
            )}
          </>
        }
      />
      <Failure error={replay.error} />
      <HoldNotice batch={batch} onDecided={reload} />
      {trouble && (
        <Notice tone={batch.error ? 'bad' : 'warn'}>
          {trouble.message}
          <small>
            <code>{trouble.code}</code>
            {trouble.line && ` at line ${count(trouble.line)}`}
          </small>
        </Notice>
      )}
      <Card>
        <dl class="totals">
          <div>
            <dt>State</dt>
            <dd>
              <BatchState batch={batch} />
            </dd>
          </div>
          <div>
            <dt>Rows read</dt>
            <dd>{count(rows.read)}</dd>
          </div>
          <div>
            <dt class="key created">Accepted</dt>
            <dd>{count(rows.accepted)}</dd>
          </div>
          <div>
            <dt class="key quarantined">Rejected</dt>
            <dd>{count(rows.rejected)}</dd>
          </div>
        </dl>
        <Facts
          of={{
            Stream: stream,
            Sender: batch.sender,
            File: file && (
              <a href={linkTo('payload', { path: file.path })}>{size(file.size)}, as sent</a>
            ),
            Archive: linkToBatch(batch.archive),
            Skipped: batch.skipped?.length ? revealed(batch.skipped.join(', ')) : undefined,
            Contract: batch.contract,
            'Rows that break it': batch.observed || undefined,
            Created: exactTime(batch.created),
            Finished: batch.finished && exactTime(batch.finished),
            Resembles: linkToBatch(batch.held?.resembles),
            Decision: batch.decision && `${batch.decision.action}, by ${batch.decision.by}`,
            'Duplicate of': linkToBatch(batch.duplicateOf),
            Supersedes: batch.supersedes?.length ? batch.supersedes.map(linkToBatch) : undefined,
            Changes: hasOwnRows && batch.supersedes?.[0] && (
              <a href={linkTo('rows', { from: batch.supersedes[0], to: id })}>Compare the rows</a>
            ),
            [batch.withdrawn ? 'Withdrawn by' : 'Superseded by']: linkToBatch(batch.supersededBy),
            'Another delivery keeps those rows': linkToBatch(batch.supersedes && batch.revives),
            'Restored by': linkToBatch(batch.restoredBy),
            [batch.restores ? 'Restores' : 'Replay of']: linkToBatch(batch.replayOf),
            'Replayed by': linkToBatch(batch.replayedBy),
          }}
        />
      </Card>
      {batch.files && (
        <Card title="Files">
          <Table rows={batch.files} columns={FILES} empty={null} />
        </Card>
      )}
      {rows.rejected > 0 && <RejectedRows batch={batch} />}
      {batch.outputs.length > 0 && (
        <Card title="Outputs">
          <Table rows={batch.outputs} columns={OUTPUTS} empty={null} />
        </Card>
      )}
    </>
  );
}
