import { KeyRound, Plus } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Key } from '../../../../../operations/access/requests.ts';
import { usePages } from '../../api/pages.ts';
import { Button } from '../../ui/controls.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, PagedTable } from '../../ui/table.tsx';
import { Badge, Expiry, Time } from '../../ui/values.tsx';
import { CreateKey, RevokeKey, RotateKey } from './dialogs.tsx';

export function KeysView(): VNode {
  const pages = usePages<Key>('/keys?limit=100');
  const [dialog, setDialog] = useState<VNode>();
  const close = (): void => setDialog(undefined);
  const events = { onClose: close, onChanged: pages.reload };
  const columns: Column<Key>[] = [
    {
      title: 'Name',
      cell: ({ name, id }) => (
        <>
          <b>{name}</b>
          <small class="mono">{id}</small>
        </>
      ),
    },
    { title: 'Streams', kind: 'prose', cell: ({ streams }) => <code>{streams.join(', ')}</code> },
    {
      title: 'Rights',
      cell: ({ rights, origins }) =>
        origins ? (
          <>
            <Badge tone="plain">publishable</Badge>
            <small class="mono">{origins.join(', ')}</small>
          </>
        ) : (
          rights.map((right) => (
            <Badge key={right} tone={right === 'admin' ? 'info' : 'plain'}>
              {right}
            </Badge>
          ))
        ),
    },
    { title: 'Created', cell: ({ createdAt }) => <Time at={createdAt} /> },
    { title: 'Expires', cell: ({ expiresAt }) => <Expiry at={expiresAt} /> },
    {
      title: 'Actions',
      kind: 'control',
      cell: (key) => (
        <div class="row">
          <Button onClick={() => setDialog(<RotateKey of={key} {...events} />)}>Rotate</Button>
          <Button onClick={() => setDialog(<RevokeKey of={key} {...events} />)}>Revoke</Button>
        </div>
      ),
    },
  ];
  return (
    <>
      <Heading
        title="Keys"
        actions={
          <Button kind="primary" onClick={() => setDialog(<CreateKey {...events} />)}>
            <Plus size={14} />
            New key
          </Button>
        }
      >
        The keys that are no wider than yours.
      </Heading>
      <Card>
        <PagedTable
          pages={pages}
          columns={columns}
          empty={
            <Empty icon={KeyRound} title="No keys yet">
              Give each producer a key of its own, so that you can revoke it alone.
            </Empty>
          }
        />
      </Card>
      {dialog}
    </>
  );
}
