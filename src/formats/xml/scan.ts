// A parser's state cannot be stored. So each window has a parser of its own, which is first shown the
// start tags that are still open, and a window ends only at a tag that lies outside any record.

import { SaxesParser, type SaxesTagNS } from 'saxes';
import type { ErrorCode } from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';
import { MAX_RECORD_BYTES } from '../records/window.ts';
import { entitiesIn, expander, type Fail } from './entities.ts';
import { namer, RecordBuilder, type XmlPlan } from './record.ts';

const MAX_DEPTH = 100;
const MAX_ATTRIBUTES = 1000;
/** An element's path is built and compared, so a long one would slow each of its children. */
const MAX_PATH_LENGTH = 4096;
const MAX_OPEN_LENGTH = 64 * 1024;
/** Entities may add this much, and so many times the text that has been read. */
const EXPANSION = { length: 2 ** 20, factor: 5 };
const SLICE_LENGTH = 16 * 1024;
const ENOUGH_JSON_LENGTH = 256 * 1024;

/** With seven handlers V8 keeps a plain parser as a slow dictionary. A subclass has room for them. */
class Parser extends SaxesParser<{ xmlns: true }> {}

export interface OpenElement {
  /** As it is written, with its prefix. */
  readonly name: string;
  /** Its start tag, with no attributes but those that declare namespaces. */
  readonly tag: string;
  readonly path: string;
}

/** A place between two tags, as plain JSON. */
export interface Place {
  /** Unset before the root, and empty after it. */
  readonly open?: readonly OpenElement[] | undefined;
  readonly line: number;
  readonly column: number;
  readonly version?: string | undefined;
  readonly entities: readonly (readonly [name: string, text: string])[];
  /** How many characters lie before it, and how many entities have added. */
  readonly read: number;
  readonly expanded: number;
  /** The first element that is no record and leads to none. */
  readonly other?: string | undefined;
}

export const START: Place = { line: 1, column: 0, entities: [], read: 0, expanded: 0 };

export interface XmlRecord {
  readonly json: string;
  readonly fault: string | undefined;
  readonly line: number;
  /** As it was sent. */
  readonly text: string;
  readonly within: readonly OpenElement[];
}

export interface Scanned {
  readonly records: readonly XmlRecord[];
  readonly place: Place;
}

export const escaped = (value: string): string =>
  value.replace(/[&<"%\t\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Reads the whole records at the start of a text that follows `from`. */
export function scan(plan: XmlPlan, from: Place, text: string, isLast: boolean): Scanned {
  const parser = new Parser({ xmlns: true });
  const [builder, nameOf] = [new RecordBuilder(plan), namer(plan)];
  const records: XmlRecord[] = [];
  let { open = [], version, entities, expanded, other } = from;
  let place = from;
  let [start, startLine, attributes, jsonLength] = [0, 0, 0, 0];

  const declaration = version ? `<?xml version="${version}"?>` : '';
  const before = from.open ? declaration + (open.map(({ tag }) => tag).join('') || '<a/>') : '';
  parser.write(before);
  parser.line = from.line;
  parser.column = from.column;
  const offset = (): number => parser.position - before.length;

  function refuse(code: ErrorCode, what: string): never {
    const { line, column } = parser;
    const message = `${what.replace(/\. |$/, ` at line ${line}, column ${column}$&`)}.`;
    throw new LakegateError(code, message, { line, column });
  }
  const fail: Fail = (what) => refuse('invalid_xml', what);

  function declareEntities(): void {
    const expand = expander(entities, (what) => refuse('xml_entity_refused', what));
    const textOf = (name: string): string => {
      const value = expand(name);
      expanded += value.length;
      const most = EXPANSION.length + EXPANSION.factor * (from.read + offset());
      if (expanded <= most && expanded - place.expanded <= MAX_RECORD_BYTES) return value;
      return refuse('xml_entity_refused', 'Entities expand to too much text. Write them out');
    };
    for (const [name] of entities) {
      Object.defineProperty(parser.ENTITIES, name, { get: () => textOf(name) });
    }
  }

  function mayEndHere(): void {
    const { line, column } = parser;
    place = { open, line, column, version, entities, expanded, other, read: from.read + offset() };
  }

  function openOutside(tag: SaxesTagNS, path: string): void {
    const declared = Object.entries(tag.ns).map(
      ([prefix, uri]) => ` xmlns${prefix && ':'}${prefix}="${escaped(uri)}"`
    );
    if (!plan.records.startsWith(`${path}/`)) other ??= path;
    open = [...open, { name: tag.name, tag: `<${tag.name}${declared.join('')}>`, path }];
    if (open.reduce((sum, each) => sum + each.tag.length, 0) > MAX_OPEN_LENGTH) {
      fail(`The names and namespaces of open elements pass ${MAX_OPEN_LENGTH} characters`);
    }
    if (!tag.isSelfClosing) mayEndHere();
  }

  declareEntities();
  parser.on('error', ({ message }) => {
    const what = message.replace(/^\d+:\d+: |\.$/g, '').slice(0, 200);
    if (what !== 'undefined entity') fail(`The XML is not well-formed. The parser found: ${what}`);
    const advice = 'Nothing is fetched, so write its text out, and an ampersand as &amp;';
    refuse('xml_entity_refused', `An entity is external or not declared. ${advice}`);
  });
  parser.on('doctype', (doctype) => {
    entities = entitiesIn(doctype, (what) => refuse('xml_entity_refused', what));
    declareEntities();
  });
  parser.on('attribute', () => {
    if (++attributes > MAX_ATTRIBUTES) fail(`A tag has more than ${MAX_ATTRIBUTES} attributes`);
  });
  parser.on('text', (value) => builder.text(value));
  parser.on('cdata', (value) => builder.text(value));
  parser.on('opentag', (tag) => {
    attributes = 0;
    if (open.length + builder.depth >= MAX_DEPTH) fail(`Elements nest more than ${MAX_DEPTH} deep`);
    const pathLength = (open.at(-1)?.path.length ?? 0) + builder.pathLength + tag.local.length;
    if (pathLength >= MAX_PATH_LENGTH)
      fail(`The path of an element passes ${MAX_PATH_LENGTH} characters`);
    if (builder.depth === 0) {
      version ??= parser.xmlDecl.version;
      const path = `${open.at(-1)?.path ?? ''}/${nameOf(tag)}`;
      if (path !== plan.records) return openOutside(tag, path);
      [start, startLine] = [text.lastIndexOf('<', offset() - 1), parser.line];
    }
    builder.open(tag);
  });
  parser.on('closetag', () => {
    if (builder.depth === 0) open = open.slice(0, -1);
    else {
      const json = builder.close();
      if (json === undefined) return;
      const sent = text.slice(start, offset());
      records.push({ json, fault: builder.fault, line: startLine, text: sent, within: open });
      jsonLength += json.length;
    }
    mayEndHere();
  });

  let at = 0;
  for (; at < text.length && jsonLength < ENOUGH_JSON_LENGTH; at += SLICE_LENGTH) {
    parser.write(text.slice(at, at + SLICE_LENGTH));
  }
  if (!isLast || at < text.length) return { records, place };
  parser.close();
  return { records, place: { ...place, read: from.read + text.length } };
}
