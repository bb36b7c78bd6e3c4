import { FileCheck2 } from 'lucide-preact';
import type { VNode } from 'preact';
import { get } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { revealed } from '../../text/highlight.tsx';
import { SearchBox } from '../../ui/controls.tsx';
import { Card, Heading } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Badge, None } from '../../ui/values.tsx';
import { FILE_COLUMNS, useContractFiles } from './files.tsx';
import { LANGUAGES, streamOfSubject, typeOf, type Version } from './registry.ts';

export function ContractsView({ params: { find = '' } }: ViewProps): VNode {
  const subjects = useLoad('subjects', (signal) => get<string[]>('/registry/subjects', signal));
  // Only an addition: a registry that is too large to list with its schemas still shows its names.
  const { value: latest } = useLoad('latest', async (signal) => {
    const versions = await get<Version[]>('/registry/schemas?latestOnly=true', signal);
    return new Map(versions.map((version) => [version.subject, version]));
  });
  const files = useContractFiles();
  const matches = (name: string): boolean => name.toLowerCase().includes(find.toLowerCase());
  const columns: Column<string>[] = [
    {
      title: 'Subject',
      kind: 'fill',
      cell: (subject) => <a href={linkTo('contract', { subject })}>{revealed(subject)}</a>,
    },
    { title: 'Stream', cell: (subject) => streamOfSubject(subject) ?? <None /> },
    {
      title: 'Language',
      cell: (subject) => {
        const version = latest?.get(subject);
        return version ? <Badge>{LANGUAGES[typeOf(version)]}</Badge> : <None />;
      },
    },
    {
      title: 'Latest version',
      kind: 'number',
      cell: (subject) => latest?.get(subject)?.version ?? <None />,
    },
  ];
  const empty = find ? (
    <Empty title="No subject has this name" />
  ) : (
    <Empty icon={FileCheck2} title="The registry has no contracts for this key">
      Draft one with <code>lakegate contract infer</code>, and register it with{' '}
      <code>lakegate contract push</code>.
    </Empty>
  );
  return (
    <>
      <Heading
        title="Contracts"
        actions={
          <SearchBox
            label="Filter contracts"
            value={find}
            onChange={(text) => refine({ find: text })}
          />
        }
      >
        A stream's contract is the file that the configuration gives it, or else the latest version
        of its subject in the registry.
      </Heading>
      {(files.error || files.value?.items[0]) && (
        <Card title="From files">
          <Loaded from={files}>
            {({ items }) => (
              <Table
                columns={FILE_COLUMNS}
                empty={<Empty title="No file has this name" />}
                rows={items.filter(({ file }) => matches(file))}
              />
            )}
          </Loaded>
        </Card>
      )}
      <Card title="In the registry">
        <Loaded from={subjects}>
          {(names) => <Table columns={columns} empty={empty} rows={names.filter(matches)} />}
        </Loaded>
      </Card>
    </>
  );
}
