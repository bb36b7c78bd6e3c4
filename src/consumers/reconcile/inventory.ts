import type { Page } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { auditFolder, auditPage, readAll } from '../retention/audit.ts';
import { editsFolder } from '../retention/erasure/edit-log.ts';
import type { Erasure } from '../retention/shapes.ts';
import { deliveryProgress } from '../sinks/progress.ts';
import { expiredPage } from '../tables/expiry/expired.ts';
import { tableGate } from '../tables/status.ts';
import { journalPage } from './journal.ts';
import { rawPage } from './raw.ts';
import { ITEMS, type Item, type Section } from './shapes.ts';
import { filesPage, zonePage } from './zone.ts';

const EDITS_A_PAGE = 100;

type Pages = {
  [Name in Section]: (
    runtime: Runtime,
    stream: Stream,
    cursor: string | undefined
  ) => Promise<Page<Item<Name>>>;
};

/** What the gateway tells of a stream, a bounded page at a time. `compare.ts` draws the conclusions. */
export const INVENTORY: Pages = {
  async start(runtime, stream) {
    const { lake, now } = runtime;
    const sinks = await deliveryProgress(runtime, stream);
    const start = {
      time: now().toISOString(),
      isKeyed: settingsOf(runtime.config, stream).key !== undefined,
      delivered: Object.fromEntries(sinks.map(({ sink, through }) => [sink, through])),
      compacted: (await tableGate(lake, stream)).compacted,
      journal: (await runtime.journal.flush(stream)).version,
    };
    return { items: [start], cursor: undefined };
  },
  raw: rawPage,
  files: filesPage,
  zone: zonePage,
  expired: expiredPage,
  journal: journalPage,
  async edits({ lake }, stream, from) {
    const { items, cursor } = await lake.list(editsFolder(stream), {
      cursor: from,
      limit: EDITS_A_PAGE,
    });
    return { items: await readAll<Item<'edits'>>(lake, items), cursor };
  },
  async erasures({ lake }, stream, from) {
    const { items, cursor } = await auditPage<Erasure>(lake, auditFolder(stream, 'erasure'), from);
    const real = items.filter(({ dryRun }) => !dryRun);
    return { items: real.map((each) => ITEMS.erasures.parse(each)), cursor };
  },
};
