import { Equal } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Change, Difference } from '../api/diff.ts';
import type { Load } from '../api/load.ts';
import { Card, Notice, Tabs } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Badge, counted, type Tone } from '../ui/values.tsx';
import { highlighted, revealed } from './highlight.tsx';
import { SideBySide } from './side-by-side.tsx';

const SHOWN_OF_VALUE = 500;
const TONES: Record<string, Tone> = { add: 'good', remove: 'bad', replace: 'info' };

const COLUMNS: Column<Change>[] = [
  { title: 'Change', cell: ({ op }) => <Badge tone={TONES[op]}>{op}</Badge> },
  { title: 'Place', cell: ({ path }) => <code>{revealed(path || '(the whole value)')}</code> },
  {
    title: 'New value',
    kind: 'prose',
    cell: ({ value }) => <ShortValue text={value} />,
  },
];

export function ShortValue({ text = '' }: { text?: string }): VNode {
  return (
    <code>
      {highlighted(text.slice(0, SHOWN_OF_VALUE))}
      {text.length > SHOWN_OF_VALUE && ' …'}
    </code>
  );
}

export function Differences({
  from,
  titles,
}: {
  from: Load<Difference>;
  titles: readonly [ComponentChildren, ComponentChildren];
}): VNode {
  const [form, setForm] = useState('sides');
  const changes = from.value?.changes.length;
  return (
    <Card
      title={changes ? counted(changes, 'real difference') : 'Differences'}
      actions={
        !!changes && (
          <Tabs
            label="Form"
            current={form}
            titles={{ sides: 'Side by side', patch: 'Changes' }}
            onPick={setForm}
          />
        )
      }
    >
      {from.value?.isCoarse && (
        <Notice tone="info">These differ so much that some changes take in unchanged parts.</Notice>
      )}
      <Loaded from={from}>
        {({ changes, hunks }) => {
          if (changes.length > 0 && form === 'patch')
            return <Table rows={changes} columns={COLUMNS} empty={null} />;
          if (hunks.length > 0) return <SideBySide hunks={hunks} titles={titles} />;
          return (
            <Empty icon={Equal} title="No real difference">
              Both hold the same value.
            </Empty>
          );
        }}
      </Loaded>
    </Card>
  );
}
