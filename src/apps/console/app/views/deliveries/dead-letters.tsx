import { MailCheck } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { at, send, under } from '../../api/client.ts';
import { useAction } from '../../api/load.ts';
import { usePages } from '../../api/pages.ts';
import type { LetterFacts } from '../../api/shapes.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { useCaller } from '../../session.ts';
import { Button, Confirm } from '../../ui/controls.tsx';
import { Card, Heading, Notice } from '../../ui/layout.tsx';
import { Empty, Failure } from '../../ui/states.tsx';
import { type Column, PagedTable } from '../../ui/table.tsx';
import { count, counted, Time } from '../../ui/values.tsx';

const COLUMNS: Column<LetterFacts>[] = [
  { title: 'Created', cell: ({ created }) => <Time at={created} /> },
  {
    title: 'Reason',
    kind: 'prose',
    cell: ({ reason, example }) => (
      <>
        {reason}
        <small class="mono">{example}</small>
      </>
    ),
  },
  {
    title: 'Holds',
    cell: (letter) => `${counted(letter.count, 'item')}${letter.backlog ? ' and a backlog' : ''}`,
  },
  { title: 'Attempts', kind: 'number', cell: ({ attempts }) => count(attempts) },
];

export function DeadLettersView({ params: { stream = '', sink = '' } }: ViewProps): VNode {
  const isAdmin = useCaller().may('admin', stream);
  const path = under('/deliveries', stream) + at`/${sink}/dead-letters`;
  const letters = usePages<LetterFacts>(path, { refreshAfterMs: () => 5000 });
  const ids = letters.value?.items.map(({ id }) => id) ?? [];
  const resend = useAction((some: string[]) =>
    send<{ ids: string[] }>('POST', `${path}/resend`, { ids: some })
  );
  const [toDiscard, setToDiscard] = useState<string>();
  const actions: Column<LetterFacts> = {
    title: 'Actions',
    kind: 'control',
    cell: ({ id }) => (
      <div class="row">
        <Button isBusy={resend.isBusy} onClick={() => resend.run([id])}>
          Resend
        </Button>
        <Button onClick={() => setToDiscard(id)}>Discard</Button>
      </div>
    ),
  };
  return (
    <>
      <Heading
        title={`Dead letters of ${sink}`}
        back={['Deliveries', linkTo('deliveries')]}
        actions={
          isAdmin &&
          ids.length > 1 && (
            <Button kind="primary" isBusy={resend.isBusy} onClick={() => resend.run(ids)}>
              Resend these {count(ids.length)}
            </Button>
          )
        }
      >
        What {stream} could not deliver. The data itself is safe in the lake.
      </Heading>
      <Failure error={resend.error} />
      {resend.value && (
        <Notice tone="good">
          {counted(resend.value.ids.length, 'letter')} will be sent again. Each leaves the list when
          its turn has come.
        </Notice>
      )}
      <Card>
        <PagedTable
          pages={letters}
          columns={isAdmin ? [...COLUMNS, actions] : COLUMNS}
          empty={<Empty icon={MailCheck} title="No dead letters" />}
        />
      </Card>
      {toDiscard && (
        <Confirm
          title="Discard this letter?"
          verb="Discard"
          kind="danger"
          act={() => send('DELETE', path + at`/${toDiscard}`).then(letters.reload)}
          onClose={() => setToDiscard(undefined)}
        >
          What it holds will never reach {sink}. This cannot be undone.
        </Confirm>
      )}
    </>
  );
}
