import pMap from 'p-map';
import { LakegateError } from '../../../base/errors/error.ts';
import type { Lake, ReadOptions } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Advance } from '../../../pipeline/runtime.ts';

const SPILLS = 'system/diffs/';
export const LIFETIME_MS = 6 * 60 * 60_000;
const REMOVALS_A_STEP = 500;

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

/** Removes the expired files. Names start with their time, so the oldest are listed first. */
export const advance: Advance = async ({ lake, now }) => {
  const { items, cursor } = await lake.list(SPILLS, { limit: REMOVALS_A_STEP });
  const lifeLeft = ({ path }: { path: string }): number =>
    Number.parseInt(path.slice(SPILLS.length), 10) + LIFETIME_MS - now().getTime();
  const over = items.filter((blob) => lifeLeft(blob) < 0);
  await pMap(over, ({ path }) => lake.remove(path), { concurrency: 6 });
  const kept = items.find((blob) => !over.includes(blob) && lifeLeft(blob) < 2 * LIFETIME_MS);
  if (kept) return { done: false, waitMs: Math.max(lifeLeft(kept), 0) + 1000 };
  return cursor !== undefined && over.length > 0 ? { done: false } : { done: true };
};

export async function removeSpillsOf(lake: Lake, stream: Stream): Promise<void> {
  await pMap(
    everyItem((cursor) => lake.list(SPILLS, { cursor })),
    async ({ path, metadata }) => {
      if (metadata.streams?.split(' ').includes(stream)) await lake.remove(path);
    },
    { concurrency: 6 }
  );
}
