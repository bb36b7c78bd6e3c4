import { LRUCache } from 'lru-cache';
import { hasCode } from '../../base/errors/error.ts';
import type { Background } from '../../base/invocation.ts';
import { AdvisoryLock } from '../../base/lock.ts';
import { lazy } from '../../formats/lazy.ts';
import type { Lake } from '../../lake/lake.ts';
import { overlap, type Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Pipeline } from '../submission.ts';
import { type GroupHead, readList } from './list.ts';
import { type AskNotice, type Notice, readNotice } from './notice.ts';
import type { LoadedList, Suppressor } from './suppressor.ts';

/** No record is judged by a notice that is older than this. */
export const APPLIES_WITHIN_MS = 15_000;
const REFRESH_AFTER_MS = 10_000;

const suppressors = lazy(() => import('./suppressor.ts'));

interface Loaded {
  readonly etag: string | undefined;
  readonly list: LoadedList;
  readonly byStream: LRUCache<string, Suppressor>;
}

/** One isolate's copy of the list. */
export class Suppressions {
  readonly #lock = new AdvisoryLock<'notice' | 'list'>(5000);
  #copy: { readonly notice: Notice; readonly asked: number } | undefined;
  #loaded: Loaded | undefined;

  constructor(
    readonly lake: Lake,
    readonly ask: AskNotice = () => readNotice(lake)
  ) {}

  /** After a change of the list. Every isolate applies it within `APPLIES_WITHIN_MS` of this call's end. */
  async announce(): Promise<void> {
    const asked = Date.now();
    this.#copy = { notice: await this.ask(true), asked };
  }

  /**
   * Undefined for a stream that has none. `reach` is a pattern, for records whose stream is not
   * known. With `background`, steady traffic never waits.
   */
  async of(
    pipeline: Pipeline,
    stream: Stream,
    { background, reach = stream }: { background?: Background | undefined; reach?: string } = {}
  ): Promise<Suppressor | undefined> {
    const { etag, patterns } = await this.#notice(background);
    if (!patterns.some((pattern) => overlap(pattern, reach))) return undefined;
    const { list, byStream } = await this.#list(etag);
    const name = `${stream} ${reach}`;
    const known = byStream.get(name);
    if (known) return known;
    // A key means something only in its own stream.
    const applies = ({ streams, isKey }: GroupHead): boolean =>
      overlap(streams, isKey ? stream : reach);
    const own = { ...list, groups: list.groups.filter(applies) };
    const { Suppressor } = await suppressors();
    const suppressor = new Suppressor(pipeline, own, settingsOf(pipeline.config, stream));
    byStream.set(name, suppressor);
    return suppressor;
  }

  #within(maxAgeMs: number): Notice | undefined {
    const copy = this.#copy;
    return copy && Math.abs(Date.now() - copy.asked) < maxAgeMs ? copy.notice : undefined;
  }

  #notice(background: Background | undefined): Notice | Promise<Notice> {
    const notice = this.#within(APPLIES_WITHIN_MS);
    if (notice === undefined) return this.#refresh(APPLIES_WITHIN_MS);
    if (background && !this.#within(REFRESH_AFTER_MS) && !this.#lock.isHeld('notice')) {
      // A failure shows when the copy gets too old and a request has to wait.
      background(this.#refresh(REFRESH_AFTER_MS).catch(() => undefined));
    }
    return notice;
  }

  #refresh(maxAgeMs: number): Promise<Notice> {
    const refresh = async (): Promise<Notice> => {
      const asked = Date.now();
      const notice = await this.ask(false).catch((error) =>
        hasCode(error, 'coordinator_unavailable') ? readNotice(this.lake) : Promise.reject(error)
      );
      if (asked > (this.#copy?.asked ?? 0) || !this.#within(APPLIES_WITHIN_MS)) {
        this.#copy = { notice, asked };
      }
      return notice;
    };
    return this.#lock.run('notice', refresh, () => this.#within(maxAgeMs));
  }

  /** What it reads is at least as new as the notice. */
  #list(etag: string | undefined): Promise<Loaded> {
    const load = async (): Promise<Loaded> => {
      const { key = '', groups = [] } = (await readList(this.lake))?.value ?? {};
      const decoded = groups.map((each) => ({
        ...each,
        entries: Buffer.from(each.entries, 'base64'),
      }));
      this.#loaded = { etag, list: { key, groups: decoded }, byStream: new LRUCache({ max: 500 }) };
      return this.#loaded;
    };
    return this.#lock.run('list', load, () =>
      this.#loaded?.etag === etag ? this.#loaded : undefined
    );
  }
}
