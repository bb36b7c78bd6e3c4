import type { Page } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { landingKey } from '../records/landing.ts';
import { Rows } from './rows.ts';
import type { Item, Section } from './shapes.ts';

const LOST = "The table's log names it, and it has been deleted.";

export type ReadPage = <Name extends Section>(
  section: Name,
  cursor: string | undefined
) => Promise<Page<Item<Name>>>;

export interface Inventory {
  readonly start: Item<'start'>;
  /** These two go by `landingKey`. */
  readonly raw: Map<string, Item<'raw'>>;
  readonly zone: Map<string, Rows>;
  /** The rows that retention has taken out, by `blobDigest`. */
  readonly expired: Map<string, Rows>;
  readonly damagedFiles: readonly Item<'files'>[];
  /** Rows of which a column was too large to compare. */
  readonly uncompared: number;
  readonly journal: readonly Item<'journal'>[];
  /** By `editName`. */
  readonly edits: Map<string, Item<'edits'>>;
  readonly erasures: readonly Item<'erasures'>[];
}

/**
 * The order makes it safe on a busy stream: what is due is fixed first, and the journal and the
 * audit records, which explain whatever comes or goes meanwhile, are read last.
 */
export async function gather(read: ReadPage): Promise<Inventory> {
  const all = <Name extends Section>(section: Name): Promise<Item<Name>[]> => allOf(read, section);

  const start = (await all('start'))[0] as Item<'start'>;
  const raw = new Map<string, Item<'raw'>>();
  for await (const blob of everyItem((cursor) => read('raw', cursor))) {
    raw.set(landingKey(blob), blob);
  }
  const items = await tableItems(read);
  const zone = new Map<string, Rows>();
  for (const origin of items.flatMap(({ origins }) => origins)) {
    const rows = zone.get(landingKey(origin)) ?? new Rows();
    rows.add(origin.runs, origin.sum);
    zone.set(landingKey(origin), rows);
  }
  const expired = new Map<string, Rows>();
  for await (const { blob, runs } of everyItem((cursor) => read('expired', cursor))) {
    const rows = expired.get(blob) ?? new Rows();
    rows.add(runs, 0);
    expired.set(blob, rows);
  }
  const damaged = new Map(items.filter(({ fault }) => fault).map((item) => [item.file, item]));
  const uncompared = items.reduce((sum, item) => sum + (item.uncompared ?? 0), 0);
  const journal = await all('journal');
  const damagedFiles = [...damaged.values()];
  const edits = new Map((await all('edits')).map((edited) => [edited.blob, edited]));
  const erasures = await all('erasures');
  return { start, raw, zone, expired, damagedFiles, uncompared, journal, edits, erasures };
}

async function allOf<Name extends Section>(
  read: ReadPage,
  section: Name,
  first?: string
): Promise<Item<Name>[]> {
  const items: Item<Name>[] = [];
  for await (const item of everyItem((cursor) => read(section, cursor ?? first))) items.push(item);
  return items;
}

/**
 * What the files of one version hold. If an erasure or a vacuum removes one meanwhile, it goes on to
 * a newer version. A file that is gone and still listed there is lost.
 */
async function tableItems(read: ReadPage): Promise<Item<'zone'>[]> {
  const known = new Map<string, Item<'zone'>[]>();
  for (;;) {
    const files = await allOf(read, 'files');
    let isOutdated = false;
    for (const { file, fault } of files.filter(({ file }) => !known.has(file))) {
      const items = fault ? [{ file, fault, origins: [] }] : await allOf(read, 'zone', `0 ${file}`);
      const isGone = items.some((item) => item.isGone);
      known.set(file, isGone ? [{ file, origins: [], fault: LOST }] : items);
      isOutdated ||= isGone;
    }
    if (!isOutdated) return files.flatMap(({ file }) => known.get(file) ?? []);
  }
}
