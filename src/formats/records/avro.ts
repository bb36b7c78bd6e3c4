import { LakegateError } from '../../base/errors/error.ts';
import { withScratch } from '../../base/memory.ts';
import { type ContainerHeader, decodeBlocks } from '../avro/container.ts';
import { KERNEL_LIMITS, textsIn, type Window } from './window.ts';

export interface AvroCursor {
  readonly kind: 'avro';
  readonly header: ContainerHeader;
  /** Of the next block, in the container. */
  readonly offset: number;
  /** The ordinal of the next record. */
  readonly line: number;
}

const MAX_BLOCK_BYTES = 8 * 2 ** 20;
const ENOUGH_JSON_BYTES = 256 * 1024;
const limits = { ...KERNEL_LIMITS, maxBytes: 16 * 2 ** 20 };

export async function readAvro(
  cursor: AvroCursor,
  bytes: Buffer,
  isLast: boolean
): Promise<Window<AvroCursor>> {
  const { header, offset, line } = cursor;
  const window = { bytes, offset, recordsBefore: line - 1, isLast };
  const blocks = await withScratch(() =>
    decodeBlocks(header, window, { limits }, ENOUGH_JSON_BYTES)
  );
  if (blocks.needed > MAX_BLOCK_BYTES) {
    const message = `The Avro block at byte ${offset + blocks.consumed} is larger than ${MAX_BLOCK_BYTES} bytes. Write smaller blocks.`;
    throw new LakegateError('record_too_large', message);
  }
  const { value: records, lines, rejected } = blocks.records;
  return {
    records,
    lines,
    rejected,
    consumed: blocks.consumed,
    cursor: { ...cursor, offset: offset + blocks.consumed, line: line + blocks.count },
    // A binary record is shown as its JSON.
    textsOn: (wanted) => {
      const indexOf = new Map(Array.from(lines, (each, index) => [each, index]));
      return textsIn(records, 0)(wanted.map((each) => indexOf.get(each) as number));
    },
  };
}
