import { CST, Lexer, Parser } from 'yaml';
import { flush, hasTooManyPending } from './flush.ts';
import { MAX_DEPTH } from './limits.ts';
import type { Parsed } from './node.ts';
import { REMEDY, type Source } from './source.ts';
import { isIdle, Stream } from './stream.ts';
import { unexpected } from './syntax-errors.ts';

/** No rule of YAML tells a longer run of blank and comment lines from one of this length. */
const MAX_IDLE_LINES = 3;
const FLUSH_EVERY_CHARACTERS = 4096;

/** Runs the library's lexer and parser a token at a time, so that limits apply as they go. */
export function parse(source: Source, flushEvery = FLUSH_EVERY_CHARACTERS): Parsed {
  const { scalarLines } = source.limits;
  const parser = new Parser();
  const stream = new Stream(source);
  const comments: number[] = [];
  let isScalar = false;
  let idleLines = 0;
  let flushedAt = 0;
  for (const lexeme of new Lexer().lex(source.text)) {
    if (isScalar) {
      if (lexeme.length > scalarLines) checkScalar(lexeme, source, parser.offset);
      isScalar = false;
      idleLines = 0;
    } else if (isIdle(lexeme)) {
      if (lexeme[0] === '#') {
        source.count(parser.offset);
        comments.push(parser.offset);
      }
      const isLineEnd = lexeme === '\n';
      // The run's last line break stays, since the library measures a key's length from it.
      const rest = parser.offset + (isLineEnd ? 1 : 0);
      if (idleLines > MAX_IDLE_LINES && isIdleToLineEnd(source, rest)) {
        parser.offset += lexeme.length;
        continue;
      }
      if (isLineEnd) idleLines++;
    } else {
      if (lexeme.length > scalarLines) checkScalar(lexeme, source, parser.offset);
      isScalar = lexeme === CST.SCALAR;
      idleLines = 0;
    }
    for (const token of parser.next(lexeme)) stream.add(token);
    // Besides the collections, the stack holds the document and a scalar.
    if (parser.stack.length > MAX_DEPTH + 2) throw source.tooDeep(parser.offset);
    if (parser.offset - flushedAt >= flushEvery) {
      flushedAt = parser.offset;
      flush(parser.stack, stream.directives, stream.conversion);
      if (hasTooManyPending(parser.stack)) {
        for (const token of parser.end()) stream.add(token);
        throw unexpected(source, parser.offset);
      }
    }
  }
  for (const token of parser.end()) stream.add(token);
  stream.end();
  return { documents: stream.documents, comments };
}

const IDLE_TO_LINE_END = /[ \t]*(?:[#\n]|$)/y;

function isIdleToLineEnd(source: Source, offset: number): boolean {
  IDLE_TO_LINE_END.lastIndex = offset;
  return IDLE_TO_LINE_END.test(source.text);
}

function checkScalar(scalar: string, source: Source, offset: number): void {
  const { scalarLength, scalarLines } = source.limits;
  const isTooLong = scalar.length > scalarLength;
  // A line feed at the very end starts no line.
  const lines = scalar.slice(0, -1).split('\n', scalarLines + 1).length;
  if (!isTooLong && lines <= scalarLines) return;
  const limit = `${scalarLength} characters or ${scalarLines} lines`;
  throw source.error('yaml_too_large', `One value is longer than ${limit}. ${REMEDY}`, offset);
}
