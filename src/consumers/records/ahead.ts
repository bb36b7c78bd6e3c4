import { Claim } from '../../base/memory.ts';
import { type OpenPiece, PIECE_BYTES } from './read.ts';

/** A Worker's connections. */
const CONNECTIONS = 6;
/** What a step may read in vain, if it ends just after a read that was slow. */
const MAX_AHEAD = 1000;

/** The most that the pieces hold which are being fetched or wait to be read. */
export const aheadBytes = (atOnce = CONNECTIONS): number => (atOnce + 1) * PIECE_BYTES;

export interface Opened<Entry> {
  readonly entry: Entry;
  readonly piece: OpenPiece;
}

interface Slot<Entry> {
  readonly opened: Promise<Opened<Entry>>;
  isFinished: boolean;
  bytes: number;
}

/**
 * Opens each entry's piece, several at once, and gives them in order. While one is slow or is tried
 * again, the other connections go on as far as the memory allows. `pMapIterable` can bound that only
 * by a count, which for pieces of a megabyte must be so low that each fault stops all reading.
 */
export async function* openAhead<Entry>(
  entries: Iterable<Entry> | AsyncIterable<Entry>,
  open: (entry: Entry) => Promise<OpenPiece>,
  atOnce = CONNECTIONS
): AsyncGenerator<Opened<Entry>> {
  const slots: Slot<Entry>[] = [];
  const running = new Set<Promise<void>>();
  const claim = new Claim();
  let held = 0;
  let hasFailed = false;

  const add = (opened: Promise<Opened<Entry>>): void => {
    const slot = { opened, isFinished: false, bytes: PIECE_BYTES };
    const finish = (bytes: number): void => {
      held += bytes - slot.bytes;
      claim.shrinkTo(held);
      Object.assign(slot, { isFinished: true, bytes });
      running.delete(finishing);
    };
    const finishing = opened.then(
      ({ piece }) => finish(piece.fetched),
      () => {
        hasFailed = true;
        finish(0);
      }
    );
    held += slot.bytes;
    running.add(finishing);
    slots.push(slot);
  };
  const hasRoom = (): boolean =>
    running.size < atOnce &&
    held + PIECE_BYTES <= aheadBytes(atOnce) &&
    slots.length < (slots[0]?.isFinished ? atOnce : MAX_AHEAD) &&
    // Reading ahead is not worth a wait for memory.
    claim.tryGrowTo(held + PIECE_BYTES);

  async function* handOverUntil(isDone: () => boolean): AsyncGenerator<Opened<Entry>> {
    for (let first = slots[0]; first && !isDone(); first = slots[0]) {
      if (first.isFinished) {
        const opened = await first.opened;
        slots.shift();
        held -= first.bytes;
        claim.shrinkTo(held);
        yield opened;
      } else await Promise.race(running);
    }
  }

  try {
    for await (const entry of entries) {
      await claim.growTo(held + PIECE_BYTES);
      add(open(entry).then((piece) => ({ entry, piece })));
      yield* handOverUntil(() => hasRoom() && !hasFailed);
    }
  } catch (thrown) {
    // Whatever failed, the pieces before it come first.
    add(Promise.reject(thrown));
  }
  yield* handOverUntil(() => false);
}
