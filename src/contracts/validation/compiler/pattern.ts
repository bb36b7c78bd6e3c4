import { type AST, RegExpParser } from '@eslint-community/regexpp';
import {
  AT_END,
  AT_START,
  AT_WORD_EDGE,
  FIRST_LOOKAROUND,
  type Pattern,
  type Term,
} from '../runtime/patterns/syntax.ts';
import { refuseSchema } from '../schema/drafts.ts';

const MAX_LOOKAROUNDS = 16 - FIRST_LOOKAROUND;
const MAX_NODES = 150_000;

/** The older syntax would read these as plain letters, which no author means. */
const FOREIGN_ESCAPE = /\\(?:[ux]\{|(?![bBcdDfknrsStuvwWx])[A-Za-z])/;

const parser = new RegExpParser({ ecmaVersion: 2024 });

export function parsePattern(source: string): Pattern {
  const refuse = (reason: string): never => refuseSchema(`The pattern ${source} ${reason}`);
  const { tree, flags } = parseTree(source, refuse);
  const lookarounds: { isAhead: boolean; term: Term }[] = [];
  let hasWordEdges = false;

  const choice = (alternatives: AST.Alternative[]): Term => [
    'choice',
    alternatives.map(({ elements }) => ['sequence', elements.map(convert)]),
  ];

  function convert(node: AST.Element): Term {
    switch (node.type) {
      case 'Group':
      case 'CapturingGroup':
        return choice(node.alternatives);
      case 'Quantifier':
        return ['repeat', convert(node.element), node.min, node.max < Infinity ? node.max : null];
      case 'Backreference':
        return refuse('has a backreference, which cannot be matched in linear time');
      case 'Assertion':
        return assertion(node);
      case 'Character':
        return ['character', escaped(node.value, flags)];
      default:
        return ['character', node.raw];
    }
  }

  function assertion(node: AST.Assertion): Term {
    switch (node.kind) {
      case 'start':
      case 'end':
        return ['assert', node.kind === 'start' ? AT_START : AT_END, true];
      case 'word':
        hasWordEdges = true;
        return ['assert', AT_WORD_EDGE, !node.negate];
      default: {
        const look = { isAhead: node.kind === 'lookahead', term: choice(node.alternatives) };
        return ['assert', FIRST_LOOKAROUND + lookarounds.push(look) - 1, !node.negate];
      }
    }
  }

  const term = choice(tree.alternatives);
  if (lookarounds.length > MAX_LOOKAROUNDS) refuse(`has more than ${MAX_LOOKAROUNDS} lookarounds`);
  const pattern = { flags, term, hasWordEdges, lookarounds };
  // No repeats of an endless count make NaN.
  if (!(nodesIn(pattern) <= MAX_NODES)) {
    refuse('repeats too much: limit the length with "maxLength" instead');
  }
  return pattern;
}

/** The size of its automata, with counted repeats unrolled. */
export function nodesIn({ term, lookarounds }: Pattern): number {
  return sizeOf(['sequence', [term, ...lookarounds.map((look) => look.term)]]);
}

/** Unicode mode, as the specification asks, unless only the older syntax allows the pattern. */
function parseTree(
  source: string,
  refuse: (reason: string) => never
): { tree: AST.Pattern; flags: string } {
  const caseFlag = source.startsWith('(?i)') ? 'i' : '';
  const text = source.slice(caseFlag ? 4 : 0).replace(/\\.|\[(?:\\.|[^\]\\])*\]|\(\?P</gs, respell);
  if (/\[:\^?[a-z]{4,6}:\][^[]*\]/.test(text)) refuse('has a POSIX class, which ECMA-262 lacks');
  let problem = '';
  for (const unicode of [true, false]) {
    if (!unicode && FOREIGN_ESCAPE.test(text.replaceAll('\\\\', ''))) break;
    try {
      const tree = parser.parsePattern(text, 0, text.length, { unicode });
      return { tree, flags: caseFlag + (unicode ? 'u' : '') };
    } catch (error) {
      problem = (error as Error).message.replace(/^.*: /s, '');
    }
  }
  return refuse(`is not an ECMA-262 regular expression: ${problem}`);
}

/** Python's named groups and needless escapes, such as `\_`, have one meaning in any dialect. */
function respell(token: string): string {
  if (token === '(?P<') return '(?<';
  return token.replace(/\\(.)/gs, (pair, character: string) =>
    /[ !"#%&',:;<=>@_`~-]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : pair
  );
}

function escaped(code: number, flags: string): string {
  const hex = code.toString(16);
  return flags.includes('u') ? `\\u{${hex}}` : `\\u${hex.padStart(4, '0')}`;
}

function sizeOf(term: Term): number {
  if (term[0] === 'repeat') return (sizeOf(term[1]) + 1) * (term[3] ?? term[2] + 1);
  if (term[0] === 'character' || term[0] === 'assert') return 1;
  return term[1].reduce((sum, part) => sum + sizeOf(part), 1);
}
