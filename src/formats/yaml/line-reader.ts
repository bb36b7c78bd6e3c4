import { CST } from 'yaml';
import { type Conversion, convertScalar } from './convert.ts';
import { MAX_DEPTH } from './limits.ts';
import { Lines, UNUSUAL } from './lines.ts';
import { createNode, extraOf, type Node, type Parsed, type Written } from './node.ts';
import type { Source } from './source.ts';

const MAX_KEY_LENGTH = 1020;
const BLOCK_HEADER = /[|>]-?/y;

/**
 * Reads everyday YAML, the stored form included, to the same nodes as the library, which makes a
 * request several times as fast. At anything else, such as a tag, a `?` key or a fault, it gives
 * undefined and leaves the text to `parse`.
 */
export function readLines(source: Source): Parsed | undefined {
  const { text } = source;
  const lines = new Lines(source);
  const conversion: Conversion = { source, heads: new Map(), declares11: false };

  function document(): Written {
    const marker = lines.offset;
    const opensWithMarker = lines.takeMarker();
    if (lines.indent < 0) throw UNUSUAL;
    source.countDocument(marker);
    const root = lines.isAtBracket() ? inline(-1, 0) : collection(lines.indent, 1);
    const start = opensWithMarker ? marker : root.start;
    if (lines.indent >= 0) throw UNUSUAL;
    return { root, start, opensWithMarker, closesWithMarker: false, isEmpty: false };
  }

  function collection(indent: number, depth: number): Node {
    if (depth > MAX_DEPTH) throw UNUSUAL;
    const start = lines.offset;
    const isSequence = lines.isAtDash();
    const children: Node[] = [];
    do {
      source.count(lines.offset);
      children.push(isSequence ? item(indent, depth) : member(indent, depth));
    } while (lines.indent === indent && lines.isAtDash() === isSequence);
    if (lines.indent > indent) throw UNUSUAL;
    // An array that grew by `push` keeps room for 16 more, which a copy does not.
    return createNode(isSequence ? 'seq' : 'map', children.slice(), start, 0);
  }

  function item(indent: number, depth: number): Node {
    const start = lines.offset;
    lines.take('-');
    const isCompact = lines.isAtDash() || lines.isAtKey();
    const node = isCompact
      ? collection(indent + lines.offset - start, depth + 1)
      : value(indent, depth, false);
    node.start = start;
    return node;
  }

  function member(indent: number, depth: number): Node {
    const start = lines.offset;
    return named(takeKey(false), start, value(indent, depth, true));
  }

  function takeKey(isInFlow: boolean): string {
    const start = lines.offset;
    const end = lines.scalarEnd(isInFlow);
    const isAsInJson = isInFlow && end > start && text[start] === '"' && text[end] === ':';
    if (!(isAsInJson || lines.isColonAt(end)) || end - start > MAX_KEY_LENGTH) throw UNUSUAL;
    lines.offset = end;
    lines.take(':');
    return scalar(start, end).value as string;
  }

  function named(key: string, start: number, node: Node): Node {
    node.key = key;
    node.start = start;
    if (key === '<<' && text[start] === '<') {
      source.count(start);
      extraOf(node).isMerge = true;
    }
    return node;
  }

  /** What follows a dash or a key, and is no collection that starts on the same line. */
  function value(indent: number, depth: number, isMember: boolean): Node {
    if (text[lines.offset] !== '&') return content(indent, depth, isMember);
    source.count(lines.offset);
    const anchor = lines.takeName();
    if (!lines.take(' ') && !lines.isAtLineEnd()) throw UNUSUAL;
    const node = content(indent, depth, isMember);
    if (node.kind === 'alias') throw UNUSUAL;
    extraOf(node).anchor = anchor;
    return node;
  }

  function content(indent: number, depth: number, isMember: boolean): Node {
    const start = lines.offset;
    if (text[start] === '|' || text[start] === '>') return blockScalar(indent);
    if (!lines.isAtLineEnd()) return inline(indent, depth);
    const isAfterComment = lines.next();
    if (lines.indent > indent || (isMember && lines.indent === indent && lines.isAtDash())) {
      if (lines.isAtDash() || lines.isAtKey()) return collection(lines.indent, depth + 1);
      // After a comment the library asks less indentation of what follows.
      if (isAfterComment) throw UNUSUAL;
      return inline(indent, depth);
    }
    return createNode('literal', 'null', start, start);
  }

  /** A scalar, an alias or brackets, and the rest of the line that they end on. */
  function inline(indent: number, depth: number): Node {
    const start = lines.offset;
    const node = aliasOrBrackets(indent, depth);
    let end = node ? node.end : lines.scalarEnd(false, indent);
    if (end === start) throw UNUSUAL;
    if (node || isQuoted(start)) {
      lines.offset = end;
      lines.next();
    } else end = lines.takePlain(end, indent);
    if (lines.indent > indent) throw UNUSUAL;
    return node ?? scalar(start, end);
  }

  function aliasOrBrackets(indent: number, depth: number): Node | undefined {
    const start = lines.offset;
    if (text[start] === '*') return createNode('alias', lines.takeName(), start, lines.offset);
    return lines.isAtBracket() ? flowCollection(indent, depth + 1) : undefined;
  }

  function flowItem(indent: number, depth: number): Node {
    const start = lines.offset;
    const node = aliasOrBrackets(indent, depth);
    const end = node ? node.end : lines.scalarEnd(true);
    lines.offset = end;
    skipInFlow(indent);
    // A scalar may go on in the next line, and then means something else.
    if (end === start || !/[,\]}]/.test(text[lines.offset] ?? '')) throw UNUSUAL;
    return node ?? scalar(start, end);
  }

  function flowCollection(indent: number, depth: number): Node {
    if (depth > MAX_DEPTH) throw UNUSUAL;
    const opening = lines.offset++;
    const isSequence = text[opening] === '[';
    const closer = isSequence ? ']' : '}';
    const children: Node[] = [];
    for (skipInFlow(indent); text[lines.offset] !== closer; skipInFlow(indent)) {
      const start = lines.offset;
      source.count(start);
      const key = isSequence ? undefined : takeKey(true);
      const node = flowItem(indent, depth);
      children.push(key === undefined ? node : named(key, start, node));
      if (!lines.take(',') && text[lines.offset] !== closer) throw UNUSUAL;
    }
    return createNode(isSequence ? 'seq' : 'map', children.slice(), opening, ++lines.offset);
  }

  function skipInFlow(indent: number): void {
    lines.skipSpaces();
    if (lines.isAtLineEnd() && (lines.next() || lines.indent <= indent)) throw UNUSUAL;
  }

  function isQuoted(start: number): boolean {
    return text[start] === '"' || text[start] === "'";
  }

  function scalar(start: number, end: number): Node {
    const isPlain = !isQuoted(start);
    return convertScalar(
      resolve(text.slice(start, end)),
      isPlain,
      undefined,
      start,
      end,
      conversion
    );
  }

  function blockScalar(indent: number): Node {
    const offset = lines.offset;
    BLOCK_HEADER.lastIndex = offset;
    const [header] = BLOCK_HEADER.exec(text) as RegExpExecArray;
    lines.offset += header.length;
    const body = lines.takeBlock(indent);
    const end = lines.offset;
    lines.findContent();
    const props = [{ type: 'block-scalar-header', offset, indent, source: header } as const];
    const token: CST.BlockScalar = { type: 'block-scalar', offset, indent, props, source: body };
    const { value } = CST.resolveAsScalar(token, true, giveUp);
    return convertScalar(value, false, undefined, offset, end, conversion);
  }

  try {
    const documents: Written[] = [];
    lines.findContent();
    do documents.push(document());
    while (lines.offset < text.length);
    return { documents, comments: lines.comments };
  } catch (error) {
    if (error !== UNUSUAL) throw error;
    source.resetCount();
    return undefined;
  }
}

/** The text of a plain or quoted scalar. */
function resolve(source: string): string {
  const first = source[0];
  const type =
    first === '"' ? 'double-quoted-scalar' : first === "'" ? 'single-quoted-scalar' : 'scalar';
  if (!source.includes('\n')) {
    if (type === 'scalar') return source;
    if (first === "'") return source.slice(1, -1).replaceAll("''", "'");
    if (!source.includes('\\')) return source.slice(1, -1);
    try {
      return JSON.parse(source);
    } catch {
      // YAML has all of JSON's escapes, and more.
    }
  }
  return CST.resolveAsScalar({ type, offset: 0, indent: 0, source }, true, giveUp).value;
}

function giveUp(): never {
  throw UNUSUAL;
}
