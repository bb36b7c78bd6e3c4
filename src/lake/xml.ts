// fast-xml-parser takes eight times the CPU on a listing, and takes a page that is cut short for a
// whole one. It also throws on metadata named `constructor`, so one blob would hide its whole folder.

import { SPACE } from '../canonical/ascii.ts';

export interface XmlElement {
  readonly name: string;
  /** As they are written. */
  readonly attributes: string;
  readonly children: XmlElement[];
  /** Up to the first child, still escaped. */
  readonly content: string;
}

const ENTITIES: Readonly<Record<string, string>> = {
  amp: '&',
  lt: '<',
  gt: '>',
  quot: '"',
  apos: "'",
};

/** Reads XML as Azure Storage writes it, with no comments or CDATA. Throws unless it is whole. */
export function parseXml(xml: string): XmlElement {
  const document: XmlElement = { name: '', attributes: '', children: [], content: '' };
  const parents: XmlElement[] = [];
  let open: XmlElement | undefined = document;
  for (let start = xml.indexOf('<'), next = 0; start >= 0 && open; start = next) {
    const end = xml.indexOf('>', start);
    if (end < 0) break;
    next = xml.indexOf('<', end);
    if (xml[start + 1] === '?') continue;
    if (xml[start + 1] === '/') {
      open = xml.slice(start + 2, end) === open.name ? parents.pop() : undefined;
      continue;
    }
    const isEmpty = xml[end - 1] === '/';
    const tagEnd = isEmpty ? end - 1 : end;
    let nameEnd = start + 1;
    while (nameEnd < tagEnd && xml.charCodeAt(nameEnd) > SPACE) nameEnd++;
    const element: XmlElement = {
      name: xml.slice(start + 1, nameEnd),
      attributes: xml.slice(nameEnd, tagEnd),
      children: [],
      content: isEmpty ? '' : xml.slice(end + 1, next),
    };
    open.children.push(element);
    if (isEmpty) continue;
    parents.push(open);
    open = element;
  }
  const [root] = document.children;
  if (open !== document || root === undefined) throw new SyntaxError('The XML is damaged');
  return root;
}

export function childOf(parent: XmlElement | undefined, name: string): XmlElement | undefined {
  return parent?.children.find((child) => child.name === name);
}

/** Empty for an element that is missing. */
export function textOf(element: XmlElement | undefined): string {
  // A copy, or each text that a caller keeps would keep the whole document in memory.
  const content = ` ${element?.content ?? ''}`.slice(1);
  if (!content.includes('&')) return content;
  return content.replace(
    /&(amp|lt|gt|quot|apos|#\w+);/g,
    (_, name: string) => ENTITIES[name] ?? String.fromCodePoint(Number(name.replace('#', '0')))
  );
}
