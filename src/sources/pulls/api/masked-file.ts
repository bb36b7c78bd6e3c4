// Keeps a pull's secret out of a download as it streams. In plain text a mark takes its place. Any
// other file would be damaged by that, so it is refused.

import { Gunzip, Unzip, UnzipInflate } from 'fflate';
import { containerOf } from '../../../formats/compression/signature.ts';
import { badResponse } from '../steps/setback.ts';
import { CONTEXT_BYTES, certain, type Echo, type Mask, marked, secretEchoed } from './mask.ts';

/** Deflate grows at most about a thousandfold, so this bounds what one slice inflates to. */
const SLICE_BYTES = 4096;

type Check = (echoes: readonly Echo[]) => void;
type Push = (chunk: Uint8Array, isLast: boolean) => void;

/** Holds back the end of each chunk, where an echo may have begun. */
class Search {
  #held: Uint8Array = new Uint8Array();
  /** So many of the held bytes have been given already, and are kept as context. */
  #given = 0;

  constructor(
    private readonly mask: Mask,
    private readonly check: Check
  ) {}

  push(chunk: Uint8Array, isLast: boolean): Uint8Array {
    const bytes = Buffer.concat([this.#held, chunk]);
    const sure = isLast ? bytes.length : bytes.length - this.mask.longest - 1;
    const echoes = this.mask.echoesIn(bytes, this.#given).filter(({ start }) => start < sure);
    if (echoes.length > 0) this.check(echoes);
    const end = Math.max(this.#given, sure, echoes.at(-1)?.end ?? 0);
    const ready = marked(bytes.subarray(0, end), echoes, this.#given);
    this.#given = Math.min(end, CONTEXT_BYTES);
    this.#held = bytes.subarray(end - this.#given);
    return ready;
  }
}

/** `head` is the start of `chunks`. Throws before the end if the file must not be stored. */
export async function* maskedFile(
  chunks: AsyncIterable<Uint8Array>,
  head: Uint8Array,
  mask: Mask,
  onMasked: () => void
): AsyncGenerator<Uint8Array> {
  if (mask.longest === 0) return yield* chunks;
  if (containerOf(head) === undefined && !head.includes(0)) {
    const search = new Search(mask, (echoes) => certain(echoes) && onMasked());
    for await (const chunk of chunks) yield search.push(chunk, false);
    yield search.push(new Uint8Array(), true);
    return;
  }
  const inspect = inspectorOf(head, mask);
  for await (const chunk of chunks) {
    inspect(chunk, false);
    yield chunk;
  }
  inspect(new Uint8Array(), true);
}

function inspectorOf(head: Uint8Array, mask: Mask): Push {
  let isEchoed = false;
  const searching = (): Push => {
    const search = new Search(mask, () => {
      isEchoed = true;
    });
    // Without its zeros, UTF-16 spells a secret as UTF-8 does.
    return (bytes, isLast) =>
      search.push(bytes.includes(0) ? bytes.filter(Boolean) : bytes, isLast);
  };
  const container = containerOf(head);
  if (container && container !== 'gzip' && container !== 'zip') {
    throw badResponse(`The file is ${container}, which a batch does not read. Use gzip or zip.`);
  }
  const content = searching();
  const inspect = container ? inflating(container, (bytes) => content(bytes, false)) : content;
  return (chunk, isLast) => {
    inspect(chunk, isLast);
    if (container && isLast) content(chunk, true);
    if (!isEchoed) return;
    throw secretEchoed(
      "The file holds the pull's secret and, as it is not plain text, cannot be stored without it. Ask the source for an uncompressed file in UTF-8"
    );
  };
}

function inflating(container: 'gzip' | 'zip', onContent: (bytes: Uint8Array) => void): Push {
  const unzip = new Unzip((file) => {
    file.ondata = (error, bytes) => {
      if (error) throw error;
      onContent(bytes);
    };
    file.start();
  });
  unzip.register(UnzipInflate);
  const inflater = container === 'zip' ? unzip : new Gunzip(onContent);
  let isPadding = false;
  return (chunk, isLast) => {
    for (let at = 0; at < chunk.length || (isLast && at === 0); at += SLICE_BYTES) {
      const slice = chunk.subarray(at, at + SLICE_BYTES);
      try {
        if (!isPadding) inflater.push(slice, isLast);
      } catch {
        // Some tools pad a gzip file with zeros. Its batch checks that nothing else follows.
        isPadding = container === 'gzip' && slice.at(-1) === 0;
        if (!isPadding) throw badResponse(`The ${container} file is damaged or cut short.`);
      }
    }
  };
}
