import { MIB } from '../../base/units.ts';
import type { Chunks } from '../content/source.ts';
import { textCell } from '../csv/cells/sheet.ts';
import { broken, MAX_HELD_LENGTH, PLAIN_TEXT, parsePart, tooLarge, unescaped } from './xml.ts';

/** In UTF-8, with four bytes more for each string. More would not fit beside the rest of a step. */
export const MAX_STRINGS_BYTES = 32 * MIB;

const USUAL = new RegExp(`<si><t(?: xml:space="preserve")?>(${PLAIN_TEXT})</t></si>`, 'y');

/**
 * The texts that cells name by number. Any cell may name any, so all are held: outside the heap, in
 * one buffer that has the texts at its start and their offsets at its end.
 */
export class SharedStrings {
  readonly #bytes: Buffer;
  readonly #words: Uint32Array;
  #count = 0;
  #length = 0;

  /** In bytes. */
  constructor(capacity: number) {
    this.#words = new Uint32Array(Math.ceil(capacity / 4));
    this.#bytes = Buffer.from(this.#words.buffer);
  }

  async read(part: Chunks): Promise<void> {
    let [value, isText, isPhonetic] = ['', false, false];
    await parsePart(part, {
      bypass: { after: '</si>', read: (xml, from) => this.#readUsual(xml, from) },
      open(name): void {
        isText = name === 't' && !isPhonetic;
        if (name === 'rPh') isPhonetic = true;
      },
      text(text): void {
        if (isText) value += text;
        if (value.length > MAX_HELD_LENGTH) throw tooLarge('a text of more than 4 MiB');
      },
      close: (name) => {
        isText = false;
        if (name === 'rPh') isPhonetic = false;
        if (name !== 'si') return;
        this.#add(textCell(unescaped(value)));
        value = '';
      },
    });
  }

  at(index: number): string {
    if (!(Number.isInteger(index) && index >= 0 && index < this.#count)) {
      throw broken('a cell names a text that is missing');
    }
    const word = this.#words.length - 1 - index;
    return this.#bytes.toString('utf8', this.#words[word + 1] ?? 0, this.#words[word]);
  }

  #readUsual(xml: string, from: number): number {
    for (let at = from; ; at = USUAL.lastIndex) {
      USUAL.lastIndex = at;
      const text = USUAL.exec(xml)?.[1];
      if (text === undefined) return at;
      this.#add(textCell(unescaped(text)));
    }
  }

  #add(text: string): void {
    const word = this.#words.length - ++this.#count;
    const room = 4 * word - this.#length;
    if (3 * text.length > room && Buffer.byteLength(text) > room) {
      throw tooLarge(`more than ${MAX_STRINGS_BYTES} bytes of distinct text`);
    }
    this.#length += this.#bytes.write(text, this.#length);
    this.#words[word] = this.#length;
  }
}
