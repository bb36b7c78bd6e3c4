import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { systemFolder } from './state.ts';

/** Apart from the state, so that a request does not cost a running step its work. */
export interface Requests {
  readonly format: 1;
  readonly count: number;
  /** Why a step last failed. It counts while the state has this turn. */
  readonly failure?: { readonly turn: string; readonly code: string; readonly reason?: string };
}

const NONE: Requests = { format: 1, count: 0 };

const pathOf = (stream: Stream): string => `${systemFolder(stream)}requests.json`;

export async function readRequests(lake: Lake, stream: Stream): Promise<Requests> {
  return (await readJson<Requests>(lake, pathOf(stream)))?.value ?? NONE;
}

export async function changeRequests(
  lake: Lake,
  stream: Stream,
  change: (requests: Requests) => Requests
): Promise<Requests> {
  for (const path = pathOf(stream); ; ) {
    const stored = await readJson<Requests>(lake, path);
    const next = change(stored?.value ?? NONE);
    if (await writeJson(lake, path, next, stored?.etag)) return next;
  }
}

/** Notes that a run is wanted which begins after now, and returns the request's number. */
export async function addRequest(lake: Lake, stream: Stream): Promise<number> {
  return (await changeRequests(lake, stream, ({ count }) => ({ format: 1, count: count + 1 })))
    .count;
}
