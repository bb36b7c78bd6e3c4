/** `literal` is a number, a boolean or null. No `alias` is left once a document is expanded. */
export type Kind = 'string' | 'literal' | 'alias' | 'map' | 'seq';

/** A value together with its place in its parent. Half a million must fit in memory, so it is lean. */
export interface Node {
  kind: Kind;
  /** A string's text, a literal's canonical JSON, an alias's name, or a collection's children. */
  value: string | Node[];
  /** Empty outside a mapping. */
  key: string;
  /** The offset of the key, or else of the value. */
  start: number;
  /** The offset after a scalar or a closing bracket; 0 for a block collection. */
  end: number;
  extra: Extra | undefined;
}

/** What few nodes have. */
export interface Extra {
  anchor?: string;
  /** One that names no type of JSON, such as `!Ref`. */
  tag?: string;
  /** A key that is an alias or has an anchor, and so takes part in expansion. */
  keyNode?: Node;
  isMerge?: boolean;
  /** Set on what an alias or a merge repeats, whose comments are printed at the original. */
  isCopy?: boolean;
  /** Comments on the lines before the node. */
  above?: string[];
  /** The comment that ends the node's first line. */
  beside?: string;
}

/** A document as written, before it is known whether it counts as one. */
export interface Written {
  readonly root: Node;
  readonly start: number;
  readonly opensWithMarker: boolean;
  closesWithMarker: boolean;
  readonly isEmpty: boolean;
}

export interface Parsed {
  readonly documents: Written[];
  /** The offset of each comment's `#`. */
  readonly comments: number[];
}

export interface Document {
  readonly root: Node;
  /** The offset of its `---`, or else of its content. */
  readonly start: number;
  /** Comments that open and close the document, and belong to no node. */
  readonly header: string[];
  readonly footer: string[];
}

export function createNode(kind: Kind, value: string | Node[], start: number, end: number): Node {
  return { kind, value, key: '', start, end, extra: undefined };
}

export function extraOf(node: Node): Extra {
  node.extra ??= {};
  return node.extra;
}

export function addAbove(node: Node, comment: string): void {
  const extra = extraOf(node);
  if (extra.above) extra.above.push(comment);
  else extra.above = [comment];
}
