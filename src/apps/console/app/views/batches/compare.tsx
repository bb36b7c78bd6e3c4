import { Columns3, Equal } from 'lucide-preact';
import type { VNode } from 'preact';
import { ApiError } from '../../api/client.ts';
import { diffBatches, type RowChange } from '../../api/diff.ts';
import { useLoad } from '../../api/load.ts';
import { linkTo, linkWith, refine, type ViewProps } from '../../route.ts';
import { ShortValue } from '../../text/differences.tsx';
import { revealed } from '../../text/highlight.tsx';
import { SearchBox } from '../../ui/controls.tsx';
import { Card, Facts, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, count, None } from '../../ui/values.tsx';

const TONES = { added: 'good', removed: 'bad', changed: 'info' } as const;

const COLUMNS: Column<RowChange>[] = [
  { title: 'Change', cell: ({ op }) => <Badge tone={TONES[op]}>{op}</Badge> },
  {
    title: 'Key',
    cell: ({ key }) => (key === null ? <None /> : <code class="short">{revealed(key)}</code>),
  },
  {
    title: 'Row, or what changed in it',
    kind: 'prose',
    cell: ({ row, changes }) =>
      row ? (
        <ShortValue text={row} />
      ) : (
        changes.map(({ op, path, value }, index) => (
          <div key={index}>
            <span class="faint">{op}</span> <code>{revealed(path)}</code>{' '}
            <ShortValue text={value} />
          </div>
        ))
      ),
  },
];

export function CompareBatchesView({ params: { from, to = '', key, cursor } }: ViewProps): VNode {
  const page = useLoad([from, to, key, cursor].join('\n'), (signal) =>
    diffBatches(to, { from, key, cursor }, signal)
  );
  const next = page.value?.cursor;
  const needsKey =
    !key && page.error instanceof ApiError && page.error.problem.code === 'no_record_key';
  return (
    <>
      <Heading
        title="Changed rows"
        back={['Batch', linkTo('batch', { id: to })]}
        actions={
          <SearchBox
            label="Key fields, if not the stream's"
            value={key}
            onChange={(text) => refine({ key: text, cursor: undefined })}
          />
        }
      >
        What this batch changed since <a href={linkTo('batch', { id: from })}>{from}</a>.
      </Heading>
      <Card
        title="Rows"
        actions={
          next && (
            <a class="button" href={linkWith({ cursor: next })}>
              More rows
            </a>
          )
        }
      >
        {needsKey ? (
          <Empty icon={Columns3} title="Which fields identify a row?">
            Type them in the box above, with commas, or give the stream a <code>key</code> setting
            that its rows have.
          </Empty>
        ) : (
          <Loaded from={page}>
            {({ rows, counts }) => (
              <>
                {counts && (
                  <Facts
                    of={{
                      Added: count(counts.added),
                      Removed: count(counts.removed),
                      Changed: count(counts.changed),
                      Unchanged: count(counts.unchanged),
                    }}
                  />
                )}
                <Table
                  rows={rows}
                  columns={COLUMNS}
                  empty={
                    <Empty icon={Equal} title={cursor ? 'No more rows differ' : 'No row differs'} />
                  }
                />
              </>
            )}
          </Loaded>
        )}
      </Card>
    </>
  );
}
