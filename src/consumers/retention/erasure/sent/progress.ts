// How far a long file has been read. That holds some of its content, so it is kept apart from the
// erasure's record, sealed as the file is, and removed when the files are done.

import { sha256 } from '../../../../lake/digest.ts';
import { parseRecord } from '../../../../lake/stored-format.ts';
import { Seal, unsealed } from '../../../../pipeline/redaction/index.ts';
import { audited, blobsUnder, removeBlobs } from '../../blobs.ts';
import type { Item, Task } from './task.ts';

const prefixOf = ({ stream, erasure }: Task): string => `system/erasure-work/${stream}/${erasure}.`;

export interface Progress<State> {
  readonly state: State | undefined;
  /** If another runner came first, its state is as good. */
  save(state: State): Promise<void>;
  remove(): Promise<void>;
}

export async function progressOf<State>(
  task: Task,
  file: Item,
  pass: string
): Promise<Progress<State>> {
  const { runtime } = task;
  const { lake } = runtime;
  const path = prefixOf(task) + sha256(`${file.path} ${file.etag} ${pass}`).slice(0, 32);
  const blob = await lake.read(path);
  const json = blob && Buffer.from(unsealed(runtime, blob)).toString();
  const seal = Seal.on(runtime, file.metadata) ?? task.seal;
  const options = { contentType: 'application/octet-stream', metadata: { ...seal?.metadata } };
  return {
    state: json === undefined ? undefined : parseRecord<{ state: State }>(path, json).state,
    async save(state): Promise<void> {
      const plain = Buffer.from(JSON.stringify({ format: 1, state }));
      const bytes = seal?.close(plain) ?? plain;
      await (blob
        ? lake.replace(path, bytes, options, blob.etag)
        : lake.create(path, bytes, options));
    },
    remove: async () => blob && lake.remove(path),
  };
}

export async function removeProgress(task: Task): Promise<void> {
  const { lake } = task.runtime;
  await removeBlobs(lake, (await blobsUnder(lake, prefixOf(task))).map(audited));
}
