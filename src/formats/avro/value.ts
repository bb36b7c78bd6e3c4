import { MAX_DEPTH } from '../../canonical/index.ts';
import { copyDouble, copyFloat } from '../binary/floats.ts';
import { copyDecimal, writeInteger } from '../binary/numbers.ts';
import type { Reader } from '../binary/reader.ts';
import { copyBase64, copyString } from '../binary/strings.ts';
import { Char, FALSE, type Literal, NULL, TRUE, type Writer } from '../binary/writer.ts';
import { copyLogicalBytes, writeMoment } from './logical-values.ts';
import type { Step } from './plan.ts';

/** Reads one Avro value, and writes it as JSON. */
export function copyValue(reader: Reader, out: Writer, planned: Step, depth: number): void {
  const start = reader.at;
  const step = planned.kind === 'union' ? pick(reader, planned.children, 'union') : planned;
  switch (step.kind) {
    case 'string':
      copyString(reader, out, readLength(reader));
      break;
    case 'int':
    case 'long':
      reader.zigzag();
      if (step.kind === 'int' && reader.high !== reader.low >> 31) {
        throw reader.error('An int has more than 32 bits', start);
      }
      if (step.logical) writeMoment(out, step.logical, reader.integer());
      else writeInteger(out, reader.integer());
      break;
    case 'null':
      out.literal(NULL);
      break;
    case 'double':
      copyDouble(reader, out);
      break;
    case 'record':
      if (step.logical) copyVariableDecimal(reader, out);
      else copyRecord(reader, out, step, deeper(reader, depth));
      break;
    case 'boolean': {
      const byte = reader.bytes[reader.skip(1)] as number;
      if (byte > 1) throw reader.error('A boolean is neither 0 nor 1', start);
      out.literal(byte === 1 ? TRUE : FALSE);
      break;
    }
    case 'enum':
      out.literal(pick(reader, step.texts, 'enum'));
      break;
    case 'array':
    case 'map':
      copyCollection(reader, out, step, deeper(reader, depth));
      break;
    case 'float':
      copyFloat(reader, out);
      break;
    default:
      copyBytes(reader, out, step, step.kind === 'fixed' ? step.size : readLength(reader));
  }
}

export function copyBytes(reader: Reader, out: Writer, { logical }: Step, size: number): void {
  if (logical) copyLogicalBytes(reader, out, logical, size);
  else copyBase64(reader, out, size);
}

export function readLength(reader: Reader): number {
  const start = reader.at;
  const length = reader.signed();
  if (length < 0) throw reader.error('A length is negative', start);
  return length;
}

function pick<Choice>(reader: Reader, choices: readonly Choice[], owner: string): Choice {
  const start = reader.at;
  const index = reader.signed();
  if (index >= 0 && index < choices.length) return choices[index] as Choice;
  throw reader.error(`An index lies outside its ${owner} of ${choices.length}`, start);
}

function deeper(reader: Reader, depth: number): number {
  if (depth < MAX_DEPTH) return depth + 1;
  throw reader.error(`The data nests more than ${MAX_DEPTH} deep`, reader.at, 'too_deep');
}

/** Debezium's record of a scale and the digits. */
function copyVariableDecimal(reader: Reader, out: Writer): void {
  const scale = reader.signed();
  copyDecimal(reader, out, readLength(reader), scale);
}

function copyRecord(reader: Reader, out: Writer, { children, texts }: Step, depth: number): void {
  out.byte(Char.OpenObject);
  for (let index = 0; index < children.length; index++) {
    out.literal(texts[index] as Literal);
    copyValue(reader, out, children[index] as Step, depth);
  }
  out.byte(Char.CloseObject);
}

function copyCollection(reader: Reader, out: Writer, step: Step, depth: number): void {
  const isMap = step.kind === 'map';
  const element = step.children[0] as Step;
  out.byte(isMap ? Char.OpenObject : Char.OpenArray);
  for (let signed = reader.signed(); signed !== 0; signed = reader.signed()) {
    // A negative count is followed by the size of its items.
    const size = signed < 0 ? readLength(reader) : -1;
    const start = reader.at;
    // Items of no bytes, such as nulls, end only where the room for their JSON does.
    for (let left = Math.abs(signed); left > 0; left--) {
      out.need(0);
      if (isMap) {
        copyString(reader, out, readLength(reader));
        out.byte(Char.Colon);
      }
      copyValue(reader, out, element, depth);
      out.byte(Char.Comma);
    }
    if (size >= 0 && reader.at - start !== size) {
      throw reader.error('Items do not have the size that is stated for them', start);
    }
  }
  out.close(isMap ? Char.CloseObject : Char.CloseArray);
}
