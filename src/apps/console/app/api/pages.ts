import { useState } from 'preact/hooks';
import { get } from './client.ts';
import { type Load, useLoad } from './load.ts';

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly cursor?: string | null;
  /** The cursor that `readPage` found these items with. */
  readonly foundAt?: string;
}

export interface Pages<Item> extends Load<Page<Item>> {
  /** Counted from 1. */
  readonly number: number;
  readonly previous?: () => void;
  readonly next?: () => void;
}

interface Options<Item> {
  /** Names what `keep` selects, where the path does not. */
  readonly selection?: string;
  readonly keep?: (item: Item) => boolean;
  readonly refreshAfterMs?: (page: Page<Item>) => number | undefined;
}

/** A page may be empty before the end, so this reads on until it has something to show. */
export async function readPage<Item>(
  path: string,
  cursor: string | undefined,
  signal: AbortSignal,
  keep: (item: Item) => boolean = () => true
): Promise<Page<Item>> {
  const more = cursor ? `${path.includes('?') ? '&' : '?'}${new URLSearchParams({ cursor })}` : '';
  const page = await get<Page<Item>>(path + more, signal);
  const items = page.items.filter(keep);
  if (items.length > 0 || !page.cursor) return { items, cursor: page.cursor, foundAt: cursor };
  return readPage(path, page.cursor, signal, keep);
}

/** Holds one page at a time, so a list of any length costs the same. */
export function usePages<Item>(path: string, options: Options<Item> = {}): Pages<Item> {
  const list = `${path} ${options.selection}`;
  const [trail, setTrail] = useState({ list, cursors: [] as string[] });
  const cursors = trail.list === list ? trail.cursors : [];
  const page = useLoad(
    `${list} ${cursors.at(-1)}`,
    (signal) => readPage(path, cursors.at(-1), signal, options.keep),
    options.refreshAfterMs
  );
  const cursor = page.value?.cursor;
  return {
    ...page,
    number: cursors.length + 1,
    previous: cursors[0] ? () => setTrail({ list, cursors: cursors.slice(0, -1) }) : undefined,
    next: cursor ? () => setTrail({ list, cursors: [...cursors, cursor] }) : undefined,
  };
}
