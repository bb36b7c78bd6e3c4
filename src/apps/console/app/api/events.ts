import { ApiError, at, request, under, withQuery } from './client.ts';
import type { ListedEvent } from './shapes.ts';

export interface StoredEvent extends ListedEvent {
  readonly path: string;
  readonly headers?: string | undefined;
  /** As it is stored, since `JSON.parse` would round its numbers. */
  readonly json: string;
}

export const eventRoute = (stream: string, id: string, segment?: string): string =>
  withQuery(under('/events', stream) + at`/${id}`, { segment });

export async function readEvent(route: string, signal: AbortSignal): Promise<StoredEvent> {
  const answer = await request(route, { signal });
  const fact = (name: string): string =>
    decodeURIComponent(answer.headers.get(`lakegate-${name}`) ?? '');
  const body = await answer.blob();
  return {
    ...{ id: fact('id'), path: fact('path'), ordinal: Number(fact('ordinal')) },
    ...{ received: fact('received'), key: fact('key') },
    ...{ contract: fact('contract') || undefined, headers: fact('headers') || undefined },
    ...{ size: body.size, json: await body.text() },
  };
}

/** Null also for a text that can be no event's id. */
export async function findEvent(
  stream: string,
  id: string,
  signal: AbortSignal
): Promise<StoredEvent | null> {
  if (/^\.{0,2}$/.test(id)) return null;
  return readEvent(eventRoute(stream, id), signal).catch((error) => {
    if (error instanceof ApiError && [400, 404].includes(error.status)) return null;
    throw error;
  });
}
