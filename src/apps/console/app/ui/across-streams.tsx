import type { ComponentChildren, VNode } from 'preact';
import { get } from '../api/client.ts';
import { useLoad } from '../api/load.ts';
import type { Page } from '../api/pages.ts';
import { Notice } from './layout.tsx';
import { Loaded } from './states.tsx';
import { count } from './values.tsx';

export const MAX_STREAMS = 40;

interface Props<Item> {
  readonly streams: readonly string[];
  readonly children: (items: (Item & { stream: string })[]) => ComponentChildren;
  pathOf(stream: string): string;
  /** Whether the item is about to change, so that the list should be read again. */
  isLive(item: Item): boolean;
}

/** Joins lists that the gateway gives by stream, at the cost of a request for each. */
export function AcrossStreams<Item>({ streams, pathOf, isLive, children }: Props<Item>): VNode {
  const covered = streams.slice(0, MAX_STREAMS);
  const load = async (signal: AbortSignal): Promise<(Item & { stream: string })[]> => {
    const lists = covered.map(async (stream) =>
      (await get<Page<Item>>(pathOf(stream), signal)).items.map((item) => ({ ...item, stream }))
    );
    return (await Promise.all(lists)).flat();
  };
  const items = useLoad(covered.join(), load, (all) =>
    all.some(isLive) ? 3000 + covered.length * 250 : undefined
  );
  return (
    <>
      {streams.length > MAX_STREAMS && (
        <Notice tone="info">
          This covers the first {MAX_STREAMS} of {count(streams.length)} streams. Choose a stream to
          see another.
        </Notice>
      )}
      <Loaded from={items}>{children}</Loaded>
    </>
  );
}
