// Every landing must know whether its stream has suppressions, and most have none. So the catalog's
// Durable Object keeps that fact, and only a stream that has some ever asks the lake.

import { MINUTE_MS } from '../../base/units.ts';
import type { Lake } from '../../lake/lake.ts';
import type { KeyValues } from '../../operations/jobs/alarm.ts';
import { LIST_PATH, readList } from './list.ts';

/** Then the lake is looked at beside an answer, since it may have been restored or replaced. */
const LOOK_AGAIN_MS = 10 * MINUTE_MS;

export interface Notice {
  /** The list's. Unset while there is none. */
  readonly etag?: string | undefined;
  readonly patterns: readonly string[];
}

/** With `isChanged`, the answer has every change that was made before the call. */
export type AskNotice = (isChanged: boolean) => Promise<Notice>;

export async function readNotice(lake: Lake, known?: Notice): Promise<Notice> {
  if (known?.etag && (await lake.head(LIST_PATH))?.etag === known.etag) return known;
  const stored = await readList(lake);
  const patterns = new Set(stored?.value.groups.map(({ streams }) => streams));
  return { etag: stored?.etag, patterns: [...patterns] };
}

export class NoticeBoard {
  /** Reads go one at a time, so that an older one never replaces a newer. */
  #reads: Promise<unknown> = Promise.resolve();
  #lookedAt = 0;

  constructor(readonly kv: KeyValues) {}

  async ask(lake: Lake, isChanged: boolean): Promise<Notice> {
    const known = this.#known;
    if (known === undefined || isChanged) return this.#read(lake, isChanged);
    if (Math.abs(Date.now() - Math.max(known.time, this.#lookedAt)) > LOOK_AGAIN_MS) {
      this.#lookedAt = Date.now();
      this.#read(lake, true).catch(() => undefined);
    }
    return known.notice;
  }

  get #known(): { notice: Notice; time: number } | undefined {
    return this.kv.get('suppressions');
  }

  #read(lake: Lake, isChanged: boolean): Promise<Notice> {
    const read = this.#reads.then(async () => {
      const known = this.#known?.notice;
      if (known && !isChanged) return known;
      const notice = await readNotice(lake, known);
      this.kv.put('suppressions', { notice, time: Date.now() });
      return notice;
    });
    this.#reads = read.catch(() => undefined);
    return read;
  }
}
