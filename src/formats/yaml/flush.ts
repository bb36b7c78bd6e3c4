import type { CST, ParsedNode } from 'yaml';
import { composeDocument } from './compose.ts';
import { type Conversion, convertChildren } from './convert.ts';

type Collection = CST.BlockMap | CST.BlockSequence | CST.FlowCollection;

/** More tokens than valid YAML leaves in one place between two flushes. */
const MAX_PENDING_TOKENS = 32_768;

/**
 * Moves the finished items of every open collection out of the parser and into lean nodes. The
 * library would hold about 600 bytes a value until the document ends, which no Worker can afford.
 */
export function flush(
  stack: readonly CST.Token[],
  directives: readonly CST.Directive[],
  conversion: Conversion
): void {
  for (const token of stack) {
    if (!('items' in token)) continue;
    const start = token.offset;
    const finished = takeFinished(token);
    if (!finished) continue;
    const opening = [mark('doc-start', '---', start), mark('newline', '\n', start)];
    const document: CST.Document = {
      type: 'document',
      offset: start,
      start: opening,
      value: finished,
    };
    const { contents } = composeDocument(conversion.source, directives, document);
    const head = conversion.heads.get(token) ?? { start, children: [] };
    conversion.heads.set(token, head);
    for (const child of convertChildren(contents as ParsedNode, conversion)) {
      head.children.push(child);
    }
  }
}

/** Whether tokens gather that no flush can take, which only broken text makes them do. */
export function hasTooManyPending(stack: readonly CST.Token[]): boolean {
  return stack.some((token) => {
    const last = 'items' in token ? token.items.at(-1) : undefined;
    const lists = [token, last, last?.value].flatMap((part) => Object.values(part ?? {}));
    return lists.some((list) => Array.isArray(list) && list.length > MAX_PENDING_TOKENS);
  });
}

/** Splits off all items but the last, and leaves the collection as if it began there. */
function takeFinished(token: Collection): Collection | undefined {
  const last = token.items.at(-1);
  if (!last || token.items.length < 2) return undefined;
  if (token.type !== 'flow-collection') {
    const first = last.start[0] ?? last.key ?? last.sep?.[0] ?? last.value;
    if (!first) return undefined;
    const finished = { ...token, items: token.items.splice(0, token.items.length - 1) };
    token.offset = first.offset;
    return finished as Collection;
  }
  const index = token.items.findLastIndex((item) => item.start.some(isComma));
  const opener = token.items[index]?.start;
  if (!opener || index === 0 || token.end.length > 0) return undefined;
  const comma = opener.splice(0, opener.findIndex(isComma) + 1).at(-1) as CST.SourceToken;
  const items = token.items.splice(0, index);
  const isSequence = token.start.source === '[';
  if (isSequence) items.forEach(moveKeyToValue);
  // With the comma kept at its end, an empty item before it is still found to be one.
  items.push({ start: [comma] });
  const closer = isSequence
    ? mark('flow-seq-end', ']', comma.offset)
    : mark('flow-map-end', '}', comma.offset);
  const finished = { ...token, items, end: [closer] };
  token.offset = comma.offset;
  return finished;
}

/** The parser takes each item of `[a, b]` for a key until it meets the closing bracket. */
function moveKeyToValue(item: CST.CollectionItem): void {
  const { key, sep } = item;
  if (!sep || item.value || !key) return;
  if (sep.some(({ type }) => type === 'map-value-ind')) return;
  if (item.start.some(({ type }) => type === 'explicit-key-ind')) return;
  if ('source' in key || key.type === 'flow-collection') {
    const flow = key as CST.FlowScalar;
    if (sep.length > 0) flow.end = [...(flow.end ?? []), ...sep];
  }
  item.value = key;
  item.key = undefined;
  item.sep = undefined;
}

function isComma(token: CST.SourceToken): boolean {
  return token.type === 'comma';
}

function mark(type: CST.SourceToken['type'], source: string, offset: number): CST.SourceToken {
  return { type, source, offset, indent: 0 };
}
