import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import type { Lake, ReadOptions } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Stream } from '../../../lake/stream.ts';

const SPILLS = 'system/diffs/';
export const LIFETIME_MS = 6 * 60 * 60_000;
const REMOVALS_A_TICK = 500;

export function expired(): LakegateError {
  return new LakegateError('diff_expired', 'This comparison has expired. Start without a cursor.');
}

/** The working files of one comparison of batches. They hold rows, so they are short-lived. */
export class Spill {
  readonly #folder: string;

  constructor(
    readonly lake: Lake,
    { began, subject }: { began: number; subject: string },
    readonly streams: readonly Stream[]
  ) {
    // No folder of its own, since ADLS would keep that when its files are gone.
    this.#folder = `${SPILLS}${began}-${subject}-`;
  }

  /** What a name holds follows from the subject alone, so it does not matter who writes first. */
  async write(name: string, bytes: Uint8Array): Promise<void> {
    const metadata = { format: '1', streams: this.streams.join(' ') };
    await this.lake.create(this.#folder + name, bytes, {
      contentType: 'application/octet-stream',
      metadata,
    });
  }

  async read(name: string, range?: ReadOptions): Promise<Uint8Array> {
    const blob = await this.lake.read(this.#folder + name, range);
    if (blob === undefined) throw expired();
    refuseNewer(blob.path, blob.metadata.format);
    return blob.bytes;
  }
}

/** Names start with their time, so the oldest are listed first. */
export async function removeExpiredSpills(lake: Lake, now: Date): Promise<void> {
  const { items } = await lake.list(SPILLS, { limit: REMOVALS_A_TICK });
  const isExpired = ({ path }: { path: string }): boolean =>
    Number.parseInt(path.slice(SPILLS.length), 10) < now.getTime() - LIFETIME_MS;
  await pMap(items.filter(isExpired), ({ path }) => lake.remove(path), { concurrency: 6 });
}

export async function removeSpillsOf(lake: Lake, stream: Stream): Promise<void> {
  await pMap(
    everyItem((cursor) => lake.list(SPILLS, { cursor })),
    async ({ path, metadata }) => {
      if (metadata.streams?.split(' ').includes(stream)) await lake.remove(path);
    },
    { concurrency: 6 }
  );
}
