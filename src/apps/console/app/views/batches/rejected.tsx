import type { VNode } from 'preact';
import type { Batch } from '../../../../../sources/batches/batch.ts';
import { at, request } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import type { RejectedRow } from '../../api/shapes.ts';
import { revealed } from '../../text/highlight.tsx';
import { DownloadButton } from '../../ui/controls.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, count, None } from '../../ui/values.tsx';

const MAX_SHOWN = 500;
const SHOWN_OF_ROW = 300;

const COLUMNS: Column<RejectedRow>[] = [
  { title: 'Line', kind: 'number', cell: ({ line }) => count(line) },
  { title: 'Code', cell: ({ code }) => <Badge tone="warn">{code}</Badge> },
  { title: 'Reason', kind: 'prose', cell: ({ message }) => message },
  {
    title: 'Row as sent',
    kind: 'prose',
    cell: ({ text }) =>
      text === undefined ? (
        <None />
      ) : (
        <code>
          {revealed(text.trimEnd().slice(0, SHOWN_OF_ROW))}
          {text.length > SHOWN_OF_ROW && ' …'}
        </code>
      ),
  },
];

/** Stops the download once it has enough, since there may be millions. */
async function firstRows(id: string, signal: AbortSignal): Promise<RejectedRow[]> {
  const { body } = await request(at`/batches/${id}/rejected?format=ndjson`, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let lines = [''];
  while (lines.length <= MAX_SHOWN) {
    const chunk = (await reader?.read())?.value;
    if (chunk === undefined) break;
    lines = [...lines.slice(0, -1), ...(lines.at(-1) + chunk).split('\n')];
  }
  await reader?.cancel();
  // A row's own content is a string in these, so parsing leaves its numbers alone.
  return lines
    .slice(0, -1)
    .slice(0, MAX_SHOWN)
    .map((line) => JSON.parse(line));
}

export function RejectedRows({ batch: { id, state, rows } }: { batch: Batch }): VNode {
  const first = useLoad(`${id} ${state}`, (signal) => firstRows(id, signal));
  return (
    <Card
      title={rows.rejected > MAX_SHOWN ? `The first ${MAX_SHOWN} rejected rows` : 'Rejected rows'}
      actions={
        <DownloadButton
          from={at`/batches/${id}/rejected`}
          name={`${id}-rejected.csv`}
          title="Download all as CSV"
        />
      }
    >
      <Loaded from={first}>
        {(value) => (
          <Table
            rows={value}
            columns={COLUMNS}
            empty={<Empty title="The rows are not written yet" />}
          />
        )}
      </Loaded>
    </Card>
  );
}
