import { LakegateError } from '../../base/errors/error.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { canonicalize } from '../../canonical/index.ts';
import { CHUNK_BYTES } from '../content/source.ts';
import type { Decoded, Excerpt } from '../decoded.ts';
import type { DecodeContext, Payload } from '../payload.ts';
import { gather } from '../records/gather.ts';
import { MAX_RECORD_BYTES, XML_WORKING_FACTOR } from '../records/window.ts';
import { readXml, startOfXml, type XmlCursor, type XmlWindow } from '../records/xml.ts';
import { escaped, START } from './scan.ts';

/** Decodes a whole body. Where `xml.records` names the root, that is one document. */
export async function decodeXml(payload: Payload, context: DecodeContext): Promise<Decoded> {
  const { start, cursor } = startOfXml(payload.bytes, context);
  const bytes = bufferOf(payload.bytes).subarray(start);
  async function* claimed(): AsyncGenerator<XmlWindow> {
    for (const step of stepsOf(cursor, bytes)) {
      if (typeof step !== 'number') yield step;
      else await payload.reserve(payload.bytes.length + XML_WORKING_FACTOR * step);
    }
  }
  const gathered = await gather(claimed(), payload.limits.maxBytes);
  if (cursor.plan.records.lastIndexOf('/') > 0) {
    return { ...gathered, format: 'xml', excerpt: (lines) => excerptOf(cursor, bytes, lines) };
  }
  const [fault] = gathered.rejected;
  if (fault) throw new LakegateError(fault.code, fault.message);
  const value = canonicalize(gathered.value, await payload.reserveKernel(gathered.value.length, 0));
  return { kind: 'document', format: 'xml', extension: 'json', stored: value, value };
}

/** Gives each window, and before it the number of bytes that it is read from. */
function* stepsOf(first: XmlCursor, bytes: Buffer): Generator<number | XmlWindow> {
  let [cursor, rest, size] = [first, bytes, CHUNK_BYTES];
  for (let isDone = false; !isDone; ) {
    yield Math.min(size, rest.length, MAX_RECORD_BYTES);
    const isLast = size >= rest.length;
    const window = readXml(cursor, rest.subarray(0, size), isLast);
    yield window;
    [cursor, rest] = [window.cursor, rest.subarray(window.consumed)];
    size = window.consumed > 0 ? CHUNK_BYTES : 2 * size;
    isDone = isLast && rest.length === 0;
  }
}

/** The records as sent, inside the elements and under the entities that they need. */
function excerptOf(cursor: XmlCursor, bytes: Buffer, lines: readonly number[]): Excerpt {
  const wanted = new Set(lines);
  const parts: Buffer[] = [];
  let [open, place, line] = [START.open ?? [], START, 1];
  const moveInto = (next: typeof open): string => {
    const differs = open.findIndex(({ tag }, depth) => tag !== next[depth]?.tag);
    const shared = differs < 0 ? open.length : differs;
    const ends = open.slice(shared).map(({ name }) => `</${name}>`);
    open = next;
    return [...ends.reverse(), ...next.slice(shared).map(({ tag }) => tag)].join('');
  };
  for (const step of stepsOf(cursor, bytes)) {
    if (typeof step === 'number') continue;
    place = step.cursor.place;
    for (const { text, within } of step.sent) {
      if (wanted.has(line++)) parts.push(Buffer.from(`${moveInto(within)}\n${text}`));
    }
    if (parts.length === wanted.size) break;
  }
  const entities = place.entities.map(
    ([name, text]) => `<!ENTITY ${name} "${text.replace(/["%]/g, escaped)}">`
  );
  const doctype = entities.length > 0 ? `<!DOCTYPE ${open[0]?.name} [${entities.join('')}]>` : '';
  const prolog = `<?xml version="${place.version ?? '1.0'}" encoding="UTF-8"?>${doctype}\n`;
  const body = Buffer.concat([Buffer.from(prolog), ...parts, Buffer.from(`\n${moveInto([])}\n`)]);
  return { body, contentType: 'application/xml' };
}
