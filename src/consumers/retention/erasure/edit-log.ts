// What erasures have made of each blob in `raw/`. The journal's commits never change, so this is
// where `reconcile` finds a rewritten blob's digest, and the ordinals that it and the table lack.

import { sha256 } from '../../../lake/digest.ts';
import { changeJson } from '../../../lake/json-blob.ts';
import type { Lake } from '../../../lake/lake.ts';
import type { Stream } from '../../../lake/stream.ts';
import { landingKey } from '../../records/landing.ts';
import type { Edited } from '../shapes.ts';
import type { Named } from './record.ts';

export const editsFolder = (stream: Stream): string => `system/edits/${stream}/`;

export interface BlobEdit extends Pick<Edited, 'digest' | 'gaps'> {
  readonly path: string;
  readonly received: string | undefined;
}

/** Not the path itself, since an id can be personal. */
export const editName = (blob: Parameters<typeof landingKey>[0]): string =>
  sha256(landingKey(blob)).slice(0, 32);

/** Call it before the change, and as often as need be. */
export async function logEdit(
  lake: Lake,
  { stream, erasure }: Named,
  { path, received, digest, gaps }: BlobEdit
): Promise<void> {
  const name = editName({ path, received });
  await changeJson<Edited & { format: 1 }>(lake, `${editsFolder(stream)}${name}.json`, (old) => {
    const all = [...new Set([...(old?.gaps ?? []), ...gaps])].sort((a, b) => a - b);
    if (all.length === old?.gaps.length && (digest ?? old.digest) === old.digest) return undefined;
    return { format: 1, blob: name, erasure, digest: digest ?? old?.digest, gaps: all };
  });
}
