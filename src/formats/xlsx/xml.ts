// The XML of a workbook's parts.

import { isUtf8 } from 'node:buffer';
import { SaxesParser } from 'saxes';
import { LakegateError } from '../../base/errors/error.ts';
import { MIB } from '../../base/units.ts';
import type { Chunks } from '../content/source.ts';
import { wholeCharacters } from '../csv/plan/plan.ts';

export type Attributes = Readonly<Record<string, string | undefined>>;

/** Names come without their prefix, which some writers use and Excel does not. */
export interface Handlers {
  open(name: string, attributes: Attributes, qualifiedName: string): void;
  close?(name: string): void;
  text?(text: string): void;
  /** Reads the usual children of the root past the parser, and gives where it has stopped. */
  bypass?: { readonly after: string; read(xml: string, from: number): number };
}

/** The most XML that is held at once: a row, a shared string or one tag. */
export const MAX_HELD_LENGTH = 4 * MIB;
const MAX_DEPTH = 64;

export function broken(fault: string): LakegateError {
  const message = `The workbook is damaged: ${fault}. Open it in Excel and save it again.`;
  return new LakegateError('invalid_workbook', message);
}

export function tooLarge(what: string): LakegateError {
  const message = `The workbook has ${what}. Split it, or save the sheet as CSV.`;
  return new LakegateError('payload_too_large', message);
}

/** A pattern for text that XML takes as it stands. */
export const PLAIN_TEXT = '[^<>&\\x00-\\x1f\\ufffe\\uffff]*';

export function upToEndOf(tag: string, xml: string): string {
  const found = xml.indexOf(tag);
  return found < 0 ? xml : xml.slice(0, found + tag.length);
}

export const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

/** It knows no entities but XML's own five, so it fetches and expands nothing. */
export function parserOf({ open, close, text }: Handlers): SaxesParser {
  const parser = new SaxesParser({ position: false });
  let depth = 0;
  parser.on('error', () => {
    throw broken('a part of it is not well-formed XML');
  });
  parser.on('opentag', ({ name, attributes }) => {
    if (++depth > MAX_DEPTH) throw broken('its XML is nested too deeply');
    open(localName(name), attributes as Attributes, name);
  });
  parser.on('closetag', ({ name }) => {
    depth--;
    close?.(localName(name));
  });
  if (text) {
    parser.on('text', text);
    parser.on('cdata', text);
  }
  return parser;
}

/** The text of `held` and then `chunk`, and the bytes of a last character that may lack its end. */
export function decodeOn(held: Uint8Array, chunk?: Uint8Array): [text: string, held: Uint8Array] {
  const bytes = held.length > 0 || !chunk ? Buffer.concat(chunk ? [held, chunk] : [held]) : chunk;
  const whole = chunk ? wholeCharacters(bytes) : bytes;
  const buffer = Buffer.from(whole.buffer, whole.byteOffset, whole.length);
  if (!isUtf8(buffer)) throw broken('a part of it is not UTF-8');
  return [buffer.toString(), new Uint8Array(bytes.subarray(whole.length))];
}

/** Reads a whole part. */
export async function parsePart(part: Chunks, handlers: Handlers): Promise<void> {
  const { bypass } = handlers;
  let [tagged, written, depth] = [0, 0, 0];
  const parser = parserOf({
    ...handlers,
    open(name, attributes, qualifiedName): void {
      tagged = parser.position;
      depth++;
      handlers.open(name, attributes, qualifiedName);
    },
    close(name): void {
      tagged = parser.position;
      depth--;
      handlers.close?.(name);
    },
  });
  try {
    for (let held: Uint8Array = new Uint8Array(), text = ''; ; ) {
      const chunk = await part.next();
      [text, held] = decodeOn(held, chunk);
      for (let at = 0; at < text.length; ) {
        if (bypass && depth === 1 && tagged === written) at = bypass.read(text, at);
        const slice = bypass ? upToEndOf(bypass.after, text.slice(at)) : text;
        parser.write(slice);
        at += slice.length;
        written += slice.length;
      }
      if (written - tagged > MAX_HELD_LENGTH) throw tooLarge('a text of more than 4 MiB');
      if (chunk === undefined) break;
    }
    parser.close();
  } finally {
    part.close?.();
  }
}

/** ECMA-376 spells what XML cannot hold as `_x000D_`, and that spelling itself as `_x005F_x000D_`. */
export function unescaped(text: string): string {
  if (!text.includes('_x')) return text;
  const plain = text.replace(/_x([\dA-Fa-f]{4})_/g, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16))
  );
  return /\p{Cs}/u.test(plain) ? text : plain;
}
