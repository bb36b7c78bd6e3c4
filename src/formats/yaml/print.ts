import { stringWidth } from '../../canonical/width.ts';
import type { Document, Node } from './node.ts';
import { PRINT_WIDTH, requote } from './prettier.ts';
import { tooLarge } from './source.ts';
import {
  canBeBlock,
  canBePlain,
  doubleQuoted,
  spellComment,
  spellLiteral,
  spellLongKey,
} from './spelling.ts';
import { TextBuilder } from './text-builder.ts';

/** YAML allows 1,024 characters before a key's colon, and an escape spends six on one. */
const MAX_IMPLICIT_KEY = 1000;

/** What surrounds a node that is printed. */
interface Context {
  /** What precedes it on its line: indentation, and the dashes of sequences that start there. */
  readonly lead: string;
  /** The indentation of its children. */
  readonly inner: string;
  readonly beside: string | undefined;
  /** False inside what an alias repeats. */
  readonly withComments: boolean;
}

/**
 * Gives the bytes of one Prettier call in a fraction of its memory. In block style Prettier keeps
 * the lines as they are, so it is asked only what it decides: a string's quotes.
 */
export function printDocuments(documents: readonly Document[], maxLength: number): string {
  const output = new TextBuilder();
  let blockEnd = -1;

  function printDocument({ root, header, footer }: Document, isLast: boolean): void {
    const { above = [], beside } = root.extra ?? {};
    const opening = hasChildren(root) ? [...header, ...above, ...(beside ? [beside] : [])] : header;
    comments(opening, '');
    if (opening.length > 0) line('');
    if (hasChildren(root)) children(root, '', '', true);
    else {
      comments(above, '');
      line(inline(root) + trailing(beside));
    }
    // Prettier's own spacing between a block scalar and the comments that close a document.
    if (footer.length > 0 && blockEnd === output.length) line(isLast ? '' : '\n');
    comments(footer, '');
    // Without `...`, Prettier gives some of these comments to the next document.
    if (!isLast) line(footer.length > 0 ? '...\n---' : '---');
  }

  function children(parent: Node, firstLead: string, indent: string, withComments: boolean): void {
    const inner = `${indent}  `;
    let lead = firstLead;
    for (const node of parent.value as Node[]) {
      const extra = withComments ? node.extra : undefined;
      if (extra?.above) comments(extra.above, lead);
      const beside = extra?.beside;
      const context = { lead, inner, beside, withComments: withComments && !extra?.isCopy };
      if (parent.kind === 'seq') afterIndicator(node, `${lead}- `, context);
      else member(node, context);
      lead = indent;
    }
  }

  /** After `- ` or `: `, a collection starts on the same line. */
  function afterIndicator(
    node: Node,
    lead: string,
    { inner, beside, withComments }: Context
  ): void {
    if (hasChildren(node)) {
      if (beside) comments([beside], lead);
      children(node, lead, inner, withComments);
    } else if (isBlock(node)) block(node.value as string, lead, inner, beside);
    else line(lead + inline(node) + trailing(beside));
  }

  function member(node: Node, context: Context): void {
    const { lead, inner, beside, withComments } = context;
    const key = string(node.key);
    if (key.length > MAX_IMPLICIT_KEY) {
      if (beside) comments([beside], lead);
      const explicit = `${lead}? ${spellLongKey(node.key, inner)}\n${inner.slice(2)}: `;
      afterIndicator(node, explicit, { ...context, beside: undefined });
      return;
    }
    const head = `${lead}${key}:`;
    if (typeof node.value === 'string') {
      if (isBlock(node) && fits(`${head} |-${trailing(beside)}`)) {
        block(node.value, `${head} `, inner, beside);
      } else line(`${head} ${inline(node)}${trailing(beside)}`);
      return;
    }
    // Past the width Prettier breaks the line, and a comment at its end would change its node.
    const whole = hasChildren(node) ? head : `${head} ${inline(node)}`;
    const isWhole = (hasChildren(node) && !beside) || fits(whole);
    if (beside && !isWhole) comments([beside], lead);
    line(isWhole ? whole + trailing(beside) : head);
    if (hasChildren(node)) children(node, inner, inner, withComments);
    else if (!isWhole) line(inner + inline(node));
  }

  function block(text: string, lead: string, indent: string, beside: string | undefined): void {
    const endsInBreak = text.endsWith('\n');
    line(`${lead}${endsInBreak ? '|' : '|-'}${trailing(beside)}`);
    for (const part of (endsInBreak ? text.slice(0, -1) : text).split('\n')) {
      line(part && indent + part);
    }
    blockEnd = output.length;
  }

  /** Above the line that `lead` starts, and so above any dashes in it. */
  function comments(all: readonly string[], lead: string): void {
    const margin = lead.slice(0, lead.length - lead.trimStart().length);
    for (const comment of all) line(margin + spellComment(comment));
  }

  function line(text: string): void {
    output.add(`${text}\n`);
    if (output.length > maxLength) {
      throw tooLarge(`In canonical form the YAML is longer than ${maxLength} characters`);
    }
  }

  for (const document of documents) printDocument(document, document === documents.at(-1));
  return output.toString();
}

function inline({ kind, value }: Node): string {
  if (typeof value !== 'string') return kind === 'map' ? '{}' : '[]';
  return kind === 'string' ? string(value) : spellLiteral(value);
}

function string(text: string): string {
  return canBePlain(text) ? text : requote(doubleQuoted(text));
}

function fits(text: string): boolean {
  if (text.length * 2 <= PRINT_WIDTH) return true;
  const line = text.slice(text.lastIndexOf('\n') + 1);
  return (/[^ -~]/.test(line) ? stringWidth(line) : line.length) <= PRINT_WIDTH;
}

function hasChildren({ value }: Node): boolean {
  return typeof value !== 'string' && value.length > 0;
}

function isBlock({ kind, value }: Node): boolean {
  return kind === 'string' && canBeBlock(value as string);
}

function trailing(comment: string | undefined): string {
  return comment ? ` ${spellComment(comment)}` : '';
}
