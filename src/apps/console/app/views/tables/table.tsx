import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get, send, under } from '../../api/client.ts';
import { useAction, useLoad } from '../../api/load.ts';
import type { TableDescription } from '../../api/shapes.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { Button, Confirm } from '../../ui/controls.tsx';
import { Card, Facts, Heading, Notice, Tabs } from '../../ui/layout.tsx';
import { Failure, Loaded } from '../../ui/states.tsx';
import { Badge, Copyable, count, counted, size, Time } from '../../ui/values.tsx';
import { Columns, NewestRows, Statements, Versions } from './tabs.tsx';

const TABS = { columns: 'Columns', rows: 'Newest rows', versions: 'Versions', sql: 'Connect' };

const TONES = {
  current: 'good',
  behind: 'info',
  widening: 'info',
  'awaiting approval': 'warn',
  stopped: 'bad',
  failing: 'bad',
} as const;

interface Props {
  readonly table: TableDescription;
}

export function TableView({ params: { stream = '', tab = 'columns', engine } }: ViewProps): VNode {
  const load = useLoad(
    stream,
    (signal) => get<TableDescription>(`${under('/tables', stream)}?files=false`, signal),
    ({ state }) => (state === 'behind' || state === 'widening' ? 2000 : 10_000)
  );
  const { value } = load;
  const isAdmin = useCaller().may('admin', stream);
  return (
    <>
      <Heading
        title={value?.name ?? stream}
        back={['Tables', linkTo('tables')]}
        actions={isAdmin && value && <Actions table={value} onAsked={load.reload} />}
      />
      <Loaded from={load}>
        {(table) => (
          <>
            <Notices table={table} />
            <Summary table={table} />
            <div class="row">
              <Tabs label="Show" titles={TABS} current={tab} onPick={(tab) => refine({ tab })} />
            </div>
            {tab === 'columns' && <Columns table={table} />}
            {tab === 'rows' && <NewestRows table={table} />}
            {tab === 'versions' && <Versions table={table} />}
            {tab === 'sql' && <Statements table={table} engine={engine} />}
          </>
        )}
      </Loaded>
    </>
  );
}

function Summary({ table }: Props): VNode {
  const { stream, state, updated, version, rows, fileCount, bytes, folder } = table;
  const unfit = Object.values(table.unfit).reduce((sum, values) => sum + values, 0);
  return (
    <Card>
      <Facts
        of={{
          State: <Badge tone={TONES[state]}>{state}</Badge>,
          'Last commit': <Time at={updated} />,
          Version: version,
          Rows: count(rows),
          'Unfit values': count(unfit),
          Size: `${size(bytes)} in ${counted(fileCount, 'file')}`,
          Stream: <a href={linkTo('stream', { stream })}>{stream}</a>,
          Folder: <Copyable text={folder} label="the folder" />,
        }}
      />
    </Card>
  );
}

function Notices({ table: { state, reason, rewrite, unreadable } }: Props): VNode {
  return (
    <>
      {reason && (
        <Notice tone={TONES[state]}>
          {reason}
          {rewrite && (
            <small>
              {size(rewrite.bytes)} to rewrite: about{' '}
              {counted(Math.ceil(rewrite.seconds / 60), 'minute')} and {rewrite.dollars.toFixed(2)}{' '}
              dollars.
            </small>
          )}
        </Notice>
      )}
      {unreadable.count > 0 && (
        <Notice tone="warn">
          The table lacks the rows of {counted(unreadable.count, 'blob')} that could not be read.
          {unreadable.latest.slice(-3).map(({ path, reason }) => (
            <small key={path}>
              {path}: {reason}
            </small>
          ))}
        </Notice>
      )}
    </>
  );
}

function Actions({ table: { stream, state }, onAsked }: Props & { onAsked(): void }): VNode {
  const [isAsking, setAsking] = useState(false);
  const path = under('/tables', stream);
  const post = (to: string): Promise<void> => send('POST', to).then(onAsked);
  const ask = useAction(post);
  const isHeld = state === 'awaiting approval';
  return (
    <>
      <Failure error={ask.error} />
      <Button onClick={() => setAsking(true)}>Rebuild</Button>
      <Button
        kind="primary"
        isBusy={ask.isBusy}
        onClick={() => ask.run(isHeld ? `${path}/approvals` : under('/compactions', stream))}
      >
        {isHeld ? 'Approve the rewrite' : 'Commit now'}
      </Button>
      {isAsking && (
        <Confirm
          title="Rebuild this table?"
          verb="Rebuild it"
          kind="primary"
          act={() => post(`${path}/rebuilds`)}
          onClose={() => setAsking(false)}
        >
          Its columns are derived anew, every file is rewritten, and missing rows are read again.
          Changes that other programs made to it are lost. Queries go on meanwhile.
        </Confirm>
      )}
    </>
  );
}
