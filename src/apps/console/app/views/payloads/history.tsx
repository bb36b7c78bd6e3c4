import { History } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { HistoryPage, Version } from '../../../../../consumers/diff/answers.ts';
import { isSegment } from '../../../../../stream/events/paths.ts';
import { get, under, withQuery } from '../../api/client.ts';
import { diffRecords } from '../../api/diff.ts';
import { useLoad } from '../../api/load.ts';
import { linkTo, linkToRecord, linkWith, refine, type ViewProps } from '../../route.ts';
import { Differences } from '../../text/differences.tsx';
import { Button, SearchBox } from '../../ui/controls.tsx';
import { Card, Heading, Notice } from '../../ui/layout.tsx';
import { PayloadId } from '../../ui/payload-id.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { count, exactTime, None } from '../../ui/values.tsx';

export function HistoryView({ params: { stream = '', key, cursor } }: ViewProps): VNode {
  const path = withQuery(under('/history', stream), { key, cursor });
  const history = useLoad(
    path,
    async (signal) => (key ? get<HistoryPage>(path, signal) : null),
    (page) => (page?.complete === false ? 3000 : undefined)
  );
  return (
    <>
      <Heading title="Entity history" back={[stream, linkTo('stream', { stream })]}>
        One entity's versions, oldest first, with unchanged ones folded away.
      </Heading>
      <div class="row">
        <SearchBox
          label="Entity key"
          value={key}
          onChange={(text) => refine({ key: text, cursor: undefined })}
        />
      </div>
      <Loaded from={history}>
        {(page) =>
          page ? (
            <Versions key={path} page={page} />
          ) : (
            <Card>
              <Empty icon={History} title="Give an entity's key">
                The stream's <code>key</code> setting names the field that holds it.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </>
  );
}

function Versions({ page: { versions, cursor, complete } }: { page: HistoryPage }): VNode {
  const [shown, setShown] = useState(versions.length - 1);
  const [from, to] = [versions[shown - 1], versions[shown]];
  const columns: Column<Version>[] = [
    { title: 'Received', cell: ({ time }) => exactTime(time) },
    {
      title: 'Landed in',
      kind: 'fill',
      cell: ({ id, path, line }) => (
        <>
          <a class="mono" href={linkToRecord(path, id)}>
            <PayloadId id={id} />
          </a>
          {line && !isSegment(path) && <span class="faint"> line {count(line)}</span>}
        </>
      ),
    },
    { title: 'State', cell: stateOf },
    {
      title: 'Unchanged repeats',
      kind: 'number',
      cell: ({ repeats }) => (repeats > 0 ? count(repeats) : <None />),
    },
    {
      title: 'Actions',
      kind: 'control',
      cell: (version) =>
        version !== versions[0] && (
          <Button onClick={() => setShown(versions.indexOf(version))}>What changed</Button>
        ),
    },
  ];
  return (
    <>
      {!complete && (
        <Notice tone="info">
          The index is catching up, so the newest versions may be missing.
        </Notice>
      )}
      {from && to && <Step from={from} to={to} />}
      <Card
        title="Versions"
        actions={
          cursor && (
            <a class="button" href={linkWith({ cursor })}>
              Later versions
            </a>
          )
        }
      >
        <Table rows={versions} columns={columns} empty={<Empty title="No record has this key" />} />
      </Card>
    </>
  );
}

/** By record, since an object may hold those of other entities too. */
function Step({ from, to }: { from: Version; to: Version }): VNode {
  const difference = useLoad(`${to.path} ${to.ordinal}`, (signal) => diffRecords(from, to, signal));
  return <Differences from={difference} titles={[exactTime(from.time), exactTime(to.time)]} />;
}

function stateOf({ current, deleted }: Version): string | VNode {
  if (deleted) return current ? 'Deleted (current)' : 'Deleted';
  return current ? 'Current' : <None />;
}
