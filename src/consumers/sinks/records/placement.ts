// Where a row goes in a Cosmos DB container, by the container's own partition key.

import type { PartitionKeyDefinition } from '@azure/cosmos';
import { misconfigured } from '../../../lake/credentials/urls.ts';
import { sha256 } from '../../../lake/digest.ts';
import { nameOf } from '../../../lake/paths.ts';
import type { Stream } from '../../../lake/stream.ts';
import { pointerOfField } from '../../../pipeline/key.ts';

/** A partition holds 20 GB, so a stream is spread over 16, by the first digit of the key's hash. */
export const SHARDS = '0123456789abcdef';
/** Unless a container has large partition keys, those that share so many bytes are one partition. */
const SMALL_PARTITION_KEY_BYTES = 101;
/** The members that an item has anyway. */
const TAKEN =
  /^(id|partition|format|stream|key|rank|rule|runnerUp|deleted|received|path|ordinal|event|headers|json|record|ttl|_.*)$/;

export interface Placement {
  /** The members that lead to an item's partition key. */
  readonly path: readonly string[];
  /** Whether a stream has the partitions of `SHARDS`, and shares none. */
  readonly isSharded: boolean;
  partitionOf(key: string): string;
}

/** `fields` are those of the stream's key. */
export function placementOf(
  subject: string,
  scheme: PartitionKeyDefinition | undefined,
  stream: Stream,
  fields: readonly string[]
): Placement {
  const pointer = scheme?.paths.join() ?? '';
  const path = pointer.split('/').slice(1);
  if (pointer === '/partition') {
    if (scheme?.version !== 2 && `${stream}:0`.length > SMALL_PARTITION_KEY_BYTES) {
      throw misconfigured(subject, `must have large partition keys, for a name like ${stream}`);
    }
    return { path, isSharded: true, partitionOf: (key) => `${stream}:${sha256(key)[0]}` };
  }
  const index = fields.map(pointerOfField).indexOf(pointer);
  if (index < 0) {
    const fault = `must have the partition key /partition, or a field of the key of ${stream}`;
    throw misconfigured(subject, fault);
  }
  if (pointer === '/id' && fields.length === 1)
    return { path, isSharded: false, partitionOf: nameOf };
  if (TAKEN.test(path[0] as string) || !path.every((name) => /^\w+$/.test(name))) {
    throw misconfigured(subject, `cannot have the partition key ${pointer}. Use /partition`);
  }
  const partitionOf = (key: string): string => (fields.length > 1 ? fieldOf(key, index) : key);
  return { path, isSharded: false, partitionOf };
}

/** A reader may ask for any text as a key, and then finds nothing. */
function fieldOf(key: string, index: number): string {
  try {
    return String(JSON.parse(key)[index]);
  } catch {
    return key;
  }
}
