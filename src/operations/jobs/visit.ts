import pMap from 'p-map';
import { loggable } from '../../base/errors/loggable.ts';

/** For work that comes round again. A visit that fails is logged, and holds up no other. */
export async function visitEach<Item extends string | { readonly path: string }>(
  task: string,
  items: Iterable<Item> | AsyncIterable<Item>,
  visit: (item: Item) => Promise<unknown>
): Promise<void> {
  const tryTo = (item: Item): Promise<unknown> =>
    visit(item).catch((thrown) => {
      const named = typeof item === 'string' ? { id: item } : { path: item.path };
      console.log(JSON.stringify({ task, ...named, ...loggable(thrown) }));
    });
  await pMap(items, tryTo, { concurrency: 4 });
}
