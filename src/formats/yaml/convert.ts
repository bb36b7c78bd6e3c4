import { type CST, isAlias, isMap, isScalar, isSeq, type ParsedNode } from 'yaml';
import { addAbove, createNode, extraOf, type Node } from './node.ts';
import {
  CORE_TAG,
  literalOf,
  noteIfAmbiguous,
  refuseAmbiguous,
  taggedLiteralOf,
} from './scalars.ts';
import type { Source } from './source.ts';
import { NO_BREAK_SPACE, unexpected } from './syntax-errors.ts';

/** The start of a collection that was converted while the parser was still inside it. */
export interface Head {
  readonly start: number;
  readonly children: Node[];
}

export interface Conversion {
  readonly source: Source;
  readonly heads: Map<CST.Token, Head>;
  readonly declares11: boolean;
}

const TAG_OF_JSON_TYPE = /^(?:!|tag:yaml\.org,2002:(?:str|null|bool|int|float|map|seq|merge))$/;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Turns a node of the library into a lean one. Aliases and merge keys are left for `expand`. */
export function convert(from: ParsedNode, conversion: Conversion): Node {
  const [start, end] = from.range;
  if (isAlias(from)) return createNode('alias', from.source, start, end);
  let node: Node;
  if (isScalar(from)) {
    node = convertScalar(from.source, from.type === 'PLAIN', from.tag, start, end, conversion);
  } else {
    const token = from.srcToken as CST.Token;
    const head = conversion.heads.get(token);
    conversion.heads.delete(token);
    const rest = convertChildren(from, conversion);
    const children = head ? head.children.concat(rest) : rest;
    const kind = isMap(from) ? 'map' : 'seq';
    // A pair in a flow sequence has no token, and starts with its key.
    const first = token ? (head?.start ?? start) : (children[0] as Node).start;
    node = createNode(kind, children, first, from.flow ? end : 0);
  }
  if (from.anchor) conversion.source.count(start);
  if (from.tag) conversion.source.count(start);
  if (from.anchor) extraOf(node).anchor = from.anchor;
  // JSON has no place for a tag such as !Ref, but whoever reads the stored file should see it.
  if (from.tag && !TAG_OF_JSON_TYPE.test(from.tag)) {
    addAbove(node, `# ${spellTag(from.tag)}`);
    extraOf(node).tag = from.tag;
    conversion.source.hasTags = true;
  }
  return node;
}

export function convertChildren(from: ParsedNode, conversion: Conversion): Node[] {
  const { source } = conversion;
  if (isSeq<ParsedNode>(from)) {
    const leads = from.flow ? [] : leadsOf(from.srcToken as CST.BlockSequence);
    return from.items.map((item, index) => {
      source.count(item.range[0]);
      const node = convert(item, conversion);
      const lead = leads[index];
      if (lead && isEmpty(item)) node.end = emptyEnd(lead) ?? node.end;
      node.start = lead?.find(isDash)?.offset ?? node.start;
      return node;
    });
  }
  if (!isMap<ParsedNode, ParsedNode | null>(from)) return [];
  return from.items.map(({ key, value, srcToken }) => {
    const end = key.range[1];
    // The library silently drops what follows a `? key` that has no colon.
    if (!value && srcToken?.value) throw unexpected(source, srcToken.value.offset);
    const keyNode = convert(key, conversion);
    const { start } = keyNode;
    source.count(start);
    const node = value ? convert(value, conversion) : createNode('literal', 'null', start, end);
    if (value && isEmpty(value)) node.end = emptyEnd(srcToken?.sep ?? []) ?? node.end;
    // An empty key has no place of its own.
    node.start = start < end ? start : (srcToken?.sep?.[0]?.offset ?? start);
    if (keyNode.kind === 'string' || keyNode.kind === 'literal') node.key = keyNode.value as string;
    if (keyNode.extra || typeof keyNode.value !== 'string' || keyNode.kind === 'alias') {
      source.count(start);
      extraOf(node).keyNode = keyNode;
    }
    if (
      node.key === '<<' &&
      isScalar(key) &&
      (key.tag ? key.tag === `${CORE_TAG}merge` : key.type === 'PLAIN')
    ) {
      source.count(start);
      extraOf(node).isMerge = true;
    }
    return node;
  });
}

export function convertScalar(
  text: string,
  isPlain: boolean,
  tag: string | undefined,
  start: number,
  end: number,
  { source, declares11 }: Conversion
): Node {
  // As indentation it would silently lift a key out of its mapping.
  if (isPlain && text[0] === '\u00a0') throw source.error('invalid_yaml', NO_BREAK_SPACE, start);
  let literal: string | undefined;
  if (declares11 && isPlain && tag !== `${CORE_TAG}str`) refuseAmbiguous(text, source, start);
  if (tag) literal = taggedLiteralOf(tag, text, source, start);
  else if (isPlain) literal = literalOf(text, source, start);
  if (literal !== undefined) return createNode('literal', literal, start, end);
  // Nobody means a boolean by a key such as `on`.
  if (isPlain && !tag && source.text[end] !== ':') noteIfAmbiguous(text, source, start);
  if (LONE_SURROGATE.test(text)) {
    const message = 'The string holds half of a surrogate pair, which is no character';
    throw source.error('yaml_lone_surrogate', message, start);
  }
  return createNode('string', text, start, end);
}

const isDash = ({ type }: CST.SourceToken): boolean => type === 'seq-item-ind';

const isEmpty = (node: ParsedNode): boolean => isScalar(node) && node.range[0] === node.range[1];

/** The tokens before each item, with its dash. */
function leadsOf({ items }: CST.BlockSequence): CST.SourceToken[][] {
  return items.map(({ start }) => start).filter((lead) => lead.some(isDash));
}

/** Where a missing value stands. The library counts back over lines that `parse` may have skipped. */
function emptyEnd(lead: readonly CST.SourceToken[]): number | undefined {
  const index = lead.findLastIndex(({ type }) => !/^(space|newline|comment)$/.test(type));
  const last = lead[index + 1]?.type === 'space' ? lead[index + 1] : lead[index];
  return last && last.offset + last.source.length;
}

function spellTag(tag: string): string {
  if (tag.startsWith(CORE_TAG)) return `!!${tag.slice(CORE_TAG.length)}`;
  return tag.startsWith('!') ? tag : `!<${tag}>`;
}
