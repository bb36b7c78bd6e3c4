import { structuredPatch } from 'diff';
import type { VNode } from 'preact';
import { at, get } from '../../api/client.ts';
import { type Difference, diffTexts } from '../../api/diff.ts';
import { useLoad } from '../../api/load.ts';
import { linkTo, refine, type ViewProps } from '../../route.ts';
import { Differences } from '../../text/differences.tsx';
import { revealed } from '../../text/highlight.tsx';
import { TextViewer } from '../../text/viewer.tsx';
import { Select } from '../../ui/controls.tsx';
import { Card, Facts, Heading, Tabs } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Candidate } from './candidate.tsx';
import {
  indented,
  LANGUAGES,
  readLevel,
  readVersion,
  streamOfSubject,
  typeOf,
  type Version,
} from './registry.ts';

const TABS = { schema: 'Schema', changes: 'Changes', candidate: 'Try a candidate' };

export function SubjectView({ params }: ViewProps): VNode {
  const { subject = '', tab = 'schema' } = params;
  const numbers = useLoad(subject, (signal) =>
    get<number[]>(at`/registry/subjects/${subject}/versions`, signal)
  );
  const level = useLoad(subject, (signal) => readLevel(subject, signal));
  const asked = params.version ?? 'latest';
  const shown = useLoad(`${subject} ${asked}`, (signal) => readVersion(subject, asked, signal));
  const options = numbers.value?.map(String).reverse() ?? [];
  const number = params.version ?? options[0];
  const against = params.against ?? options[options.indexOf(number ?? '') + 1];
  const titleOf = (version: string): string =>
    `Version ${version}${version === options[0] ? ' (latest)' : ''}`;
  const registered = (version: number): void => {
    refine({ version: String(version), against: undefined, tab: 'changes' });
    numbers.reload();
  };
  return (
    <>
      <Heading title={revealed(subject)} back={['Contracts', linkTo('contracts')]} />
      <div class="row">
        <Tabs label="View" titles={TABS} current={tab} onPick={(name) => refine({ tab: name })} />
        <span class="spacer" />
        {tab === 'changes' && against && (
          <>
            <Select
              label="Earlier version"
              options={options}
              titleOf={titleOf}
              value={against}
              onChange={(value) => refine({ against: value })}
            />
            <small>to</small>
          </>
        )}
        <Select
          label="Version"
          options={options}
          titleOf={titleOf}
          value={number}
          onChange={(version) => refine({ version, against: undefined })}
        />
      </div>
      <Loaded from={shown}>
        {(version) => (
          <>
            <Card>
              <Facts
                of={{
                  Language: LANGUAGES[typeOf(version)],
                  Compatibility: level.value,
                  'Schema id': version.id,
                  Stream: streamOfSubject(subject),
                  References: version.references?.length
                    ? version.references.map((each) => (
                        <a
                          key={each.name}
                          class="item"
                          href={linkTo('contract', {
                            subject: each.subject,
                            version: String(each.version),
                          })}
                        >
                          {each.name}
                        </a>
                      ))
                    : undefined,
                }}
              />
            </Card>
            {tab === 'schema' && (
              <Card>
                <TextViewer text={indented(version)} label="Schema" />
              </Card>
            )}
            {tab === 'candidate' && <Candidate base={version} onRegistered={registered} />}
            {tab === 'changes' &&
              (against ? (
                <Changes from={against} to={version} />
              ) : (
                <Card>
                  <Empty title="This is the first version" />
                </Card>
              ))}
          </>
        )}
      </Loaded>
    </>
  );
}

function Changes({ from, to }: { from: string; to: Version }): VNode {
  const difference = useLoad(
    `${to.subject} ${from} ${to.version}`,
    async (signal): Promise<Difference> => {
      const earlier = await readVersion(to.subject, from, signal);
      if ([earlier, to].some((version) => typeOf(version) === 'PROTOBUF')) {
        // A .proto file has no canonical form, so it is compared by lines.
        return { changes: [], hunks: structuredPatch('', '', earlier.schema, to.schema).hunks };
      }
      const contentType = 'application/json';
      return diffTexts(
        { text: earlier.schema, contentType },
        { text: to.schema, contentType },
        signal
      );
    }
  );
  return <Differences from={difference} titles={[`Version ${from}`, `Version ${to.version}`]} />;
}
