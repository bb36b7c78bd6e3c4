import type { VNode } from 'preact';
import type { Check, Report } from '../../../status/report.ts';
import { get } from '../api/client.ts';
import { useLoad } from '../api/load.ts';
import { Button } from '../ui/controls.tsx';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Badge, counted } from '../ui/values.tsx';

const WORST_FIRST = ['failed', 'warning', 'ok'];
const TONES = { ok: 'good', warning: 'warn', failed: 'bad' } as const;

const COLUMNS: Column<Check>[] = [
  { title: 'State', cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
  { title: 'Check', cell: ({ name }) => <b>{name}</b> },
  {
    title: 'Finding',
    kind: 'prose',
    cell: ({ detail, fix }) => (
      <>
        {detail}
        {fix && <small>Fix: {fix}</small>}
      </>
    ),
  },
];

export function StatusView(): VNode {
  const report = useLoad('status', (signal) => get<Report>('/status', signal));
  return (
    <>
      <Heading
        title="Status"
        actions={
          <Button isBusy={report.isBusy} onClick={report.reload}>
            Check again
          </Button>
        }
      >
        The lake, its credentials, and the Worker's secrets and bindings, tried just now.
      </Heading>
      <Loaded from={report}>
        {({ checks }) => {
          const sorted = checks.toSorted(
            (a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state)
          );
          const expiring = sorted.filter(({ expiresAt }) => expiresAt);
          const open = sorted.filter(({ state }) => state !== 'ok');
          return (
            <>
              <Notice tone={TONES[open[0]?.state ?? 'ok']}>
                {open.length > 0
                  ? `${counted(open.length, 'check needs', 'checks need')} attention.`
                  : 'Every check passed.'}
              </Notice>
              {expiring.length > 0 && (
                <Card title="Credential expiry">
                  <Table rows={expiring} columns={COLUMNS} empty={null} />
                </Card>
              )}
              <Card title="Checks">
                <Table
                  rows={sorted.filter(({ expiresAt }) => !expiresAt)}
                  columns={COLUMNS}
                  empty={null}
                />
              </Card>
            </>
          );
        }}
      </Loaded>
    </>
  );
}
