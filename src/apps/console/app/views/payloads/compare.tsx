import { ArrowLeftRight } from 'lucide-preact';
import type { VNode } from 'preact';
import { diffStored } from '../../api/diff.ts';
import { useLoad } from '../../api/load.ts';
import { streamOfPath } from '../../api/streams.ts';
import { linkTo, type ViewProps } from '../../route.ts';
import { Differences } from '../../text/differences.tsx';
import { Heading } from '../../ui/layout.tsx';

export function CompareView({ params: { from = '', to = '' } }: ViewProps): VNode {
  const difference = useLoad(`${from}\n${to}`, (signal) => diffStored(from, to, signal));
  const stream = streamOfPath(from);
  const [before, after] = [from, to].map((path) => (
    <a key={path} href={linkTo('payload', { path })}>
      {path}
    </a>
  ));
  return (
    <>
      <Heading
        title="Compare"
        back={[stream, linkTo('payloads', { stream })]}
        actions={
          <a class="button" href={linkTo('compare', { from: to, to: from })}>
            <ArrowLeftRight size={14} />
            Swap sides
          </a>
        }
      >
        Both are canonical, so each difference is a real one.
      </Heading>
      <Differences from={difference} titles={[before, after]} />
    </>
  );
}
