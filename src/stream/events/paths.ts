// The console bundles this too, so it imports only a type.

import type { Stream } from '../../lake/stream.ts';

/** A stream's shards are replaced all together, by those of its next generation. */
export interface ShardName {
  readonly stream: Stream;
  readonly generation: number;
  readonly shard: number;
}

const SEGMENT = /^raw\/([^/]+\/[^/]+)\/events\/(\d+)-(\d+)-(\d{12})\.ndjson\.gz$/;

export const segmentsFolder = (stream: Stream): string => `raw/${stream}/events/`;

export const segmentName = ({ generation, shard }: ShardName, number: number): string =>
  `${generation}-${shard}-${String(number).padStart(12, '0')}`;

export const segmentPath = (name: ShardName, number: number): string =>
  `${segmentsFolder(name.stream)}${segmentName(name, number)}.ndjson.gz`;

export const isSegment = (path: string): boolean => SEGMENT.test(path);

export function placeOf(path: string): { shard: ShardName; number: number } | undefined {
  const [, stream, generation, shard, number] = SEGMENT.exec(path) ?? [];
  if (stream === undefined) return undefined;
  return {
    shard: { stream: stream as Stream, generation: Number(generation), shard: Number(shard) },
    number: Number(number),
  };
}

export const systemFolder = (stream: Stream): string => `system/events/${stream}/`;
