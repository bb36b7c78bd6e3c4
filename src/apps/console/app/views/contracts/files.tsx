import type { VNode } from 'preact';
import { at, get } from '../../api/client.ts';
import { type Load, useLoad } from '../../api/load.ts';
import type { Page } from '../../api/pages.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { TextViewer } from '../../text/viewer.tsx';
import { Select } from '../../ui/controls.tsx';
import { Card, Facts, Heading } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import type { Column } from '../../ui/table.tsx';
import { Badge, Copyable } from '../../ui/values.tsx';
import { indented } from './registry.ts';

/** An item of `GET /contracts`. */
interface ContractFile {
  readonly file: string;
  readonly version: string;
  readonly streams: readonly { stream: string; mode: 'enforce' | 'observe' }[];
}

interface Schemas {
  readonly schema: string;
  readonly references: readonly { name: string; schema: string }[];
}

export const useContractFiles = (): Load<Page<ContractFile>> =>
  useLoad('files', (signal) => get<Page<ContractFile>>('/contracts', signal));

const streamsOf = ({ streams }: ContractFile): VNode[] =>
  streams.map(({ stream, mode }) => (
    <span key={stream} class="item">
      {stream} {mode === 'observe' && <Badge tone="warn">only observed</Badge>}
    </span>
  ));

export const FILE_COLUMNS: Column<ContractFile>[] = [
  {
    title: 'File',
    kind: 'fill',
    cell: ({ file, version }) => <a href={linkTo('contract-file', { version })}>{file}</a>,
  },
  { title: 'Streams', cell: streamsOf },
  { title: 'Version', cell: ({ version }) => <code>{version}</code> },
];

export function ContractFileView({ params: { version = '', reference } }: ViewProps): VNode {
  // Files of equal content share a version.
  const files = useContractFiles().value?.items.filter((each) => each.version === version) ?? [];
  const schemas = useLoad(version, (signal) => get<Schemas>(at`/contracts/${version}`, signal));
  return (
    <>
      <Heading
        title={files.map(({ file }) => file).join(', ') || version}
        back={['Contracts', linkTo('contracts')]}
      >
        Built into the Worker. To change it, edit the file and deploy.
      </Heading>
      <Loaded from={schemas}>
        {({ schema, references }) => (
          <>
            <Card>
              <Facts
                of={{
                  Streams: files.flatMap(streamsOf),
                  Version: <Copyable text={version} label="the version" />,
                }}
              />
            </Card>
            <Card
              title="Schema"
              actions={
                references.length > 0 && (
                  <Select
                    label="File"
                    any="The contract itself"
                    options={references.map(({ name }) => name)}
                    value={reference}
                    onChange={(name) => refine({ reference: name })}
                  />
                )
              }
            >
              <TextViewer
                label="Schema"
                text={indented({
                  schemaType: 'JSON',
                  schema: references.find(({ name }) => name === reference)?.schema ?? schema,
                })}
              />
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}
