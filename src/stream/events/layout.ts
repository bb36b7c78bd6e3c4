import { Buffer } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { MINUTE_MS } from '../../base/units.ts';
import { sha256 } from '../../lake/digest.ts';
import { changeJson, readJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { type ShardName, systemFolder } from './paths.ts';

/** A deployment reaches isolates one by one, and the last ones must not undo its change. */
const ROLLOUT_MS = 15 * MINUTE_MS;

/** One set of shards. It opens only once every shard of the one before is closed. */
export interface Generation {
  readonly number: number;
  readonly shards: number;
  readonly opened: number;
}

/** How a stream's ids are spread over shards, now and formerly. */
export interface Layout {
  readonly format: 1;
  /** Of the fingerprints, in hex. It never changes. */
  readonly key: string;
  /** Oldest first. Only the last takes events. */
  readonly generations: readonly Generation[];
}

export interface ShardIdentity extends ShardName {
  /** Of its generation. */
  readonly shards: number;
  /** Tells this lake's shard from that of another lake. */
  readonly keyId: string;
}

export const keyIdOf = ({ key }: Layout): string => sha256(Buffer.from(key, 'hex')).slice(0, 16);

export const layoutPath = (stream: Stream): string => `${systemFolder(stream)}layout.json`;

export const newestOf = ({ generations }: Layout): Generation => generations.at(-1) as Generation;

/** The closed generations that may hold an id of the window, newest first. */
export function closedSince({ generations }: Layout, time: number): Generation[] {
  return generations.filter((_, at) => (generations[at + 1]?.opened ?? 0) >= time).reverse();
}

/** The number of shards to have now, where the settings ask for so many. */
export function shardsToHave(layout: Layout, wanted: number, now: number): number {
  const { shards, opened } = newestOf(layout);
  const isUndoing = layout.generations.at(-2)?.shards === wanted && now - opened < ROLLOUT_MS;
  return isUndoing ? shards : wanted;
}

/** False for a shard of another lake, or of a generation that a restored lake does not have. */
export async function isInLayout(lake: Lake, shard: ShardIdentity): Promise<boolean> {
  const layout = (await readJson<Layout>(lake, layoutPath(shard.stream)))?.value;
  const generation = layout?.generations.find(({ number }) => number === shard.generation);
  return !!layout && keyIdOf(layout) === shard.keyId && generation?.shards === shard.shards;
}

/** Reads the layout, and adds this generation if it is the next one. */
export async function layoutWith(
  lake: Lake,
  stream: Stream,
  generation: Generation
): Promise<Layout> {
  const layout = await changeJson<Layout>(lake, layoutPath(stream), (stored) => {
    if (stored && newestOf(stored).number >= generation.number) return undefined;
    const { key = randomBytes(32).toString('hex'), generations = [] } = stored ?? {};
    return { format: 1, key, generations: [...generations, generation] };
  });
  return layout as Layout;
}
