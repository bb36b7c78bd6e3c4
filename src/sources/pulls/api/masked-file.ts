// Keeps a pull's secret out of a download as it streams. In plain text a mark takes its place. Any
// other file would be damaged by that, so it is refused.

import { hasCode, type LakegateError } from '../../../base/errors/error.ts';
import { codingOfFile } from '../../../formats/compression/layers.ts';
import { containerOf } from '../../../formats/compression/signature.ts';
import { inspect, type Look } from '../../../formats/content/inspect.ts';
import { badResponse } from '../steps/retry.ts';
import { CONTEXT_BYTES, certain, type Echo, type Mask, marked, secretEchoed } from './mask.ts';

type Check = (echoes: readonly Echo[]) => void;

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
  { head, name }: { head: Uint8Array; name: string },
  mask: Mask,
  onMasked: () => void
): AsyncGenerator<Uint8Array> {
  if (mask.longest === 0) return yield* chunks;
  const coding = codingOfFile(name, head);
  if (coding === undefined && containerOf(head) === undefined && !head.includes(0)) {
    const search = new Search(mask, (echoes) => certain(echoes) && onMasked());
    for await (const chunk of chunks) yield search.push(chunk, false);
    yield search.push(new Uint8Array(), true);
    return;
  }
  const look = (): Look => {
    const search = new Search(mask, () => {
      throw secretEchoed(
        "The file holds the pull's secret and, as it is not plain text, cannot be stored without it. Ask the source for an uncompressed file in UTF-8"
      );
    });
    // Without its zeros, UTF-16 spells a secret as UTF-8 does.
    return (bytes, isLast) =>
      search.push(bytes.includes(0) ? bytes.filter(Boolean) : bytes, isLast);
  };
  try {
    yield* inspect(chunks, coding, look);
  } catch (error) {
    const isUnreadable = hasCode(error, 'invalid_compression', 'unsupported_compression');
    throw isUnreadable ? badResponse((error as LakegateError).message) : error;
  }
}
