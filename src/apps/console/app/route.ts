import { useEffect, useState } from 'preact/hooks';
import { isSegment } from '../../../stream/events/paths.ts';
import { withQuery } from './api/client.ts';

export type Params = Readonly<Record<string, string | undefined>>;

/** A view and its parameters. They live in the fragment, which reaches no server's log. */
export interface Route {
  readonly view: string;
  readonly params: Params;
}

export interface ViewProps {
  readonly params: Params;
}

export const linkTo = (view: string, params?: Params): string => withQuery(`#/${view}`, params);

/** To an event, or else to the payload or the batch's part that holds the record. */
export const linkToRecord = (path: string, id: string): string =>
  isSegment(path) ? linkTo('event', { path, id }) : linkTo('payload', { path });

function current(): Route {
  const [, view = '', query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** A link to this view with some parameters changed. */
export function linkWith(changes: Params): string {
  const { view, params } = current();
  return linkTo(view, { ...params, ...changes });
}

export function go(link: string): void {
  location.hash = link;
}

/** Changes a filter, without a step in the browser's history. */
export function refine(changes: Params): void {
  location.replace(linkWith(changes));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = (): void => setRoute(current());
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
