import { LakegateError } from '../base/errors/error.ts';
import type { Lake } from '../lake/lake.ts';
import type { Stream } from '../lake/stream.ts';
import type { Config } from '../operations/config/schema.ts';
import { DEFAULT_NEW_STREAMS } from '../operations/config/settings/access.ts';
import type { KeyValues } from '../operations/jobs/alarm.ts';
import { newestVersion } from './commits.ts';

interface Surroundings {
  readonly lake: Lake;
  readonly config: Config;
  /** As `Catalog.countNewStream`. */
  count(opener: string, limit: number): Promise<number | undefined>;
}

/** Counts a stream against the key or source that first sends to it, in the stream's coordinator. */
export class Opening {
  /** Requests that open the stream together count once. */
  #counting: Promise<unknown> = Promise.resolve();

  constructor(
    readonly stream: Stream,
    readonly kv: KeyValues,
    readonly surroundings: () => Surroundings
  ) {}

  open(opener: string): Promise<void> {
    const opened = this.#counting.then(() => this.#count(opener));
    this.#counting = opened.catch(() => undefined);
    return opened;
  }

  async #count(opener: string): Promise<void> {
    const { stream, kv } = this;
    if (kv.get('opened')) return;
    const { lake, config, count } = this.surroundings();
    const limit = config.keys?.newStreamsAnHour ?? DEFAULT_NEW_STREAMS;
    const retryAfter = stream in config.streams ? undefined : await count(opener, limit);
    // An old stream whose coordinator has lost its storage looks new, until the lake is asked.
    if (retryAfter !== undefined && (await newestVersion(lake, stream)) === 0) {
      throw new LakegateError(
        'too_many_streams',
        `${stream} would be a new stream, and this sender has opened ${limit} in the last hour. Keep ids and dates out of stream names, or raise keys.newStreamsAnHour.`,
        { details: { retryAfter } }
      );
    }
    kv.put('opened', true);
  }
}
