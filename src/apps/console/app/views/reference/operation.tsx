import type { ComponentChildren, VNode } from 'preact';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge } from '../../ui/values.tsx';
import {
  type ApiDocument,
  type Content,
  type Field,
  fieldOf,
  fieldsOf,
  type Operation,
} from './document.ts';

/** Descriptions use Markdown's backticks, and nothing else of it. */
export function prose(text: string): ComponentChildren {
  return text.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

const COLUMNS: Column<Field>[] = [
  {
    title: 'Name',
    cell: ({ name, isRequired }) => (
      <>
        <code>{name}</code> {isRequired && <span class="required">required</span>}
      </>
    ),
  },
  { title: 'Type', kind: 'prose', cell: ({ type }) => <code class="faint">{type}</code> },
  { title: 'Description', kind: 'prose', cell: ({ description }) => prose(description) },
];

interface Props {
  readonly document: ApiDocument;
  readonly method: string;
  readonly path: string;
  readonly operation: Operation;
}

export function OperationDetails({ document, method, path, operation }: Props): VNode {
  const { parameters = [], requestBody, responses } = operation;
  const members = (content: Content = {}): VNode => (
    <Table
      rows={fieldsOf(document, Object.values(content)[0]?.schema ?? {})}
      columns={COLUMNS}
      empty={null}
    />
  );
  const given = parameters.map((each) => ({
    ...fieldOf(
      document,
      each.name,
      { description: each.description, ...each.schema },
      each.required
    ),
    place: each.in,
  }));
  const query = parameters
    .filter((each) => each.in === 'query' && each.required)
    .map(({ name }) => `${name}={${name}}`);
  const command = [
    `curl -X ${method.toUpperCase()} "${location.origin}${path}${query.length > 0 ? `?${query.join('&')}` : ''}"`,
    operation['x-right'] !== 'public' && '-H "Authorization: Bearer $KEY"',
    given.some(({ name }) => name === 'Idempotency-Key') && '-H "Idempotency-Key: {id}"',
    requestBody && `-H "Content-Type: ${Object.keys(requestBody.content)[0]}" --data-binary @body`,
  ];
  return (
    <div class="operation">
      <pre>{command.filter(Boolean).join(' \\\n  ')}</pre>
      {given.length > 0 && <h3>Parameters</h3>}
      <Table
        rows={given}
        columns={
          [...COLUMNS, { title: 'In', cell: ({ place }) => place }] as Column<
            (typeof given)[number]
          >[]
        }
        empty={null}
      />
      {requestBody && (
        <h3>
          Body <small>{Object.keys(requestBody.content).join(', ')}</small>
        </h3>
      )}
      {members(requestBody?.content)}
      {Object.entries(responses).map(([status, { description, content }]) => (
        <section key={status}>
          <h3>
            <Badge tone={status.startsWith('2') ? 'good' : 'plain'}>
              {status === 'default' ? '4xx, 5xx' : status}
            </Badge>{' '}
            {prose(description)}
          </h3>
          {members(content)}
        </section>
      ))}
    </div>
  );
}
