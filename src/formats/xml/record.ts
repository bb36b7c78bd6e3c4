// The one mapping of XML to JSON, as docs/xml.md gives it.

import type { SaxesTagNS } from 'saxes';
import type { XmlSettings } from './settings.ts';
import { jsonOfText, memberShape, type Shape } from './shapes.ts';

const XMLNS = 'http://www.w3.org/2000/xmlns/';
const XSI = 'http://www.w3.org/2001/XMLSchema-instance';
const MAX_NAMES = 10_000;
const NOT_SPACE = /[^ \t\r\n]/;

export interface XmlPlan extends XmlSettings {
  readonly shapes: readonly Shape[];
}

export type Name = { readonly local: string; readonly uri: string };

/** A sender chooses its prefixes freely, so only the stream's own are kept. */
export function namer({ namespaces = {} }: Partial<XmlSettings>): (name: Name) => string {
  const prefixes = new Map(Object.entries(namespaces).map(([prefix, uri]) => [uri, prefix]));
  return ({ local, uri }) => (prefixes.has(uri) ? `${prefixes.get(uri)}:${local}` : local);
}

interface Member {
  readonly uri: string;
  readonly isList: boolean;
  /** Undefined until one has a value. */
  json: string | undefined;
}

interface Element {
  readonly path: string;
  readonly shape: Shape | undefined;
  /** Where its value goes. The record's own element has none. */
  readonly member: Member | undefined;
  members?: Map<string, Member>;
  text: string;
  hasChildren: boolean;
  isNil: boolean;
}

/** Takes the parser's events from a record's start tag to its end tag. */
export class RecordBuilder {
  /** Why the record that is being built has no place in the mapping. */
  fault: string | undefined;
  readonly #open: Element[] = [];
  readonly #nameOf: (name: Name) => string;
  readonly #lists: ReadonlySet<string> | undefined;

  constructor(private readonly plan: XmlPlan) {
    this.#nameOf = namer(plan);
    this.#lists = plan.lists && new Set(plan.lists);
  }

  get depth(): number {
    return this.#open.length;
  }

  get pathLength(): number {
    return this.#open.at(-1)?.path.length ?? 0;
  }

  open(tag: SaxesTagNS): void {
    const { shapes } = this.plan;
    const parent = this.#open.at(-1);
    let [path, shape] = ['', shapes[0]];
    let member: Member | undefined;
    if (parent) {
      const name = this.#nameOf(tag);
      path = `${parent.path}/${name}`;
      shape = memberShape(shapes, parent.shape, name);
      let isList = this.#lists?.has(path) ?? !(shape?.type || shape?.isObject);
      if (shape?.items !== undefined) [isList, shape] = [true, shapes[shape.items]];
      member = this.#member(parent, name, tag.uri, isList);
      parent.hasChildren = true;
    } else this.fault = undefined;
    const element: Element = { path, shape, member, text: '', hasChildren: false, isNil: false };
    this.#open.push(element);
    for (const key in tag.attributes) {
      const attribute = tag.attributes[key] as SaxesTagNS['attributes'][string];
      const { uri, local, value } = attribute;
      if (uri === XMLNS || (uri === XSI && /schemaLocation$/i.test(local))) continue;
      if (uri === XSI && local === 'nil') {
        element.isNil = /^\s*(true|1)\s*$/.test(value);
        continue;
      }
      const name = `@${this.#nameOf(attribute)}`;
      const json = jsonOfText(value, memberShape(shapes, shape, name)?.type);
      this.#member(element, name, uri, false).json = json;
    }
  }

  text(text: string): void {
    const element = this.#open.at(-1);
    if (element) element.text += text;
  }

  /** Gives the record's JSON when its own element ends. */
  close(): string | undefined {
    const element = this.#open.pop() as Element;
    const { member } = element;
    const json = this.#jsonOf(element);
    if (!member) return json;
    // An empty item keeps its place in a list.
    if (member.isList) member.json = `${member.json ? `${member.json},` : ''}${json ?? 'null'}`;
    else member.json = json;
    return undefined;
  }

  #member(parent: Element, name: string, uri: string, isList: boolean): Member {
    parent.members ??= new Map();
    const known = parent.members.get(name);
    if (!known) {
      const member = { uri, isList, json: undefined };
      if (parent.members.size < MAX_NAMES) parent.members.set(name, member);
      else this.fault ??= `has an element with more than ${MAX_NAMES} names in it`;
      return member;
    }
    if (known.uri !== uri) {
      this.fault ??= `has ${parent.path}/${name} in two namespaces. Give one a prefix in xml.namespaces`;
    } else if (!isList) {
      this.fault ??= `repeats ${parent.path}/${name}. Make it an array in the contract, or add it to xml.lists`;
    }
    return known;
  }

  #jsonOf({ shape, member, members, text, hasChildren, isNil }: Element): string | undefined {
    const hasText = NOT_SPACE.test(text);
    const isNull = isNil && !hasText && !hasChildren;
    if (member && !members) {
      if (isNull) return 'null';
      if (!shape?.isObject || shape.type?.types.includes('string')) {
        return jsonOfText(text, shape?.type);
      }
    }
    let json = '';
    for (const [name, { isList, json: value }] of members ?? []) {
      // An XML name has nothing that JSON escapes.
      if (value !== undefined) json += isList ? `,"${name}":[${value}]` : `,"${name}":${value}`;
    }
    const type = memberShape(this.plan.shapes, shape, '#text')?.type;
    const value = isNull ? 'null' : hasText ? jsonOfText(text, type) : undefined;
    return `{${(value === undefined ? json : `${json},"#text":${value}`).slice(1)}}`;
  }
}
