import { ByteWriter } from 'hyparquet-writer';
import { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js';
import { unconvertMinMax } from 'hyparquet-writer/src/unconvert.js';
import { MIB } from '../../../base/units.ts';
import { BACKSLASH, QUOTE } from '../../../canonical/ascii.ts';
import { endOfString } from '../../../canonical/walk.ts';
import { type Bounds, bitWidthOf, Chunk, type Leaf, type Workspace } from './chunk.ts';
import { largePageOf, pageOf } from './pages.ts';

/** A longer value is never copied whole. */
const LARGE_BYTES = 2 * MIB;
const SLICE_BYTES = MIB / 4;
const RECORDS_PAGE_BYTES = MIB / 2;
/** From this length, a native copy repays the view that it needs. */
const LONG_COPY_BYTES = 64;
/** Longer values seldom repeat, and gzip finds it where they do. */
const MAX_ENTRY_BYTES = 16_384;
/** Values that share a hash must not make a look-up slow. Past this, a value is entered again. */
const MAX_PROBES = 32;

/** For each letter after a backslash, the byte that it stands for. */
const ESCAPED = Uint8Array.from({ length: 128 }, (_, letter) => {
  const index = 'btn.fr'.indexOf(String.fromCharCode(letter));
  return index < 0 ? letter : 8 + index;
});
const LETTER_U = 0x75;

const unescaped = new Uint8Array(MAX_ENTRY_BYTES);

/** The distinct values of a chunk, laid out as its dictionary page. */
class Dictionary {
  readonly page = new ByteWriter(64);
  /** Where each entry's length stands in the page. */
  readonly offsets: number[] = [];
  readonly #hashes: number[] = [];
  /** Open addressing. A slot holds an index plus one. */
  #slots: number[] = [0, 0, 0, 0, 0, 0, 0, 0];

  /** The value's index, which is the last one if it is new. */
  enter(bytes: Uint8Array, start: number, end: number): number {
    const hash = hashOf(bytes, start, end);
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = hash & mask;
    for (let probes = 0; slots[slot] !== 0 && probes < MAX_PROBES; probes++) {
      const index = (slots[slot] as number) - 1;
      if (this.#hashes[index] === hash && this.#holds(index, bytes, start, end)) return index;
      slot = (slot + 1) & mask;
    }
    this.#hashes.push(hash);
    const count = this.offsets.push(this.page.index);
    appendValue(this.page, bytes, start, end);
    slots[slot] = count;
    if (count * 2 > mask) this.#grow();
    return count - 1;
  }

  #holds(index: number, bytes: Uint8Array, start: number, end: number): boolean {
    const { view } = this.page;
    const offset = this.offsets[index] as number;
    if (view.getUint32(offset, true) !== end - start) return false;
    const shift = offset + 4 - start;
    let at = start;
    for (; at + 4 <= end; at += 4) {
      if (view.getInt32(at + shift, true) !== wordAt(bytes, at)) return false;
    }
    for (; at < end; at++) if (view.getUint8(at + shift) !== bytes[at]) return false;
    return true;
  }

  #grow(): void {
    const slots = new Array<number>(this.#slots.length * 4).fill(0);
    const mask = slots.length - 1;
    for (const [index, hash] of this.#hashes.entries()) {
      let slot = hash & mask;
      for (let probes = 0; slots[slot] !== 0 && probes < MAX_PROBES; probes++) {
        slot = (slot + 1) & mask;
      }
      slots[slot] = index + 1;
    }
    this.#slots = slots;
  }
}

export interface TextOptions {
  /** The length at which the bounds are cut. With 0 there are none. */
  readonly boundBytes: number;
  /** It holds whole records, which do not repeat, and which compress well only side by side. */
  readonly isRecords?: boolean;
}

/** Text, as indexes into a dictionary until that has the size of a page, and plain from there. */
export class TextChunk extends Chunk {
  #dictionary: Dictionary | undefined;
  readonly #indexes: number[] = [];
  readonly #boundBytes: number;
  readonly #isRecords: boolean;
  /** Each is at most one byte longer than a bound, which shows that it must be cut. */
  #min: Uint8Array | undefined;
  #max: Uint8Array | undefined;

  constructor(leaf: Leaf, workspace: Workspace, { boundBytes, isRecords = false }: TextOptions) {
    super(leaf, workspace);
    this.#boundBytes = boundBytes;
    this.#isRecords = isRecords;
    if (!isRecords) {
      this.#dictionary = new Dictionary();
      this.encoding = 'PLAIN_DICTIONARY';
    }
  }

  /** Adds the text of the canonical JSON string at `start`, and returns where that ends. */
  addString(json: Uint8Array, start: number, repetition: number): number {
    let at = start + 1;
    while (at < json.length && json[at] !== QUOTE && json[at] !== BACKSLASH) at++;
    if (json[at] !== BACKSLASH) {
      this.add(json, start + 1, at, repetition);
      return at + 1;
    }
    const end = endOfString(json, start) - 1;
    const size = end - start - 1;
    if (size > LARGE_BYTES) this.#addLarge(() => unescapedSlices(json, start + 1, end), repetition);
    else {
      const text = size <= unescaped.length ? unescaped : new Uint8Array(size);
      this.add(text, 0, unescapeInto(text, json, start + 1, end), repetition);
    }
    return end + 1;
  }

  /** A large value is read again when the file is put together. */
  add(bytes: Uint8Array, start: number, end: number, repetition: number, times = 1): void {
    if (end - start > LARGE_BYTES) {
      for (let done = 0; done < times; done++) {
        this.#addLarge(() => slicesOf(bytes, start, end), repetition);
      }
      return;
    }
    if (this.#dictionary) {
      const isFull = this.#dictionary.page.index >= this.pageBytes;
      if (isFull || end - start > MAX_ENTRY_BYTES) this.#endDictionary();
    }
    const dictionary = this.#dictionary;
    const known = dictionary?.offsets.length ?? 0;
    const index = dictionary?.enter(bytes, start, end) ?? 0;
    if (index === known) this.#widenBounds(bytes, start, end);
    for (let done = 0; done < times; done++) {
      this.beginValue(repetition);
      if (dictionary) this.#indexes.push(index);
      else appendValue(this.values, bytes, start, end);
    }
  }

  bounds(): Bounds | undefined {
    if (!this.#min || !this.#max) return undefined;
    const length = this.#boundBytes;
    const min = unconvertMinMax(this.#min, this.leaf.element, false, length) as Uint8Array;
    const max = unconvertMinMax(this.#max, this.leaf.element, true, length) as Uint8Array;
    // No short text is above one that starts with nothing but the last code point.
    if (max.length > length) return undefined;
    return { min, max, isCut: this.#min.length > length || this.#max.length > length };
  }

  protected override get pageBytes(): number {
    return this.#isRecords ? RECORDS_PAGE_BYTES : super.pageBytes;
  }

  protected override heldBytes(): number {
    return this.values.index + (this.#dictionary?.page.index ?? 0) + this.#indexes.length;
  }

  protected override endLastPage(): void {
    this.#endDictionary();
    this.endPage();
  }

  protected override moveValuesTo(page: ByteWriter, count: number): void {
    if (!this.#dictionary || count === 0) {
      super.moveValuesTo(page, count);
      return;
    }
    const width = Math.max(1, bitWidthOf(this.#dictionary.offsets.length - 1));
    page.appendUint8(width);
    writeRleBitPackedHybrid(page, this.#indexes, width);
    this.#indexes.length = 0;
  }

  #endDictionary(): void {
    const dictionary = this.#dictionary;
    if (!dictionary) return;
    const entries = dictionary.page.getBytes();
    const count = dictionary.offsets.length;
    if (count === 0 || (this.pages.length === 0 && count === this.valueCount)) {
      // No value has come twice, so the entries are the plain page.
      this.values.appendBytes(entries);
      this.#indexes.length = 0;
    } else {
      this.endPage();
      const header = { num_values: count, encoding: this.encoding };
      const kind = { type: 'DICTIONARY_PAGE', dictionary_page_header: header } as const;
      this.dictionaryPage = pageOf(kind, entries, this.codec);
    }
    this.#dictionary = undefined;
    this.encoding = 'PLAIN';
  }

  #addLarge(slices: () => Iterable<Uint8Array>, repetition: number): void {
    this.endLastPage();
    let size = 0;
    for (const slice of slices()) {
      if (size === 0) this.#widenBounds(slice, 0, slice.length);
      size += slice.length;
    }
    this.beginValue(repetition);
    const kind = this.takeLevels();
    this.workspace.page.appendUint32(size);
    const head = this.workspace.page.getBytes().slice();
    this.pages.push(
      largePageOf(kind, function* () {
        yield head;
        yield* slices();
      })
    );
  }

  #widenBounds(bytes: Uint8Array, start: number, end: number): void {
    if (this.#boundBytes === 0) return;
    const cut = Math.min(end, start + this.#boundBytes + 1);
    if (!this.#min || compare(bytes, start, cut, this.#min) < 0) {
      this.#min = copyOf(bytes, start, cut);
    }
    if (!this.#max || compare(bytes, start, cut, this.#max) > 0) {
      this.#max = copyOf(bytes, start, cut);
    }
  }
}

/** A Buffer's own `slice` would give a view. */
const copyOf = (bytes: Uint8Array, start: number, end: number): Uint8Array => {
  const copy = new Uint8Array(end - start);
  for (let at = start; at < end; at++) copy[at - start] = bytes[at] as number;
  return copy;
};

function compare(bytes: Uint8Array, start: number, end: number, other: Uint8Array): number {
  const shared = Math.min(end - start, other.length);
  for (let at = 0; at < shared; at++) {
    const difference = (bytes[start + at] as number) - (other[at] as number);
    if (difference !== 0) return difference;
  }
  return end - start - other.length;
}

const wordAt = (bytes: Uint8Array, at: number): number =>
  (bytes[at] as number) |
  ((bytes[at + 1] as number) << 8) |
  ((bytes[at + 2] as number) << 16) |
  ((bytes[at + 3] as number) << 24);

/** Of 30 bits, which V8 holds without a box. */
export function hashOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = end - start;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    hash = Math.imul(hash ^ (hash >>> 15) ^ wordAt(bytes, at), 0x9e3779b1);
  }
  for (; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x9e3779b1);
  return Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> 2;
}

function appendValue(target: ByteWriter, bytes: Uint8Array, start: number, end: number): void {
  target.appendUint32(end - start);
  if (end - start >= LONG_COPY_BYTES) {
    target.appendBytes(end - start === bytes.length ? bytes : bytes.subarray(start, end));
    return;
  }
  target.ensure(end - start);
  const { view } = target;
  const shift = target.index - start;
  for (let at = start; at < end; at++) view.setUint8(at + shift, bytes[at] as number);
  target.index += end - start;
}

/** Returns the length of the text. Canonical JSON escapes by number only control characters. */
function unescapeInto(text: Uint8Array, json: Uint8Array, start: number, end: number): number {
  let length = 0;
  for (let at = start; at < end; at++) {
    let byte = json[at] as number;
    if (byte === BACKSLASH && json[at + 1] === LETTER_U) {
      byte = Number.parseInt(String.fromCharCode(json[at + 4] ?? 0, json[at + 5] ?? 0), 16);
      at += 5;
    } else if (byte === BACKSLASH) byte = ESCAPED[json[++at] as number] as number;
    text[length++] = byte;
  }
  return length;
}

function* slicesOf(bytes: Uint8Array, start: number, end: number): Generator<Uint8Array> {
  for (let at = start; at < end; at += SLICE_BYTES) {
    yield bytes.subarray(at, Math.min(end, at + SLICE_BYTES));
  }
}

/** Each slice overwrites the one before. */
function* unescapedSlices(json: Uint8Array, start: number, end: number): Generator<Uint8Array> {
  const text = new Uint8Array(SLICE_BYTES);
  for (let from = start, to = start; from < end; from = to) {
    for (const limit = Math.min(end, from + SLICE_BYTES); to < limit; ) {
      if (json[to] !== BACKSLASH) to++;
      else to += json[to + 1] === LETTER_U ? 6 : 2;
    }
    yield text.subarray(0, unescapeInto(text, json, from, to));
  }
}
