import { GitCompareArrows } from 'lucide-preact';
import type { VNode } from 'preact';
import { isSegment } from '../../../../../stream/events/paths.ts';
import { get, under, withQuery } from '../../api/client.ts';
import { useLoad } from '../../api/load.ts';
import { nameOfPath, type StoredObject } from '../../api/objects.ts';
import type { Page } from '../../api/pages.ts';
import { streamOfPath } from '../../api/streams.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { NotText, readText } from '../../text/stored.tsx';
import { TextViewer } from '../../text/viewer.tsx';
import { DownloadButton } from '../../ui/controls.tsx';
import { Card, Facts, Heading } from '../../ui/layout.tsx';
import { PayloadId } from '../../ui/payload-id.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Badge, Copyable, count, exactTime, size } from '../../ui/values.tsx';
import { SegmentEvents } from './events.tsx';

export function PayloadView({ params: { path = '' } }: ViewProps): VNode {
  const stream = streamOfPath(path);
  const route = under('/objects', path);
  const { value: item } = useLoad(path, async (signal) => {
    const { items } = await get<Page<StoredObject>>(
      withQuery('/objects', { prefix: path, limit: 1 }),
      signal
    );
    return items.find((each) => each.path === path);
  });
  const actions = (
    <>
      {!isSegment(path) && (
        <a class="button" href={linkTo('payloads', { stream, from: path })}>
          <GitCompareArrows size={14} />
          Compare with…
        </a>
      )}
      <DownloadButton from={route} name={nameOfPath(path)} />
    </>
  );
  return (
    <>
      <Heading
        title={<PayloadId id={item?.id ?? nameOfPath(path)} />}
        back={[stream, linkTo('payloads', { stream })]}
        actions={actions}
      />
      {item && (
        <Card>
          <Facts
            of={{
              Received: exactTime(item.received ?? item.modified),
              Sender: item.key,
              'Events written': item.events && count(item.events),
              Size: size(item.size),
              Contract: item.violates ? (
                <Badge tone="warn">breaks {item.violates}</Badge>
              ) : (
                item.contract
              ),
              Path: <Copyable text={path} label="the path" />,
              Digest: item.digest && <Copyable text={item.digest} label="the digest" />,
            }}
          />
        </Card>
      )}
      <Card>{isSegment(path) ? <SegmentEvents path={path} /> : <Content route={route} />}</Card>
    </>
  );
}

function Content({ route }: { route: string }): VNode {
  const text = useLoad(route, (signal) => readText(route, signal));
  return (
    <Loaded from={text}>
      {(value) => (value === null ? <NotText /> : <TextViewer text={value} label="Payload" />)}
    </Loaded>
  );
}
