import { addAbove, extraOf, type Node } from './node.ts';
import type { Source } from './source.ts';

/** Shared by all copies. Nothing adds to it, since comments are attached before expansion. */
const COPY = Object.freeze({ isCopy: true });

/**
 * Resolves aliases and merge keys and sorts every mapping, in place. An alias shares the children
 * of its anchor, so the work stays linear however far the document would expand.
 */
export function expand(root: Node, source: Source): void {
  // An anchor maps to null while its node is still open.
  const anchors = new Map<string, Node | null>();

  function visit(node: Node): void {
    const { extra, value } = node;
    if (extra?.keyNode) resolveKey(node, extra.keyNode);
    if (node.kind === 'alias') resolveAlias(node);
    else if (typeof value !== 'string') {
      if (extra?.anchor) anchors.set(extra.anchor, null);
      for (const child of value) visit(child);
      if (node.kind === 'map') node.value = members(node, value, source);
      // A node inside may have taken the name since, and the later anchor is the one that counts.
      if (extra?.anchor && anchors.get(extra.anchor) === null) anchors.set(extra.anchor, node);
    } else if (extra?.anchor) anchors.set(extra.anchor, node);
  }

  function resolveAlias(node: Node): void {
    const target = anchors.get(node.value as string);
    if (target === undefined) {
      const message = 'The alias names no earlier anchor. Quote a value that starts with "*"';
      throw source.error('invalid_yaml', message, aliasOffset(node));
    }
    if (target === null) {
      const message =
        'The alias stands inside the node that it names, and JSON cannot hold a cycle';
      throw source.error('yaml_cycle', message, aliasOffset(node));
    }
    node.kind = target.kind;
    node.value = target.value;
    if (target.extra?.tag) extraOf(node).tag = target.extra.tag;
    if (typeof target.value === 'string') return;
    if (node.extra) node.extra.isCopy = true;
    else node.extra = COPY;
  }

  function resolveKey(node: Node, key: Node): void {
    visit(key);
    if (typeof key.value !== 'string') {
      const message =
        'JSON cannot hold a key that is a mapping or a sequence. Quote text such as "{{ name }}"';
      throw source.error('yaml_collection_key', message, key.start);
    }
    node.key = key.value;
    for (const comment of key.extra?.above ?? []) addAbove(node, comment);
  }

  visit(root);
}

function aliasOffset(alias: Node): number {
  return alias.end - alias.value.length - 1;
}

/** A mapping's own members and those that it merges in, sorted. */
function members(map: Node, written: Node[], source: Source): Node[] {
  written.sort(byKey);
  let merge: Node | undefined;
  let previous: Node | undefined;
  for (const node of written) {
    const isMerge = node.extra?.isMerge === true;
    if (isMerge ? merge : previous?.key === node.key) {
      const [line] = source.linesOf([(isMerge ? merge : previous)?.start ?? 0]);
      const message = `The key is already on line ${line}. As JSON keys, 1 and "1" are the same`;
      throw source.error('yaml_duplicate_key', message, node.start);
    }
    if (isMerge) merge = node;
    else previous = node;
  }
  if (!merge) return written;

  const all = written.filter((node) => node !== merge);
  const keys = new Set(all.map((node) => node.key));
  for (const base of merge.kind === 'seq' ? (merge.value as Node[]) : [merge]) {
    if (base.kind !== 'map') {
      const message = 'The merge key << takes a mapping or a sequence of mappings';
      throw source.error('yaml_invalid_merge', message, merge.start);
    }
    source.count(merge.start);
    for (const node of base.value as Node[]) {
      source.count(merge.start);
      if (keys.has(node.key)) continue;
      keys.add(node.key);
      const tag = node.extra?.tag;
      all.push({ ...node, extra: tag ? { ...COPY, tag } : COPY });
    }
  }
  rescueComments(merge, map);
  return all.toSorted(byKey);
}

/** The merge key is not printed, so what was written on it or under it moves above its mapping. */
function rescueComments(node: Node, map: Node): void {
  const { above = [], beside, isCopy } = node.extra ?? {};
  for (const comment of beside ? [...above, beside] : above) addAbove(map, comment);
  // Or nested merges would each hold on to all the comments under them.
  above.length = 0;
  if (isCopy || typeof node.value === 'string') return;
  for (const child of node.value) rescueComments(child, map);
}

/** By UTF-16 code unit, as in canonical JSON. The sort is stable, so a repeat follows its first. */
function byKey(a: Node, b: Node): number {
  return a.key < b.key ? -1 : a.key > b.key ? 1 : 0;
}
