import type { Page } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { Rows } from './rows.ts';
import type { Item, Section } from './shapes.ts';

export type ReadPage = <Name extends Section>(
  section: Name,
  cursor: string | undefined
) => Promise<Page<Item<Name>>>;

export interface Inventory {
  readonly start: Item<'start'>;
  /** These two go by `landingKey`. */
  readonly raw: Map<string, Item<'raw'>>;
  readonly zone: Map<string, Rows>;
  readonly damagedFiles: readonly Item<'zone'>[];
  readonly journal: readonly Item<'journal'>[];
  readonly erasures: readonly Item<'erasures'>[];
}

/** An id that lands again has the same path and another time. */
export const landingKey = (blob: { path: string; received?: string | undefined }): string =>
  `${blob.received ?? ''} ${blob.path}`;

/**
 * The order makes it safe on a busy stream: what is due is fixed first, and the journal and the
 * audit records, which explain whatever comes or goes meanwhile, are read last.
 */
export async function gather(read: ReadPage): Promise<Inventory> {
  const each = <Name extends Section>(section: Name): AsyncGenerator<Item<Name>> =>
    everyItem((cursor) => read(section, cursor));
  const all = async <Name extends Section>(section: Name): Promise<Item<Name>[]> => {
    const items: Item<Name>[] = [];
    for await (const item of each(section)) items.push(item);
    return items;
  };

  const start = (await all('start'))[0] as Item<'start'>;
  const raw = new Map<string, Item<'raw'>>();
  for await (const blob of each('raw')) raw.set(landingKey(blob), blob);
  const zone = new Map<string, Rows>();
  const damagedFiles: Item<'zone'>[] = [];
  const seen = new Set<string>();
  for await (const item of each('zone')) {
    if (seen.has(item.file)) continue;
    seen.add(item.file);
    if (item.fault) damagedFiles.push(item);
    for (const origin of item.origins) {
      const rows = zone.get(landingKey(origin)) ?? new Rows();
      rows.add(origin.runs, origin.sum);
      zone.set(landingKey(origin), rows);
    }
  }
  const journal = await all('journal');
  return { start, raw, zone, damagedFiles, journal, erasures: await all('erasures') };
}
