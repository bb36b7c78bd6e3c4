import { parsePatch, type StructuredPatchHunk } from 'diff';
import { findNodeAtLocation, getNodeValue, type Node, parseTree } from 'jsonc-parser';
import { at, request, withQuery } from './client.ts';

export interface Change {
  readonly op: string;
  readonly path: string;
  /** JSON text, exactly as the gateway wrote it. */
  readonly value?: string;
}

export interface Difference {
  readonly changes: readonly Change[];
  readonly hunks: readonly StructuredPatchHunk[];
  /** The gateway gave up the search for the smallest changes. */
  readonly isCoarse?: boolean;
}

export interface Text {
  readonly text: string;
  readonly contentType?: string;
}

export function diffStored(from: string, to: string, signal: AbortSignal): Promise<Difference> {
  return diff(withQuery('/diff', { from, to }), { signal });
}

/** A line, a YAML document or an event of a stored object. */
interface StoredRecord {
  readonly path: string;
  readonly ordinal: number;
}

export function diffRecords(
  from: StoredRecord,
  to: StoredRecord,
  signal: AbortSignal
): Promise<Difference> {
  const places = { fromOrdinal: String(from.ordinal), toOrdinal: String(to.ordinal) };
  return diff(withQuery('/diff', { from: from.path, to: to.path, ...places }), { signal });
}

export function diffTexts(from: Text, to: Text, signal: AbortSignal): Promise<Difference> {
  return diff('/diff', { method: 'POST', body: JSON.stringify({ from, to }), signal });
}

async function diff(path: string, init: RequestInit): Promise<Difference> {
  const read = (accept: string): Promise<Response> =>
    request(path, { ...init, headers: { accept, 'content-type': 'application/json' } });
  // In turn, since two comparisons of large payloads would not fit one isolate.
  const answer = await read('application/json');
  const patch = await answer.text();
  const unified = await (await read('text/x-diff')).text();
  return {
    changes: changesIn(parseTree(patch) as Node, patch),
    hunks: parsePatch(unified).flatMap((file) => file.hunks),
    isCoarse: answer.headers.get('lakegate-diff') === 'coarse',
  };
}

export interface RowChange {
  readonly op: 'added' | 'removed' | 'changed';
  readonly key: string | null;
  /** JSON text, for a row that is added or removed. */
  readonly row?: string;
  readonly changes: readonly Change[];
}

export interface RowPage {
  readonly rows: readonly RowChange[];
  /** On the last page. */
  readonly counts: Record<RowChange['op'] | 'unchanged', number> | null;
  readonly cursor: string | null;
}

/** The next page that has rows, or else the last. */
export async function diffBatches(
  to: string,
  query: Record<string, string | undefined>,
  signal: AbortSignal
): Promise<RowPage> {
  const text = await (await request(withQuery(at`/batches/${to}/diff`, query), { signal })).text();
  const page = parseTree(text) as Node;
  const cursor = member(page, 'cursor')?.value;
  const rows = (member(page, 'rows')?.children ?? []).map((row) => ({
    op: member(row, 'op')?.value,
    key: member(row, 'key')?.value,
    row: textOf(member(row, 'row'), text),
    changes: changesIn(row, text),
  }));
  if (rows.length === 0 && cursor) return diffBatches(to, { ...query, cursor }, signal);
  return { rows, cursor, counts: getNodeValue(member(page, 'counts') as Node) };
}

function changesIn(parent: Node, text: string): Change[] {
  return (member(parent, 'changes')?.children ?? []).map((change) => ({
    op: member(change, 'op')?.value,
    path: member(change, 'path')?.value,
    value: textOf(member(change, 'value'), text),
  }));
}

const member = (node: Node, name: string): Node | undefined => findNodeAtLocation(node, [name]);

/** A payload's value is cut from the answer's text, since parsing would round its numbers. */
const textOf = (node: Node | undefined, text: string): string | undefined =>
  node && text.slice(node.offset, node.offset + node.length);
